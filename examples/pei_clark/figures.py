"""Figs. 5 to 11 of Pei and Clark, composed of the panels that `bhnqs plot` draws."""

from pathlib import Path

from cases import Case
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bhnqs import Result
from bhnqs.plots import style
from bhnqs.plots.grouping import Entry
from bhnqs.plots.labels import format_model
from bhnqs.plots.observables import build_overview_figure
from bhnqs.plots.parameter_count import build_parameter_count_figure, draw_parameter_counts
from bhnqs.plots.subject import PlotSubject, measure_reference
from bhnqs.plots.weights import draw_filter, draw_jastrow, iterate_centred_weights

_CONDENSATE_FIGURES = {"figure-5": ("C", "HD", "OH"), "figure-6": ("A", "B")}  # their ansatzes
_JMB_FIGURES = {"figure-8": 1, "figure-9": 32, "figure-10": 16, "figure-11": 23}  # their U


def write_figures(results: dict[Case, Result], output_directory: Path, threads: int) -> None:
    with style.use_style():
        for name, figure in _generate_figures(results, threads):
            style.save_figure(figure, output_directory / name, ("png", "pdf"))


def _generate_figures(results: dict[Case, Result], threads: int) -> style.NamedFigures:
    entries = {case: Entry.from_result(result) for case, result in results.items()}
    for name, rbms in _CONDENSATE_FIGURES.items():
        ansatzes = (*rbms, "jastrow", "jmb")
        if cases := [c for c in results if c.ansatz in ansatzes and c.reference != "jmb"]:
            yield name, build_parameter_count_figure([entries[case] for case in cases])
    jmb, rbm = results.get(Case(1, "jmb")), results.get(Case(1, "B", "bec", 1))
    if jmb and rbm:
        yield "figure-7", _build_weights_figure(jmb, rbm)
    for name, U in _JMB_FIGURES.items():
        if runs := [entries[case] for case in results if (case.U, case.reference) == (U, "jmb")]:
            yield name, _build_best_run_figure(runs, entries.get(Case(U, "jmb")), threads)


def _build_weights_figure(jmb: Result, rbm: Result) -> Figure:
    figure, panels = style.create_panels(2, f"J-MB, and B α = 1 on BEC: {format_model(jmb)}")
    draw_jastrow(panels[0], jmb.state)
    label, weights = next(iterate_centred_weights(rbm.state))
    draw_filter(panels[1], rbm.state.model, weights[0], label)
    return figure


def _build_best_run_figure(runs: list[Entry], jmb: Entry | None, threads: int) -> Figure:
    def draw_energies(axes: Axes, _: PlotSubject) -> None:
        entries = [*runs, jmb] if jmb else runs
        draw_parameter_counts(axes, entries, entries)
        style.reserve_legend_space(axes, 0.25)
        axes.legend(loc="upper center", ncols=3, fontsize=7, columnspacing=1, handlelength=1.5)

    best = min((run.result for run in runs), key=lambda result: result.energy_per_site.mean)
    return build_overview_figure(PlotSubject(best, measure_reference(best, threads)), draw_energies)
