"""Energy against the number of parameters, as in Figs. 5 and 6 of Pei and Clark."""

from collections.abc import Sequence
from itertools import batched

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bhnqs.estimate import Estimate
from bhnqs.plots import grouping, style
from bhnqs.plots.grouping import ANSATZ_KEYS, WIDTH_KEYS, Entry
from bhnqs.plots.labels import SOLVER_NAMES, format_settings
from bhnqs.settings.model import MODEL_KEYS

# The methods whose energies are drawn as horizontal lines, with the colour and the line style.
_BASELINE_STYLES = {
    "Jastrow": (style.GREY, "--"),
    "J-MB": ("black", "-."),
    "projection": (style.COLOURS[7], ":"),
    "exact": (style.COLOURS[7], "-"),
}
_PANELS_PER_FIGURE = 12


def plot_parameter_counts(entries: Sequence[Entry]) -> style.NamedFigures:
    """Plot one panel for each model that was solved with several ansatzes or solvers."""
    groups = [group for _, group in _group_by_model(entries)]
    groups = [group for group in groups if grouping.count_groups(group, ANSATZ_KEYS) > 1]
    for page, batch in enumerate(batched(groups, _PANELS_PER_FIGURE, strict=False), 1):
        figure = build_parameter_count_figure([entry for group in batch for entry in group])
        yield "parameters" + (f"-{page}" if page > 1 else ""), figure


def build_parameter_count_figure(entries: Sequence[Entry]) -> Figure:
    groups = _group_by_model(entries)
    figure, panels = style.create_panels(len(groups), grouping.format_common_settings(entries))
    for axes, (settings, group) in zip(panels, groups, strict=True):
        draw_parameter_counts(axes, group, entries)
        axes.set_title(style.escape_text(format_settings(settings)))
    style.add_shared_legend(figure)
    return figure


def draw_parameter_counts(
    axes: Axes, entries: Sequence[Entry], all_entries: Sequence[Entry]
) -> None:
    """Draw the `entries` of one model. A line joins entries that differ only in width or seed.

    The styles are assigned over `all_entries`, so that they agree between panels.
    """
    points = [entry for entry in all_entries if entry.settings["method"] not in _BASELINE_STYLES]
    points = points or [entry for entry in all_entries if entry.result.command not in SOLVER_NAMES]
    ignored_keys = (*MODEL_KEYS, *WIDTH_KEYS, "seed")
    keys = [key for key in grouping.find_varied_keys(points) if key not in ignored_keys]
    for index, (settings, group) in enumerate(grouping.group_entries(points, ["method", *keys])):
        if results := [entry.result for entry in group if entry in entries]:
            results.sort(key=lambda result: result.parameters or 0)
            counts = [result.parameters or 0 for result in results]
            energy = style.stack_estimates([result.energy_per_site for result in results])
            label = style.escape_text(format_settings(settings))
            style.draw_estimate(axes, counts, energy, label=label, **style.get_series_style(index))
    baselines = _select_baselines(entries)
    for name, energy in baselines.items():
        colour, dashes = _BASELINE_STYLES[name]
        axes.axhline(energy.mean, color=colour, linestyle=dashes, linewidth=0.9, label=name)
        low, high = energy.mean - energy.error, energy.mean + energy.error
        axes.axhspan(low, high, color=colour, alpha=0.15, linewidth=0)
    if "Jastrow" in baselines and "J-MB" in baselines:
        axes.axhspan(baselines["J-MB"].mean, baselines["Jastrow"].mean, color="0.95", zorder=0)
    axes.set(xlabel="parameters", ylabel="energy per site")
    style.set_integer_ticks(axes.xaxis, min_count=1)
    axes.margins(0.08)


def _group_by_model(entries: Sequence[Entry]) -> grouping.Groups:
    keys = [key for key in grouping.find_varied_keys(entries) if key in MODEL_KEYS]
    return grouping.group_entries(entries, keys)


def _select_baselines(entries: Sequence[Entry]) -> dict[str, Estimate]:
    """Return each baseline's most precise energy. J-MB defaults to the reference states'."""
    energies: dict[str, list[Estimate]] = {name: [] for name in _BASELINE_STYLES}
    for entry in entries:
        energies.get(entry.settings["method"], []).append(entry.result.energy_per_site)
        if entry.projection:
            energies["projection"].append(entry.projection.energy_per_site)
    references = (entry.result.reference_energy_per_site for entry in entries)
    energies["J-MB"] = energies["J-MB"] or [energy for energy in references if energy]
    return {
        name: min(estimates, key=lambda e: e.error)
        for name, estimates in energies.items()
        if estimates
    }
