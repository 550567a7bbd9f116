"""Maps over t and μ."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from bhnqs.lattice.arrays import Floats
from bhnqs.plots import style
from bhnqs.plots.labels import format_lattice, format_settings
from bhnqs.plots.rungs import plot_rungs_along_mu
from bhnqs.results.diagram import PhaseDiagram
from bhnqs.settings.model import COUPLING_KEYS

_METHOD_NAMES = {"vmc": "VMC by sectors", "paper": "VMC with changing N", "exact": "exact"}
_MIN_LOG_VALUE = 1e-8  # the resolution of single precision

# By figure name, each panel's column of points.csv, label and colour scale.
_PANELS = {
    "lobes": [
        ("density", "density", "linear"),
        ("number_variance", "number variance", "linear"),
        ("von_neumann_entropy", "single-site entropy", "linear"),
    ],
    "errors": [
        ("comparison_energy_error", "summed − exact energy", "log"),
        ("comparison_overlap", "overlap with exact", "fraction"),
        ("infidelity", "1 − overlap", "log"),
    ],
    "analysis": [
        ("analysis_last_steps_variance", "variance over last steps", "log"),
        ("sampled_error", "|sampled − exact| energy", "log"),
        ("comparison_cleaned_count_overlap", "overlap, cleaned: count", "fraction"),
        ("comparison_cleaned_streak_overlap", "overlap, cleaned: streak", "fraction"),
        ("analysis_cleaned_count_number_variance", "number variance, cleaned", "linear"),
        ("analysis_cleaned_count_linear_entropy", "linear entropy, cleaned", "linear"),
    ],
}


def plot_phase_diagram(diagram: PhaseDiagram) -> style.NamedFigures:
    maps, title = diagram.maps(), _format_title(diagram)
    if "comparison_overlap" in maps:
        maps["infidelity"] = 1 - maps["comparison_overlap"]
        if "analysis_last_steps_energy" in maps:
            difference = maps["analysis_last_steps_energy"] - maps["comparison_exact_energy"]
            maps["sampled_error"] = abs(difference)
    if "density" not in maps and "particles" in maps:  # with `observables=False`
        maps["density"] = maps["particles"] / maps["sites"]
    for name, specifications in _PANELS.items():
        if available := [
            specification for specification in specifications if specification[0] in maps
        ]:
            figure, panels = style.create_panels(len(available), title, max_columns=3)
            for axes, (column, label, scale) in zip(panels, available, strict=True):
                draw_map(axes, diagram, maps[column], label, scale)
            yield name, figure
    yield from plot_rungs_along_mu(diagram.points, title)


def draw_map(
    axes: Axes, diagram: PhaseDiagram, values: Floats, label: str, scale: str | Normalize
) -> None:
    """Draw `values` [t, mu]. `scale` is a norm, "linear", "log", or "fraction" for 0 to 1."""
    t, mu = (np.array(diagram.swept[key], float) for key in ("t", "mu"))
    values = values[np.argsort(t)][:, np.argsort(mu)]
    t, mu = np.sort(t), np.sort(mu)
    axes.set_title(label, loc="right")
    if 1 in values.shape:  # with a single t or μ, the map is drawn as a line
        x, x_label = (mu, f"μ  (t = {t[0]:g})") if len(t) == 1 else (t, f"t  (μ = {mu[0]:g})")
        y = np.maximum(values, _MIN_LOG_VALUE) if scale == "log" else values
        axes.plot(x, y.ravel(), **style.get_series_style(0))
        axes.set(xlabel=x_label, yscale="log" if scale == "log" else "linear")
        return
    colours = style.build_colour_scale(values)
    if scale == "log":
        maximum = np.nanmax(values, initial=10 * _MIN_LOG_VALUE)
        minimum = np.nanmin(values, initial=maximum / 10)
        scale = LogNorm(max(minimum, _MIN_LOG_VALUE), maximum)
    if isinstance(scale, LogNorm):
        values, colours["cmap"] = np.maximum(values, _MIN_LOG_VALUE), "magma"
    if scale != "linear":
        colours["norm"] = Normalize(0, 1) if scale == "fraction" else scale
    mesh = axes.pcolormesh(t, mu, values.T, shading="nearest", rasterized=True, **colours)
    axes.set(xlabel="t", ylabel="μ", facecolor="0.85")
    axes.set_xlim(left=max(0.0, axes.get_xlim()[0]))
    # The colour bar has an arrow at each limit beyond which there is a value.
    low, high = mesh.get_clim()
    under, over = bool((values < low).any()), bool((values > high + 1e-9).any())
    axes.figure.colorbar(mesh, ax=axes, extend=("neither", "min", "max", "both")[under + 2 * over])


def _format_title(diagram: PhaseDiagram) -> str:
    settings = diagram.settings
    fixed_keys = [key for key in (*COUPLING_KEYS, "n_max") if key not in ("t", "mu")]
    model = format_settings({key: settings.get(key) or None for key in fixed_keys})
    return f"{_METHOD_NAMES[settings['method']]}: {format_lattice(settings)}, {model}"
