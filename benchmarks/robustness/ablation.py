"""Disables one mechanism of the solver, to show whether the benchmark needs it."""

import contextlib
from unittest import mock

_STEP, _OPTIMISER = "bhnqs.optimisation.step", "bhnqs.optimisation.optimiser"

# By name: the attribute to replace, and its replacement.
MECHANISMS = {
    "exponent": ("bhnqs.sampling.sampler._EXPONENTS", (2.0,)),
    "collective-moves": ("bhnqs.sampling.sampler._COLLECTIVE_MOVES", 0.0),
    "blur": ("bhnqs.sampling.sampler._BLUR", 0.0),
    "implicit-step": (f"{_STEP}.compute_implicit_factors", lambda *_: 1.0),
    "trust-region": (f"{_STEP}.Stepper._compute_trust_factor", lambda *_: 1.0),
    "linearity": (f"{_STEP}.Stepper._compute_linearity_factor", lambda *_: 1.0),
    "overshoot": (f"{_STEP}.Stepper.is_overshooting", False),
    "momentum": (f"{_STEP}._MOMENTUM", 0.0),
    "jastrow-tail": (f"{_STEP}.find_jastrow_tail", lambda _: None),
    "newton-step": (f"{_OPTIMISER}.has_slow_modes", lambda _: False),
    "long-wavelengths": (f"{_OPTIMISER}.find_long_wavelength_modes", lambda _: None),
    "weight-bounds": (
        f"{_OPTIMISER}.limit_weight_change",
        lambda _state, _parameters, change: change,
    ),
    "tempered-sampler": ("bhnqs.optimisation.defaults._PROBE_WEIGHT", 0.0),
    "rollback": (f"{_OPTIMISER}._MAX_ROLLBACK_COUNT", 0),
}


def disable_mechanism(name: str | None) -> contextlib.AbstractContextManager[object]:
    return mock.patch(*MECHANISMS[name]) if name else contextlib.nullcontext()
