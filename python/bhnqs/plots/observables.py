"""The panels of Figs. 8 to 11 of Pei and Clark, and the correlations against distance."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bhnqs.estimate import Estimate
from bhnqs.plots import style
from bhnqs.plots.lattice_map import draw_sites, find_central_site
from bhnqs.plots.subject import PlotSubject

_CORRELATION_LABELS = {
    "one_body_density_matrix": r"$\langle b^\dagger_j b_c \rangle$",
    "density_density": r"$\langle n_j n_c \rangle$",
    "doublon_holon": r"$\langle D_j H_c \rangle$",
}
_DIFFERENCE_SCALE = 10  # multiplies the occupation probabilities' difference from J-MB
_MIN_PROBABILITY = 1e-5  # the bars end one occupation after the last with a larger probability


def plot_observables(subject: PlotSubject) -> style.NamedFigures:
    if "occupation_probabilities" in subject.result.observables:
        yield "observables", build_overview_figure(subject)
        if subject.model.lattice.dimension != 1 or len(subject.list_series()) > 1:
            yield "correlations", _build_distance_figure(subject)


def _draw_energies(axes: Axes, subject: PlotSubject) -> None:
    series, ticks = subject.list_series(), []
    for x, (result, name, marker_style) in enumerate(series):
        style.draw_estimate(axes, x, result.energy_per_site, **marker_style)
        energy = str(result.energy_per_site).replace("-", "−").replace(" ± ", "\n± ")
        ticks.append(f"{name}\n{energy}")
    axes.set_xticks(range(len(series)), ticks, fontsize=7 if len(series) > 2 else 8)
    axes.set(xlim=(-0.5, len(series) - 0.5), ylabel="energy per site")
    axes.margins(y=0.15)


def build_overview_figure(
    subject: PlotSubject, draw_energies: Callable[[Axes, PlotSubject], None] = _draw_energies
) -> Figure:
    """Row 1 has the energy, occupations and one-body spectrum. Row 2 has the correlations with
    the central site c, and row 3 their differences from the reference state."""
    lattice, names = subject.model.lattice, subject.select_measured(_CORRELATION_LABELS)
    centre = find_central_site(lattice)
    panel_count = 3 + len(names) * (2 if subject.reference else 1)
    figure, panels = style.create_panels(panel_count, subject.title, max_columns=3)
    draw_energies(panels[0], subject)
    _draw_occupations(panels[1], subject)
    _draw_spectrum(panels[2], subject)
    for index, name in enumerate(names, 3):
        label = _CORRELATION_LABELS[name]
        values = subject.result.observables[name][:, centre]
        draw_sites(panels[index], lattice, values, label)
        if difference := subject.subtract_reference(name):
            values, label = difference[:, centre], f"{label} less J-MB's"
            draw_sites(panels[index + len(names)], lattice, values, label, signed=True)
    position = ", ".join(f"{x:.3g}" for x in lattice.positions[centre])
    suffix = f", at ({position})" if "," in position else ""
    figure.supxlabel(f"$c$ is site {centre}{suffix}", size=8)
    return figure


def _draw_occupations(axes: Axes, subject: PlotSubject) -> None:
    name = "occupation_probabilities"
    main, *comparisons = subject.list_series(name)
    count = np.flatnonzero(main.result.observables[name].mean > _MIN_PROBABILITY)[-1] + 2
    values = main.result.observables[name][:count]
    n = np.arange(len(values.mean))
    bars = [(values, main.name, style.COLOURS[0])]
    if difference := subject.subtract_reference(name):
        scaled = difference[:count] * _DIFFERENCE_SCALE
        bars.append((scaled, f"less J-MB's, ×{_DIFFERENCE_SCALE}", style.COLOURS[4]))
    width = 0.76 / len(bars)
    for index, (bar, label, colour) in enumerate(bars):
        x = n + width * (index - (len(bars) - 1) / 2)
        errors = bar.error if bar.error.any() else None
        axes.bar(x, bar.mean, width, yerr=errors, color=colour, label=label, error_kw={"lw": 0.8})
    for result, label, marker_style in comparisons:
        if result is subject.projection:
            values = result.observables[name][:count]
            x = n - width * (len(bars) - 1) / 2
            style.draw_estimate(axes, x, values, linestyle="", label=label, **marker_style)
    axes.axhline(0, color=style.GREY, linewidth=0.6)
    axes.set(xlabel="occupation $n$", ylabel="$P_n$")
    style.set_integer_ticks(axes.xaxis)
    if comparisons:
        style.reserve_legend_space(axes, 0.05 + 0.07 * len(axes.get_legend_handles_labels()[1]))
        axes.legend(fontsize=7, handlelength=1.2)


def _draw_spectrum(axes: Axes, subject: PlotSubject) -> None:
    name = "condensate_fraction"
    if name not in subject.result.observables:
        axes.set_visible(False)
        return
    spectra, legend_line_count = [], 1
    for series in subject.list_series(name):
        observables = series.result.observables
        values = observables["one_body_spectrum"] / observables["one_body_spectrum"].mean.sum()
        label = f"{series.format_label(name)}: {_format_percentage(observables[name])}"
        label = label.replace("): ", "):\n")
        legend_line_count += 1 + label.count("\n")
        # The spectrum ends before the first eigenvalue that is less than twice its error.
        modes = np.flatnonzero(np.minimum.accumulate(values.mean - 2 * values.error) >= 0)
        values = values[modes]
        marker_style = series.style | {"linestyle": "", "markersize": 3}
        style.draw_estimate(axes, modes + 1, values, label=label, **marker_style)
        spectra.append(values.mean)
    axes.set(xlabel=r"mode $\gamma$", ylabel=r"$p_\gamma$")
    style.select_y_scale(axes, np.concatenate(spectra))
    style.set_integer_ticks(axes.xaxis)
    if (
        below_legend := np.concatenate([spectrum[len(spectrum) // 6 :] for spectrum in spectra])
    ).size:
        style.reserve_legend_space(axes, 0.05 + 0.075 * legend_line_count, below_legend.max())
    axes.legend(title="condensate fraction", title_fontsize=7, fontsize=7, loc="upper right")


def _format_percentage(fraction: Estimate) -> str:
    return f"{fraction / 0.01} %" if fraction.error > 1e-9 else f"{100 * fraction.mean:.4g} %"


def _build_distance_figure(subject: PlotSubject) -> Figure:
    lattice, names = subject.model.lattice, subject.select_measured(_CORRELATION_LABELS)
    centre = find_central_site(lattice)
    distance = lattice.distances[centre].astype(float)
    if lattice.dimension:
        distance = np.linalg.norm(lattice.compute_separations()[centre], axis=1)
    # Pairs (j, c) in one symmetry orbit have equal values, so one site j per orbit is drawn.
    sites = np.unique(subject.model.symmetry.pair_orbit[:, centre], return_index=True)[1]
    sites = sites[sites != centre] if len(sites) > 1 else sites
    figure, panels = style.create_panels(len(names), subject.title)
    markers: style.Style = {"linestyle": "", "markersize": 4 if len(sites) < 30 else 2.5}
    for axes, name in zip(panels, names, strict=True):
        for series in subject.list_series(name):
            values = series.result.observables[name][sites, centre]
            marker_style = series.style | markers
            style.draw_estimate(axes, distance[sites], values, label=series.name, **marker_style)
            if series.is_extrapolated(name):
                style.add_annotation(axes, f"{series.name} extrapolated")
        axes.set(xlabel=f"distance from site $c$ = {centre}", ylabel=_CORRELATION_LABELS[name])
    if len(subject.list_series()) > 1:
        style.add_shared_legend(figure)
    return figure
