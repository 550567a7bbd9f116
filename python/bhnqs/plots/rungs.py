"""The probabilities of the rungs, the classes of configurations of Vargas-Calderón et al."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bhnqs.plots.style import COLOURS, GREY, NamedFigures, create_panels
from bhnqs.plots.subject import PlotSubject
from bhnqs.results.diagram import DiagramPoint

_MAX_BAR_COUNT = 8
_MIN_PROBABILITY = 0.01
_MAX_PANEL_COUNT = 12


def plot_rungs(subject: PlotSubject) -> NamedFigures:
    result = subject.result
    if "rungs" in result.details:
        figure, (axes,) = create_panels(1, subject.title)
        _draw_rungs(axes, result.details, result.command == "exact")
        axes.legend()
        yield "rungs", figure


def plot_rungs_along_mu(points: Sequence[DiagramPoint], title: str) -> NamedFigures:
    """Plot the midpoint of each plateau of N(μ), at the t nearest to the paper's |U| / 10."""
    points = [point for point in points if point.summary and "rungs" in point.summary]
    if not points:
        return
    target_t = abs((points[0].summary or {})["settings"]["U"]) / 10
    t = min({point.values["t"] for point in points}, key=lambda t: (abs(t - target_t), t))
    plateaus: dict[float, list[DiagramPoint]] = {}
    for point in sorted(points, key=lambda point: point.values["mu"]):
        if point.values["t"] == t:
            particles = (point.summary or {}).get("comparison", {}).get("exact_particles")
            key = np.round(point.particles) if particles is None else particles
            plateaus.setdefault(key, []).append(point)
    midpoints = [plateau[len(plateau) // 2] for plateau in plateaus.values()]
    indices = np.unique(np.linspace(0, len(midpoints) - 1, _MAX_PANEL_COUNT).round().astype(int))
    yield "rungs", build_rungs_figure([midpoints[index] for index in indices], title)


def build_rungs_figure(points: Sequence[DiagramPoint], title: str) -> Figure:
    figure, panels = create_panels(len(points), title, max_columns=4 if len(points) > 6 else 3)
    for axes, point in zip(panels, points, strict=True):
        summary = point.summary or {}
        _draw_rungs(axes, summary, summary.get("command") == "exact")
        axes.set_title("t = {t:.4g}, μ = {mu:.4g}".format(**point.values))
    panels[0].legend()
    return figure


def index_rung_probabilities(rungs: Sequence[Mapping[str, Any]]) -> dict[tuple[int, ...], float]:
    return {tuple(rung["state"]): rung["probability"] for rung in rungs}


def _draw_rungs(axes: Axes, details: Mapping[str, Any], is_exact: bool) -> None:
    series = {
        label: (index_rung_probabilities(details[key]), colour)
        for key, label, colour in (
            ("rungs", "exact" if is_exact else "variational", COLOURS[0]),
            ("exact_rungs", "exact", GREY),
        )
        if key in details
    }
    maxima: dict[tuple[int, ...], float] = {}  # each state's largest probability in any series
    for probabilities, _ in series.values():
        for state, probability in probabilities.items():
            maxima[state] = max(probability, maxima.get(state, 0.0))
    states = sorted(maxima, key=lambda state: -maxima[state])[:_MAX_BAR_COUNT]
    if states and maxima[states[0]] > 10 * _MIN_PROBABILITY:
        states = [state for state in states if maxima[state] >= _MIN_PROBABILITY]
    y, height = np.arange(len(states)), 0.8 / len(series)
    for index, (label, (probabilities, colour)) in enumerate(series.items()):
        widths = [probabilities.get(state, 0.0) for state in states]
        axes.barh(y - 0.4 + height * index, widths, height, align="edge", color=colour, label=label)
    ticks = [("," if max(state) > 9 else "").join(map(str, state)) for state in states]
    axes.set_yticks(y, ticks, family="monospace")
    axes.set(xlabel="probability of the rung", ylim=(max(len(states), 4) - 0.5, -0.5))
