"""One value per site, drawn as a line for a chain and as a map for any other lattice."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from numpy.typing import ArrayLike

from bhnqs.estimate import Estimate
from bhnqs.lattice import Lattice
from bhnqs.lattice.arrays import Floats, Integers
from bhnqs.plots import style

UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_TILED_LATTICES = ("square", "cubic", "triangular")  # the others are drawn as discs and bonds
_MAX_SITES_FOR_MAJORISATION = 400


def find_central_site(lattice: Lattice) -> int:
    """Return the last of the sites that are nearest to the centre, such as (5, 5) on 10x10."""
    if not lattice.dimension:
        return int(lattice.distances.sum(axis=1).argmin())
    return lattice.sites - 1 - int(compute_radii(lattice)[::-1].round(9).argmin())


def compute_radii(lattice: Lattice) -> Floats:
    return np.linalg.norm(lattice.positions - lattice.positions.mean(axis=0), axis=1)


def draw_sites(
    axes: Axes,
    lattice: Lattice,
    values: Estimate,
    label: str,
    signed: bool = False,
    colour_scale_values: ArrayLike | None = None,
) -> None:
    """Draw `values` [site], with NaN in grey. The colour scale spans `colour_scale_values`."""
    if lattice.dimension == 1:
        if signed:
            axes.axhline(0, color=style.GREY, linewidth=0.6)
        style.draw_estimate(axes, np.arange(lattice.sites), values, markersize=3)
        axes.set(xlabel="site $j$", ylabel=label)
        style.set_integer_ticks(axes.xaxis)
        return
    points = flatten_layers(lattice.positions) if lattice.dimension else _embed_graph(lattice)
    if lattice.name not in _TILED_LATTICES:
        segments = points[lattice.bonds]
        if lattice.dimension:  # omit the bonds that cross a periodic boundary
            segments = segments[np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1) < 1.01]
        axes.add_collection(LineCollection(list(segments), colors="0.7", linewidths=0.7, zorder=0))
    scale = style.build_colour_scale(
        values.mean if colour_scale_values is None else colour_scale_values, signed
    )
    draw_cells(axes, lattice.name, points, values.mean, label, scale)
    if lattice.dimension == 2:
        axes.set(xlabel="$x$", ylabel="$y$")
    else:
        axes.set_axis_off()
    if lattice.dimension == 3:
        for z in range(lattice.shape[2]):
            layer = points[lattice.cells[:, 2] == z]
            x, y = layer[:, 0].mean(), layer[:, 1].min() - 0.7
            axes.text(x, y, f"$z$ = {z}", ha="center", va="top", fontsize=7)
    elif not lattice.dimension and lattice.sites <= 40:
        for site, point in enumerate(points):
            box = {"boxstyle": "circle,pad=0.1", "color": "white", "alpha": 0.7}
            axes.text(point[0], point[1], str(site), ha="center", va="center", size=6, bbox=box)
    annotate_max_error(axes, values)


def annotate_max_error(axes: Axes, values: Estimate) -> None:
    if (error := np.max(values.error)) > 0:
        style.add_annotation(axes, f"errors ≤ {error:.2g}")


def draw_cells(
    axes: Axes, lattice_name: str, points: Floats, values: Floats, label: str, scale: style.Style
) -> None:
    """Draw the cell of the named lattice at each of `points`, coloured by `values`."""
    hexagon = _build_polygon(6, 3**-0.5)
    outlines = {"square": UNIT_SQUARE, "cubic": UNIT_SQUARE, "triangular": hexagon}
    outline = outlines.get(lattice_name, _build_polygon(24, 0.36))
    draw_polygons(axes, points[:, None] + outline, values, label, scale)
    if lattice_name not in _TILED_LATTICES:
        axes.collections[-1].set(edgecolor=style.GREY, linewidth=0.3)
    style.set_integer_ticks(axes.xaxis, axes.yaxis)


def draw_polygons(
    axes: Axes, vertices: Floats, values: Floats, label: str, scale: style.Style
) -> None:
    """Draw `vertices` [polygon, vertex, xy], coloured by `values`, and a colour bar."""
    tiles = PolyCollection(list(vertices), array=values, edgecolors="face", linewidths=0.2, **scale)
    tiles.set_cmap(tiles.get_cmap().with_extremes(bad="0.6"))
    axes.add_collection(tiles)
    axes.margins(0.01)
    axes.autoscale_view()
    # With "box", a map that is not square shrinks its axes, and the layout then clips the labels.
    width, height = np.ptp(vertices, axis=(0, 1))
    axes.set_aspect("equal", "box" if np.isclose(width, height) else "datalim")
    axes.figure.colorbar(tiles, cax=axes.inset_axes((1.04, 0, 0.05, 1)), label=label)


def flatten_layers(positions: Floats, single_row: bool = False) -> Floats:
    """Return 2D points. The layers of equal z of 3D `positions` are arranged in a grid."""
    if positions.shape[1] == 2:
        return positions
    layer = np.unique(positions[:, 2].round(6), return_inverse=True)[1]
    count = int(layer.max()) + 1
    columns = count if single_row else math.ceil(math.sqrt(count))
    return arrange_in_grid(positions[:, :2], layer, columns)


def arrange_in_grid(points: Floats, cell_index: Integers, columns: int) -> Floats:
    """Translate each point into cell `cell_index` [point] of a grid in row-major order."""
    extent = np.ptp(points, axis=0) + 1
    spacing = extent + np.maximum(1, extent * np.array([0.15, 0.35]))
    return points + np.c_[cell_index % columns, -(cell_index // columns)] * spacing


def _build_polygon(vertex_count: int, radius: float) -> Floats:
    angles = 2 * np.pi * (np.arange(vertex_count) + 0.5) / vertex_count
    return radius * np.c_[np.cos(angles), np.sin(angles)]


def _embed_graph(lattice: Lattice) -> Floats:
    """Fit 2D points to the graph distances: multidimensional scaling, then stress majorisation."""
    distances, sites = lattice.distances.astype(float), lattice.sites
    squares = distances**2 - (distances**2).mean(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(squares - squares.mean(axis=1)[:, None])
    points = eigenvectors[:, :2] * np.sqrt(abs(eigenvalues[:2]) / 2)
    points += 0.05 * np.random.default_rng(0).normal(size=points.shape)  # separates equal points
    for _ in range(100 if sites <= _MAX_SITES_FOR_MAJORISATION else 0):
        separations = points[:, None] - points
        ratios = distances / (np.linalg.norm(separations, axis=-1) + np.eye(sites))
        points = (ratios[..., None] * separations).mean(axis=1)
    return 1.3 * points
