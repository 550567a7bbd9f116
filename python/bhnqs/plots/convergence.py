"""The history of an optimisation or a projection."""

import numpy as np
from matplotlib.axes import Axes

from bhnqs.estimate import Estimate
from bhnqs.plots import style
from bhnqs.runtime.history import Columns

_COLUMN_LABELS = {
    "variance_per_site": "Var($H$) per site",
    "acceptance": "acceptance",
    "walkers": "walkers",
}
_LEVEL_STYLES = (("black", "--"), (style.GREY, "-."), (style.COLOURS[2], ":"))


def plot_convergence(
    history: Columns, title: str, levels: dict[str, Estimate]
) -> style.NamedFigures:
    """Plot the stages in sequence. `levels` maps labels to energies per site, drawn as lines."""
    if not np.isfinite(history.get("energy_per_site", [])).any():
        return
    columns = [name for name in _COLUMN_LABELS if name in history]
    figure, panels = style.create_panels(2 + len(columns), title)
    energy, error = history["energy_per_site"], history["error"]
    steps = np.arange(1, len(energy) + 1)
    stages = list(dict.fromkeys(history["stage"].tolist()))
    for index, stage in enumerate(reversed(stages)):
        rows = history["stage"] == stage
        colour, marker = style.get_series_style(index)["color"], "." if rows.sum() < 20 else ""
        line_style: style.Style = {"color": colour, "linewidth": 0.8, "marker": marker}
        for axes in panels[:2]:
            axes.plot(steps[rows], energy[rows], label=style.escape_text(stage), **line_style)
            low, high = (energy - error)[rows], (energy + error)[rows]
            axes.fill_between(steps[rows], low, high, color=colour, alpha=0.25, linewidth=0)
        for axes, name in zip(panels[2:], columns, strict=True):
            axes.plot(steps[rows], history[name][rows], **line_style)
    for (name, level), (colour, dashes) in zip(levels.items(), _LEVEL_STYLES, strict=False):
        for axes in panels[:2]:
            axes.axhline(level.mean, color=colour, linestyle=dashes, linewidth=0.9, label=name)
    labels = ["energy per site"] * 2 + [_COLUMN_LABELS[name] for name in columns]
    for axes, label in zip(panels, labels, strict=True):
        axes.set(xlabel="review" if "walkers" in history else "step", ylabel=label)
        style.set_integer_ticks(axes.xaxis)
    if "variance_per_site" in columns:
        style.select_y_scale(panels[2], history["variance_per_site"])
    last_stage = np.flatnonzero(history["stage"] == stages[-1])
    tail = last_stage[len(last_stage) // 2 :]
    _zoom_to_tail(panels[1], steps[tail], Estimate(energy[tail], error[tail]), levels)
    style.add_shared_legend(figure)
    yield "convergence", figure


def _zoom_to_tail(
    axes: Axes, steps: np.ndarray, energy: Estimate, levels: dict[str, Estimate]
) -> None:
    axes.set_title("second half of the last stage")
    axes.set_xlim(steps[0] - 0.5, steps[-1] + 0.5)
    final = [levels[name].mean for name in ("result", "projection") if name in levels]
    values = np.r_[energy.mean - energy.error, energy.mean + energy.error, energy.mean, final]
    values = values[np.isfinite(values)]
    if values.size and (margin := 0.1 * np.ptp(values)) > 1e-12 * abs(values).max():
        axes.set_ylim(values.min() - margin, values.max() + margin)
