"""Observables against momentum: a line in 1D, a map of one zone in 2D, and q_z = 0 in 3D."""

import numpy as np
from matplotlib.axes import Axes

from bhnqs.estimate import Estimate
from bhnqs.lattice.arrays import Floats, Integers
from bhnqs.lattice.unit_cell import list_cell_indices
from bhnqs.plots import style
from bhnqs.plots.lattice_map import UNIT_SQUARE, annotate_max_error, draw_polygons
from bhnqs.plots.subject import PlotSubject
from bhnqs.results.result import Result

_LABELS = {
    "momentum_distribution": "momentum distribution $n(q)$",
    "structure_factor": "structure factor $S(q)$",
    "jastrow_potential_momentum": r"Jastrow potential $\nu(q)$",
}
# The Wigner-Seitz cell of two equally long basis vectors at 60°, in that basis.
_HEXAGON = np.array([[1, 1], [-1, 2], [-2, 1], [-1, -1], [1, -2], [2, -1]]) / 3


def plot_momentum(subject: PlotSubject) -> style.NamedFigures:
    if names := subject.select_measured(_LABELS):
        figure, panels = style.create_panels(len(names), subject.title)
        for axes, name in zip(panels, names, strict=True):
            draw_panel = _draw_line if subject.model.lattice.dimension == 1 else _draw_zone
            draw_panel(axes, subject, name)
        yield "momentum", figure


def _get_values(subject: PlotSubject, result: Result, name: str) -> Estimate:
    """At fixed N, the Jastrow potential at q = 0 only normalises ψ, so it is replaced by NaN."""
    values = result.observables[name]
    if name != "jastrow_potential_momentum" or subject.model.is_grand_canonical:
        return values
    mean = values.mean.copy()
    mean.flat[0] = np.nan
    return Estimate(mean, values.error)


def _draw_line(axes: Axes, subject: PlotSubject, name: str) -> None:
    q = 2 * np.fft.fftfreq(subject.model.sites)
    order = np.argsort(q)
    series = subject.list_series(name)
    for series_item in series:
        values = _get_values(subject, series_item.result, name)[order]
        label = series_item.format_label(name)
        style.draw_estimate(axes, q[order], values, markersize=3, label=label, **series_item.style)
    axes.set(xlabel=r"$q / \pi$", ylabel=_LABELS[name])
    if len(series) > 1:
        style.reserve_legend_space(axes, 0.05 + 0.07 * len(series))
        axes.legend(fontsize=7, loc="upper left")


def _draw_zone(axes: Axes, subject: PlotSubject, name: str) -> None:
    lattice, values = subject.model.lattice, _get_values(subject, subject.result, name)
    if lattice.dimension == 3:
        values = values[..., 0]
    shape = np.array(values.mean.shape)
    reciprocal = 2 * np.linalg.inv(lattice.vectors).T[:2, :2]  # in units of π
    meshes = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
    fractions, index = np.stack(meshes, axis=-1).reshape(-1, 2), np.arange(shape.prod())
    if not lattice.sublattice.any():  # only with one site per cell are the values periodic in q
        fractions, index = _fold_into_first_zone(fractions, reciprocal)
    skew = np.sign((reciprocal[0] @ reciprocal[1]).round(9))
    cell = _HEXAGON * [1, skew] if skew and shape[0] == shape[1] else UNIT_SQUARE
    vertices = (fractions[:, None] + cell / shape) @ reciprocal
    scale = style.build_colour_scale(values.mean)
    if name == "momentum_distribution" and 0 < 20 * values.mean.min() < values.mean.max():
        scale["norm"] = "log"  # a linear scale would show only the condensate's peak
    label = _LABELS[name] + (" at $q_z = 0$" if lattice.dimension == 3 else "")
    draw_polygons(axes, vertices, values.mean.ravel()[index], label, scale)
    axes.set(xlabel=r"$q_x / \pi$", ylabel=r"$q_y / \pi$")
    annotate_max_error(axes, values)


def _fold_into_first_zone(fractions: Floats, reciprocal: Floats) -> tuple[Floats, Integers]:
    """Return all shortest periodic images of the wave vectors, and their rows in `fractions`."""
    images = fractions[:, None] + list_cell_indices((3, 3)) - 1
    lengths = np.linalg.norm(images @ reciprocal, axis=-1)
    index, image = np.nonzero(lengths < lengths.min(axis=1, keepdims=True) + 1e-9)
    return images[index, image], index
