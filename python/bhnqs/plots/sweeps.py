"""Energy, condensate fraction and number variance against each setting that varies."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bhnqs.estimate import Estimate
from bhnqs.plots import grouping, style
from bhnqs.plots.grouping import ANSATZ_KEYS, WIDTH_KEYS, Entry
from bhnqs.plots.labels import format_key, format_settings, format_value
from bhnqs.plots.limits import compute_limiting_energies
from bhnqs.results.result import Result
from bhnqs.settings.model import MODEL_KEYS
from bhnqs.workflows.request import build_model

_QUANTITIES = ("energy_per_site", "condensate_fraction", "number_variance", "superfluid_fraction")
_LIMIT_LINE_STYLES = {"weak coupling": "--", "Bogoliubov": ":", "strong coupling": "-"}
_PROJECTION_STYLE: style.Style = {"markerfacecolor": "none", "linestyle": ":"}


def plot_sweeps(entries: Sequence[Entry]) -> style.NamedFigures:
    """Plot against each varied setting except the method and the width of the ansatz."""
    varied_keys = grouping.find_varied_keys(entries)
    x_keys = [
        key
        for key in varied_keys
        if key not in ("method", *WIDTH_KEYS)
        and (key not in ANSATZ_KEYS or len({entry.settings[key] for entry in entries} - {None}) > 1)
    ]
    for key in x_keys:
        series = grouping.group_entries(
            entries, [varied_key for varied_key in varied_keys if varied_key != key]
        )
        if key == x_keys[0] or any(len(group) > 1 for _, group in series):
            yield f"against-{key}", _build_sweep_figure(entries, key, series)


def _build_sweep_figure(entries: Sequence[Entry], key: str, series: grouping.Groups) -> Figure:
    results = [result for entry in entries for result in (entry.result, entry.projection)]
    names = [
        name for name in _QUANTITIES if any(_average_sites(result, name) for result in results)
    ]
    figure, panels = style.create_panels(len(names), grouping.format_common_settings(entries))
    values = list(dict.fromkeys(entry.settings[key] for entry in entries))
    is_numeric = key != "seed" and all(type(value) in (int, float) for value in values)
    positions = {value: value if is_numeric else index for index, value in enumerate(values)}
    for index, (settings, group) in enumerate(series):
        group = sorted(group, key=lambda entry: positions[entry.settings[key]])
        x, label = [positions[entry.settings[key]] for entry in group], format_settings(settings)
        line_style = style.get_series_style(index) | ({} if is_numeric else {"linestyle": ""})
        projection_label = f"{label}, projected" if label else "projection"
        for axes, name in zip(panels, names, strict=True):
            y = [_average_sites(entry.result, name) for entry in group]
            _draw_series(axes, x, y, label or group[0].settings["method"], line_style)
            y = [_average_sites(entry.projection, name) for entry in group]
            _draw_series(axes, x, y, projection_label, _PROJECTION_STYLE | line_style)
    for axes, name in zip(panels, names, strict=True):
        axes.set(xlabel=f"${key}$" if len(key) == 1 else format_key(key), ylabel=format_key(name))
        if not is_numeric:
            ticks = [style.escape_text(format_value(key, value)) for value in values]
            axes.set_xticks(range(len(values)), ticks, rotation=45 if len(values) > 5 else 0)
            axes.set_xlim(-0.5, len(values) - 0.5)
        elif key not in MODEL_KEYS and 0 < 30 * min(values) < max(values):
            axes.set_xscale("log")
    other_varied_keys = series[0][0].keys()
    if key == "U" and other_varied_keys & MODEL_KEYS <= {"shape"}:
        _draw_limits(panels[0], [entry.result for entry in entries])
    style.add_shared_legend(figure)
    return figure


def _average_sites(result: Result | None, name: str) -> Estimate | None:
    """Average a quantity over the sites. The mean of the errors bounds the error of the mean."""
    if result is None:
        return None
    value = result.energy_per_site if name == "energy_per_site" else result.observables.get(name)
    return value and Estimate(np.mean(value.mean), np.mean(value.error))


def _draw_series(
    axes: Axes, x: list[float], y: list[Estimate | None], label: str, line_style: style.Style
) -> None:
    if x := [position for position, value in zip(x, y, strict=True) if value]:
        values = style.stack_estimates([value for value in y if value])
        style.draw_estimate(axes, x, values, label=style.escape_text(label), **line_style)


def _draw_limits(axes: Axes, results: Sequence[Result]) -> None:
    """Draw those limiting energies of the largest lattice that come near the range of the data."""
    fillings = {result.particles and result.particles / result.sites for result in results}
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    if len(fillings) > 1 or right <= 0:
        return
    couplings = np.linspace(max(left, 1e-3 * right), right, 300)
    largest = max(results, key=lambda result: result.sites)
    margin = 0.25 * (top - bottom)
    for name, energies in compute_limiting_energies(
        build_model(largest.settings), couplings
    ).items():
        if ((energies > bottom - margin) & (energies < top + margin)).any():
            line_style: style.Style = {"color": style.GREY, "linestyle": _LIMIT_LINE_STYLES[name]}
            axes.plot(couplings, energies, label=name, zorder=1, linewidth=0.8, **line_style)
            axes.set(xlim=(left, right), ylim=(bottom - margin, top + margin))
