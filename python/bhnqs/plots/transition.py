"""Finds the series of results over lattice sizes and U, and the critical point of each series."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bhnqs.errors import CalculationError
from bhnqs.plots.grouping import Entry, find_varied_keys, group_entries
from bhnqs.plots.labels import format_settings
from bhnqs.scaling import NU, SIDE_POWERS, CriticalPoint, Curves, find_critical_point

_WITHIN_SERIES_KEYS = ("U", "shape", "particles", "target_error", "seed")


@dataclass(frozen=True)
class Transition:
    """The finite-size scaling of one quantity in one series."""

    series: str
    quantity: str
    curves: Curves
    critical_point: CriticalPoint | None
    problem: str | None  # the error message, if `critical` is None

    def to_dict(self) -> dict[str, Any]:
        fit = self.critical_point.to_dict() if self.critical_point else {"U_c": None}
        common = {"series": self.series, "quantity": self.quantity, "sides": self.curves.sides}
        exponents = {"nu": NU, "side_power": SIDE_POWERS[self.quantity]}
        return common | fit | exponents | {"problem": self.problem}


def find_transitions(entries: Sequence[Entry]) -> list[Transition]:
    """Fit the condensate fraction of the states and the superfluid fraction of the projections."""
    entries = [entry for entry in entries if _has_xy_transition(entry)]
    keys = [key for key in find_varied_keys(entries) if key not in _WITHIN_SERIES_KEYS]
    transitions = []
    for settings, series in group_entries(entries, ["method", *keys]):
        if len({_get_filling_and_aspect_ratio(entry) for entry in series}) > 1:
            continue  # such curves do not cross at U_c
        name = format_settings(settings)
        for quantity in SIDE_POWERS:
            if curves := _build_curves(series, quantity):
                try:
                    critical, problem = find_critical_point(curves), None
                except CalculationError as error:
                    critical, problem = None, str(error)
                transitions.append(Transition(name, quantity, curves, critical, problem))
    return transitions


def _has_xy_transition(entry: Entry) -> bool:
    """Whether the model is uniform, periodic and two-dimensional, at integer filling."""
    settings, result = entry.settings, entry.result
    return bool(
        (settings["shape"] or "").count("x") == 1
        and settings["boundary"] == "periodic"
        and not (settings["trap"] or settings["potential"])
        and min(settings["t"], settings["U"]) > 0
        and result.particles
        and result.particles % result.sites == 0
    )


def _get_filling_and_aspect_ratio(entry: Entry) -> tuple[float, float]:
    width, height = map(int, entry.settings["shape"].split("x"))
    return (entry.result.particles or 0) / entry.result.sites, width / height


def _build_curves(series: Sequence[Entry], quantity: str) -> Curves | None:
    """Return None unless at least two sides have at least two couplings each."""
    rows_by_side: dict[float, list[tuple[float, ...]]] = {}
    for entry in series:
        projection = quantity == "superfluid_fraction" and entry.projection
        value = (projection or entry.result).observables.get(quantity)
        if value and math.isfinite(value.mean + value.error):
            side, U = math.sqrt(entry.result.sites), entry.settings["U"] / entry.settings["t"]
            rows_by_side.setdefault(side, []).append((side, U, value.mean, value.error))
    curves = [rows for rows in rows_by_side.values() if len({row[1] for row in rows}) > 1]
    return Curves.from_rows(quantity, np.concatenate(curves)) if len(curves) > 1 else None
