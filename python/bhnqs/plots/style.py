"""The style, layout and file output that all figures share. No function needs a display."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from bhnqs.estimate import Estimate
from bhnqs.runtime.files import open_atomic_file

type NamedFigures = Iterator[tuple[str, Figure]]  # the name is the stem of the figure's files
type Style = dict[str, Any]  # keyword arguments for Matplotlib

# Okabe and Ito's palette, which colour-blind readers can distinguish.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
MARKERS = "os^Dv<>PX"
GREY = "0.4"

_PANEL_SIZE_INCHES = (3.4, 2.7)  # the width is that of a journal's column
_MAX_LEGEND_ENTRIES = len(COLOURS) * len(MARKERS)  # the number of distinct series styles
_RC_PARAMS: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.titlesize": 10,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.formatter.use_mathtext": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    "xtick.direction": "in",
    "ytick.direction": "in",
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "errorbar.capsize": 1.5,
    "figure.constrained_layout.w_pad": 0.08,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # TrueType; journals reject Type 3 fonts
}


def use_style() -> AbstractContextManager[None]:
    """Override the user's matplotlibrc. Create and save every figure within this context."""
    return matplotlib.style.context(["default", _RC_PARAMS])


def create_panels(count: int, title: str, max_columns: int = 0) -> tuple[Figure, list[Axes]]:
    """Create a figure of `count` panels, lettered if there are several. `title` is plain text."""
    columns = min(max_columns or (2 if count == 4 else 3), count)
    rows = math.ceil(count / columns)
    width, height = _PANEL_SIZE_INCHES if count > 1 else (5.0, 3.5)
    figure = Figure(figsize=(width * columns, height * rows + 0.25), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for index, axes in enumerate(panels if 1 < count <= 26 else ()):
        axes.set_title(f"({chr(ord('a') + index)})", loc="left", fontweight="bold")
    if title:
        figure.suptitle(escape_text(title).replace(" = ", "\N{NBSP}=\N{NBSP}"), wrap=True)
    return figure, panels


def escape_text(text: object) -> str:
    """Stop Matplotlib from parsing "$" as a formula and from hiding a label that starts with _."""
    escaped = "".join(c if c.isprintable() else "?" for c in str(text)).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def get_series_style(index: int) -> Style:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def stack_estimates(estimates: Sequence[Estimate]) -> Estimate:
    return Estimate(*np.transpose([(estimate.mean, estimate.error) for estimate in estimates]))


def draw_estimate(axes: Axes, x: ArrayLike, values: Estimate, **style: Any) -> None:
    """Draw `values` against `x`, with error bars unless all errors are zero."""
    errors = values.error if np.any(values.error) else None
    axes.errorbar(x, values.mean, errors, elinewidth=0.8, **(get_series_style(0) | style))


def add_annotation(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="right", fontsize=7, color=GREY)


def set_integer_ticks(*axis_list: Axis, min_count: int = 2) -> None:
    for axis in axis_list:
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=min_count))


def select_y_scale(axes: Axes, values: ArrayLike) -> None:
    """Make the y axis logarithmic if the range of the positive `values` has two powers of ten."""
    positive = np.asarray(values)[np.asarray(values) > 0]
    if positive.size and np.ptp(np.floor(np.log10(positive))) >= 2:
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter("")
        axes.set_ylim(max(positive.min(), 1e-8 * positive.max()) / 1.5, 1.5 * positive.max())


def reserve_legend_space(axes: Axes, fraction: float, y_max: float | None = None) -> None:
    """Extend the y axis until `fraction` of it is above `y_max`, by default the data's maximum."""
    scale, (bottom, top) = axes.yaxis.get_transform(), axes.get_ylim()
    low, high = scale.transform([bottom, axes.dataLim.y1 if y_max is None else y_max])
    (required_top,) = scale.inverted().transform([low + (high - low) / (1 - fraction)])
    axes.set_ylim(bottom, max(top, required_top))


def build_colour_scale(values: ArrayLike, signed: bool = False) -> Style:
    """Return a `cmap` and a `norm` that cover `values`. A `signed` scale is white at zero."""
    finite = np.ma.masked_invalid(np.asarray(values, float)).compressed()
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    if signed:
        limit = max(-low, high) or 1.0
        return {"cmap": "RdBu_r", "norm": Normalize(-limit, limit)}
    margin = 0.05 * (abs(high) or 1.0) if np.isclose(low, high, rtol=1e-9, atol=1e-14) else 0.0
    return {"cmap": "viridis", "norm": Normalize(low - margin, high + margin)}


def save_figure(figure: Figure, stem: Path, formats: Sequence[str]) -> list[Path]:
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in formats]
    for path, suffix in zip(paths, formats, strict=True):
        with open_atomic_file(path) as file:
            figure.savefig(file, format=suffix)
        figure.set_layout_engine("none")  # reusing the layout halves the time of the next format
    return paths


def add_shared_legend(figure: Figure) -> None:
    """Add one legend with the distinct labels of all panels, and enlarge the figure to hold it."""
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if not 0 < len(handles) <= _MAX_LEGEND_ENTRIES:
        return
    width, height = figure.get_size_inches()
    columns = max(1, int(width / (0.6 + 0.062 * max(map(len, handles)))))
    figure.set_size_inches(width, height + 0.18 * math.ceil(len(handles) / columns))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)
