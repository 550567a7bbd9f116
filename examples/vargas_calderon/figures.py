"""Figs. 3 to 9, with their panels in the paper's order."""

from collections.abc import Sequence

from matplotlib.colors import LogNorm, Normalize

from bhnqs import PhaseDiagram
from bhnqs.lattice.arrays import Floats
from bhnqs.plots.phase_diagram import draw_map
from bhnqs.plots.rungs import build_rungs_figure
from bhnqs.plots.style import NamedFigures, create_panels
from bhnqs.results.diagram import DiagramPoint

type Case = tuple[int, int]  # the numbers of sites and of hidden units
type Maps = dict[str, Floats]  # arrays [t, mu] by quantity
type Panel = tuple[Case, str, str | Normalize, str]  # with the quantity, colour scale and label

CASES = SHORT_CHAIN, LONG_CHAIN, WIDE_NETWORK = (5, 8), (8, 11), (5, 20)
# Figs. 7 and 8.
_CLEANING_RULES = {SHORT_CHAIN: "count", LONG_CHAIN: "streak", WIDE_NETWORK: "count"}


def compute_maps(diagram: PhaseDiagram, case: Case) -> Maps:
    maps = {
        name.removeprefix("comparison_").removeprefix("analysis_"): values
        for name, values in diagram.maps().items()
        if name.startswith(("comparison_", "analysis_"))
    }
    maps["sampled_error"] = abs(maps["last_steps_energy"] - maps["exact_energy"])
    for name in ("number_variance", "linear_entropy"):
        maps[f"cleaned_{name}"] = maps[f"cleaned_{_CLEANING_RULES[case]}_{name}"]
        maps[f"{name}_error"] = abs(maps[f"cleaned_{name}"] - maps[f"exact_{name}"])
    return maps


def plot_maps(diagrams: dict[Case, PhaseDiagram]) -> NamedFigures:
    """Plot Figs. 3 to 8."""
    maps = {case: compute_maps(diagram, case) for case, diagram in diagrams.items()}
    for number, (title, specifications) in enumerate(_specify_figures().items(), 3):
        figure, panels = create_panels(len(specifications), f"Fig. {number}. {title}")
        for axes, (case, name, scale, label) in zip(panels, specifications, strict=True):
            network = "" if name.startswith("exact") else f", {case[1]} hidden"
            text = f"{case[0]} sites{network}" + (label and f"\n{label}")
            draw_map(axes, diagrams[case], maps[case][name], text, scale)
            axes.set(xlabel="$t/U$", ylabel=r"$\mu/U$")
        yield f"figure-{number}", figure


def plot_tomography(points: Sequence[DiagramPoint]) -> NamedFigures:
    """Plot Fig. 9. `points[2::2]` are at the borders between the plateaus of N."""
    finished = [point for point in points if point.summary]
    figure = build_rungs_figure(finished, "Fig. 9. Rungs of 5 sites with 8 hidden units")
    borders = [point.values for point in points[2::2]]
    for axes, point in zip(figure.axes, finished, strict=True):
        position = "border" if point.values in borders else "middle"
        particles = point.summary["comparison"]["exact_particles"]
        axes.set_title(f"{axes.get_title()}: {position} of N = {particles}", loc="right")
        axes.set_title("")
    yield "figure-9", figure


def _specify_figures() -> dict[str, list[Panel]]:
    """Return the panels of Figs. 3 to 8, by title."""

    def list_panels(name: str, scale: str | Normalize, label: str = "") -> list[Panel]:
        return [(case, name, scale, label) for case in CASES]

    variance_scale = Normalize(0, 0.8)
    return {
        "The sampled energy over the last steps": [
            *list_panels("last_steps_variance", LogNorm(1e-7, 1e-1), "variance"),
            *list_panels("sampled_error", LogNorm(1e-3, 0.1), "error"),
        ],
        "Error of the fully summed energy": list_panels("energy_error", LogNorm(1e-3, 30)),
        "Overlap with the exact state": list_panels("overlap", "fraction"),
        "Overlap of the state cleaned to 2048 configurations": (
            list_panels("cleaned_count_overlap", "fraction")
        ),
        "Number variance of the first site": [
            (SHORT_CHAIN, "exact_number_variance", variance_scale, "exact"),
            (LONG_CHAIN, "exact_number_variance", variance_scale, "exact"),
            (LONG_CHAIN, "summed_number_variance", variance_scale, "whole"),
            *(
                (c, "cleaned_number_variance", variance_scale, f"cleaned by {_CLEANING_RULES[c]}")
                for c in (SHORT_CHAIN, WIDE_NETWORK, LONG_CHAIN)
            ),
        ],
        "Error of the cleaned state's linear entropy": (
            list_panels("linear_entropy_error", LogNorm(1e-3, 1))
        ),
    }
