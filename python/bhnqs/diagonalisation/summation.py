"""Full summation: the expectation values of any state, free of sampling error."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bhnqs.diagonalisation.basis import (
    MAX_GROUP_SIZE,
    AmplitudeFunction,
    Amplitudes,
    Basis,
    Occupations,
    Permutations,
)
from bhnqs.diagonalisation.size import check_resource_limits
from bhnqs.diagonalisation.vector import Component, FockVector
from bhnqs.errors import CalculationError, InputError
from bhnqs.model import BoseHubbard

_BYTES_PER_ROW = 104  # the diagonal, and six complex vectors
_CHECKED_ORBIT_COUNT = 4  # per sector, to verify the argument `symmetric`
_SYMMETRY_TOLERANCE = 1e-3  # relative; it allows for single-precision rounding


class Summed(FockVector):
    """A trial state, evaluated on the whole basis of `model`."""

    @property
    def energy(self) -> float:
        """<H>: the total energy, including -μN."""
        return self._energy_and_variance[0]

    @property
    def variance(self) -> float:
        """<H^2> - <H>^2."""
        return self._energy_and_variance[1]

    @cached_property
    def _energy_and_variance(self) -> tuple[float, float]:
        terms = [(basis, psi, basis.apply_hamiltonian(psi)) for basis, psi in self._components]
        energy = sum(basis.compute_inner_product(psi, h_psi).real for basis, psi, h_psi in terms)
        # |(H - E) ψ|² avoids the cancellation in <H²> - E² for a state close to an eigenstate.
        residuals = ((basis, h_psi - energy * psi) for basis, psi, h_psi in terms)
        return energy, _compute_squared_norm(residuals)


def full_sum(
    model: BoseHubbard,
    log_amplitude: Callable[[Occupations], ArrayLike],
    symmetric: bool | Literal["translations"] = False,
    threads: int | None = None,
) -> Summed:
    """Evaluate a state on the whole basis, which has every N if `model` is grand canonical.

    `log_amplitude` maps occupations [count, sites] to real or complex values [count]; it need not
    be normalised, and may be -inf. If it is `symmetric` under the model's whole group (True) or
    its translations, it is evaluated on one configuration of each orbit.
    """
    group = _select_group(model, symmetric)
    check_resource_limits(model, model.space.dimension, len(group), _BYTES_PER_ROW)

    def evaluate_logs(occupations: Occupations) -> Amplitudes:
        values = np.asarray(log_amplitude(occupations))
        if values.shape != (len(occupations),):
            raise InputError(
                f"`log_amplitude` returned the shape {values.shape} for {len(occupations)} "
                "configurations; return one value for each."
            )
        return values.astype(np.result_type(values, float))

    bases = [Basis(model, particles, group, threads) for particles in model.space.particle_counts]
    logs = [basis.evaluate_function(evaluate_logs) for basis in bases]
    max_log = np.max([values.real.max() for values in logs])
    if not np.isfinite(max_log) or not all(np.isfinite(values.imag).all() for values in logs):
        raise CalculationError("The state cannot be normalised: it is NaN, infinite or all zero.")
    components = [(basis, np.exp(log - max_log)) for basis, log in zip(bases, logs, strict=True)]
    if len(group) > 1:
        for basis, values in components:
            _check_symmetry(basis, values, lambda states: np.exp(evaluate_logs(states) - max_log))
    norm = np.sqrt(_compute_squared_norm(components))
    return Summed(model, [(basis, values / norm) for basis, values in components])


def _compute_squared_norm(components: Iterable[Component]) -> float:
    return sum(basis.compute_inner_product(values, values).real for basis, values in components)


def _select_group(model: BoseHubbard, symmetric: bool | str) -> Permutations:
    if symmetric == "translations":
        return model.symmetry.translations
    if symmetric:
        return model.symmetry.list_permutations(MAX_GROUP_SIZE)
    return np.arange(model.sites, dtype=np.int32)[None]


def _check_symmetry(basis: Basis, values: Amplitudes, amplitude: AmplitudeFunction) -> None:
    """Compare the amplitudes within the orbits of maximum size that have the largest |ψ|."""
    weights = np.where(basis.orbit_sizes == basis.orbit_sizes.max(), np.abs(values), 0)
    for row in np.argsort(-weights)[:_CHECKED_ORBIT_COUNT]:
        images = amplitude(basis.states[row][basis.permutations])
        if not np.allclose(images, values[row], rtol=_SYMMETRY_TOLERANCE, atol=1e-12):
            raise InputError(
                f"The state differs among the {len(images)} images of the configuration "
                f"{basis.states[row].tolist()}; sum it with `symmetric=False`."
            )
