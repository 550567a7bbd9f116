"""The result to plot, with its model and the results with which it is compared."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bhnqs.estimate import Estimate
from bhnqs.model import BoseHubbard
from bhnqs.plots.labels import format_model, format_state
from bhnqs.plots.style import COLOURS, GREY, Style
from bhnqs.results.result import Result
from bhnqs.results.storage import PROJECTION, RESULT, load
from bhnqs.workflows.measure import measure
from bhnqs.workflows.request import build_model

_REFERENCE_ERROR = 5e-4  # per site, in units of t; the figures do not resolve a smaller error
_RESULT_STYLE: Style = {"color": COLOURS[0], "marker": "o", "zorder": 3}
_REFERENCE_STYLE: Style = {"color": GREY, "marker": "s", "markerfacecolor": "none"}
_PROJECTION_STYLE: Style = {"color": COLOURS[1], "marker": "D", "markerfacecolor": "none"}


class Series(NamedTuple):
    result: Result
    name: str
    style: Style

    def is_extrapolated(self, observable: str) -> bool:
        return observable in self.result.details.get("extrapolated", ())

    def format_label(self, observable: str) -> str:
        return self.name + (" (extrapolated)" if self.is_extrapolated(observable) else "")


@dataclass
class PlotSubject:
    result: Result
    reference: Result | None = None  # a measurement of the J-MB reference state
    projection: Result | None = None

    def __post_init__(self) -> None:
        state = self.result.stored_state
        self.model: BoseHubbard = state.model if state else build_model(self.result.settings)
        self.title = f"{format_state(self.result)}: {format_model(self.result)}"

    def select_measured(self, observables: Iterable[str]) -> list[str]:
        return [name for name in observables if name in self.result.observables]

    def list_series(self, observable: str | None = None) -> list[Series]:
        """List the result, reference and projection, in that order, if they have `observable`."""
        candidates = [
            (self.result, format_state(self.result), _RESULT_STYLE),
            (self.reference, "J-MB", _REFERENCE_STYLE),
            (self.projection, "projection", _PROJECTION_STYLE),
        ]
        return [
            Series(result, name, style)
            for result, name, style in candidates
            if result and (observable is None or observable in result.observables)
        ]

    def subtract_reference(self, name: str) -> Estimate | None:
        if not self.reference:
            return None
        return self.result.observables[name] - self.reference.observables[name]


def measure_reference(result: Result, threads: int | None) -> Result | None:
    """Measure the reference state of `result`. The fixed seed makes figures reproducible."""
    state = result.stored_state and result.state.reference
    if not (state and result.observables.get("density")):
        return None
    target = max(
        result.energy_per_site.error,
        _REFERENCE_ERROR * (state.model.hamiltonian.scales.hopping or 1),
    )
    return measure(state, target_error=target, seed=0, threads=threads)


def load_projection(result: Result) -> Result | None:
    directory = result.directory and result.directory / PROJECTION
    return load(directory) if directory and (directory / RESULT).is_file() else None
