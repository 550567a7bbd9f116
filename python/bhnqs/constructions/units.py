"""Hidden units whose value a large constant S constrains to a function of the occupations.

All couplings are tables over one site's occupation, so a construction applies to every ansatz whose
features span its tables.
"""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bhnqs.constructions.conventions import from_paper
from bhnqs.constructions.parameters import RBMParameters
from bhnqs.errors import InputError
from bhnqs.model import BoseHubbard
from bhnqs.settings import Ansatz
from bhnqs.variational import State
from bhnqs.wavefunction.families import count_translations

type Table = NDArray[np.float64]
type Condition = tuple[int, Table]  # a site and a penalty [n]: 0 if satisfied, otherwise ≥ 1

_MIN_DEFAULT_LARGE = 40
_EXPONENT_MARGIN = 24.0  # exp(-24) = 4e-11
_MAX_LARGE = 1e4  # rounding errors grow with S


class HiddenUnit(NamedTuple):
    """Σ_h exp(h θ + h² quadratic_bias), with θ = bias + Σ_i table[n_i, i]."""

    bias: complex
    table: Table
    quadratic_bias: float = 0.0


def build_indicator_unit(
    model: BoseHubbard,
    conditions: Sequence[Condition],
    large: float,
    bias: complex,
    quadratic_bias: float = 0.0,
) -> HiddenUnit:
    """Build a unit with θ = `bias` if all `conditions` hold, and θ ≤ `bias` - `large` otherwise."""
    table = np.zeros((model.n_max + 1, model.sites))
    for site, penalty in conditions:
        table[:, site] -= large * penalty
    return HiddenUnit(bias, table, quadratic_bias)


def compute_bias(log_factor: float) -> complex:
    """Solve log(1 + e^b) = `log_factor` ≠ 0 for b, which is real only if `log_factor` > 0."""
    real_part = max(log_factor, 0) + math.log(-math.expm1(-abs(log_factor)))
    return real_part if log_factor > 0 else complex(real_part, math.pi)


def resolve_large(large: float | None, unit_count: int, max_exponent: float) -> float:
    """Return S. Each unit's error is exp(`max_exponent` - S); by default their sum is < 1e-9."""
    if large is None:
        minimum = math.ceil(_EXPONENT_MARGIN + math.log(unit_count) + max_exponent)
        return float(max(_MIN_DEFAULT_LARGE, minimum))
    if not (isinstance(large, Real) and 0 < large <= _MAX_LARGE):
        raise InputError(f"`large={large!r}` must be above 0 and at most {_MAX_LARGE:g}; try 40.")
    return float(large)


def check_parameter_type(parameter_type: str) -> None:
    if parameter_type not in ("real", "complex"):
        raise InputError(f"`{parameter_type=}` has no construction; use real or complex.")


def assemble_rbm(
    model: BoseHubbard, ansatz: Ansatz, on_site: Table, units: Sequence[HiddenUnit]
) -> State:
    """Build the RBM exp(Σ_i on_site[n_i, i]) Π units on the condensate, with a filter per unit."""
    units = units or [HiddenUnit(0.0, np.zeros_like(on_site))]  # an RBM needs a unit
    count = len(units) * count_translations(model, ansatz)
    alpha, remainder = divmod(count, model.sites)
    width: dict[str, Any] = {"hidden": count} if remainder else {"alpha": alpha}
    template = State(model, ansatz.replace(reference="bec", **width))
    one_hot = np.eye(model.n_max + 1)
    biases, weights, quadratic_biases = map(np.array, zip(*units, strict=True))
    quadratic = quadratic_biases if template.layout.family.is_multivalued else None
    parameters = RBMParameters(one_hot, one_hot, on_site, biases, weights, quadratic)
    return from_paper(parameters, template)
