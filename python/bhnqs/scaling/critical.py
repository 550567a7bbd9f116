"""U_c and its error, by the fixed procedure that docs/plots.md describes."""

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bhnqs.errors import CalculationError
from bhnqs.estimate import Estimate
from bhnqs.scaling.collapse import CollapseFit, fit_collapse
from bhnqs.scaling.curves import Curves


class FitSettings(NamedTuple):
    max_x: float = 2.0  # the points with |x| ≤ max_x are fitted
    min_coupling_count: int = 3  # per side L; `max_x` is raised to include this many couplings
    degree: int = 3
    has_correction: bool = False
    sides: slice = slice(None)


_VARIANTS = {
    "sizes": {
        "without the smallest side": FitSettings(sides=slice(1, None)),
        "without the largest side": FitSettings(sides=slice(-1)),
        "with a correction to scaling": FitSettings(has_correction=True),
    },
    "range": {
        "narrower range": FitSettings(max_x=1.0, min_coupling_count=2),
        "wider range": FitSettings(max_x=3.0, min_coupling_count=4),
        "quadratic": FitSettings(degree=2),
        "quartic": FitSettings(degree=4),
    },
}
_MIN_SIDE_COUNT = 3


@dataclass(frozen=True)
class CriticalPoint:
    collapse: CollapseFit
    variants: dict[str, dict[str, float]]  # [category][name]: U_c of each fit in `_VARIANTS`
    crossings: list[dict[str, Any]]  # where the curves of successive side lengths L cross

    def get_systematic_error(self, category: str) -> float:
        return max(abs(U_c - self.collapse.U_c) for U_c in self.variants[category].values())

    @property
    def estimate(self) -> Estimate:
        error = math.hypot(self.collapse.error, *map(self.get_systematic_error, self.variants))
        return Estimate(self.collapse.U_c, error)

    def to_dict(self) -> dict[str, Any]:
        return {
            "U_c": {"mean": self.estimate.mean, "error": self.estimate.error},
            "statistical_error": self.collapse.error,
            "error_from_sizes": self.get_systematic_error("sizes"),
            "error_from_range": self.get_systematic_error("range"),
            "points_fitted": len(self.collapse.points.value),
            "scatter": self.collapse.scatter,
            "variants": self.variants,
            "crossings": self.crossings,
        }


def find_critical_point(curves: Curves) -> CriticalPoint:
    """Fit U_c and its errors. Raise `CalculationError` if `curves` do not determine them."""
    sides = curves.sides
    if len(sides) < _MIN_SIDE_COUNT:
        raise CalculationError(
            f"{len(sides)} sizes do not determine the crossing's dependence on size; give `shape` "
            f"at least {_MIN_SIDE_COUNT} values."
        )
    coupling_range = f"U/t = {curves.coupling.min():g} to {curves.coupling.max():g}"
    initial_U_c = curves.find_crossing(sides[0], sides[-1])
    if initial_U_c is None:
        raise CalculationError(f"The curves do not cross within {coupling_range}; extend `U`.")
    underdetermined = CalculationError(
        f"The points do not determine U_c; add values of `U` near {initial_U_c:.3g}."
    )
    first_fit = _fit_window(curves, initial_U_c, FitSettings())
    final_fit = first_fit and _fit_window(curves, first_fit.U_c, FitSettings())
    if first_fit is None or final_fit is None:
        raise underdetermined
    if not curves.coupling.min() <= final_fit.U_c <= curves.coupling.max():
        raise CalculationError(f"The best collapse lies outside {coupling_range}; extend `U`.")
    variants = {
        category: {
            name: fit.U_c
            for name, settings in variant_settings.items()
            if (fit := _fit_window(curves, first_fit.U_c, settings))
        }
        for category, variant_settings in _VARIANTS.items()
    }
    if not all(variants.values()):
        raise underdetermined
    crossings = [
        {"sides": pair, "U": curves.find_crossing(*pair)}
        for pair in itertools.pairwise(sides.tolist())
    ]
    return CriticalPoint(final_fit, variants, crossings)


def _fit_window(curves: Curves, U_c: float, settings: FitSettings) -> CollapseFit | None:
    distance = abs(curves.compute_scaling_variable(U_c))
    mask = np.zeros(len(distance), bool)
    for side in curves.sides[settings.sides]:
        is_side = curves.side == side
        max_x = max(settings.max_x, np.unique(distance[is_side])[: settings.min_coupling_count][-1])
        mask |= is_side & (distance <= max_x)
    return fit_collapse(curves.select_points(mask), U_c, settings.degree, settings.has_correction)
