"""The classes of sites, pairs and hidden units that share a parameter."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bhnqs.lattice import Lattice
from bhnqs.lattice.windows import Windows
from bhnqs.model import BoseHubbard

type Indices = NDArray[np.integer]

_SIMD_WIDTH = 16  # the number of hidden units that the core processes at once
_MAX_PAIR_CLASS_COUNT = 400
_MIN_OCCUPIED_DENSITY = 0.1
_OPEN_PERIOD = 1e7  # in cells: a circle that is straight over the whole lattice


@dataclass(frozen=True)
class LayerConnectivity:
    """The index tables of a hidden layer; cpp/wavefunction/layout.hpp defines groups and rows."""

    group: Indices  # [entry]
    site: Indices  # [entry]
    row: Indices  # [entry]
    row_start: Indices  # [row]
    filter: Indices  # [unit of a group], -1 for padding
    table_filter: Indices  # [table index]
    table_tap: Indices  # [table index], -1 for no weight
    tap_count: int  # weights per filter and feature
    bias_class: Indices  # [group]


def compute_site_classes(model: BoseHubbard, symmetric: bool) -> Indices:
    return model.symmetry.site_orbit if symmetric else np.arange(model.sites)


def find_representative_sites(site_class: Indices) -> Indices:
    """[site class]: its first site."""
    return np.unique(site_class, return_index=True)[1]


def compute_pair_classes(model: BoseHubbard, symmetric: bool) -> Indices:
    """[i, j]: the class of the Jastrow potential ν_ij.

    The classes are the orbits of unordered pairs. If there are too many, as in a trap, pairs at the
    same distance share a class, because samples cannot determine ν between empty sites. The
    occupied sites and the bonds between them still have one class per orbit.
    """
    orbits = find_pair_orbits(model, symmetric)
    if not is_shared_by_distance(model, symmetric):
        return orbits
    density = model.mean_field.density
    is_occupied = density > _MIN_OCCUPIED_DENSITY * min(density.max(), 1)
    has_own_class = (model.lattice.distances <= 1) & np.outer(is_occupied, is_occupied)
    distance_labels = orbits.size + compute_distance_labels(model.lattice)
    return renumber_labels(np.where(has_own_class, orbits, distance_labels))


def is_shared_by_distance(model: BoseHubbard, symmetric: bool) -> bool:
    is_inhomogeneous = compute_site_classes(model, symmetric).any()
    return bool(
        is_inhomogeneous and find_pair_orbits(model, symmetric).max() >= _MAX_PAIR_CLASS_COUNT
    )


@functools.lru_cache(maxsize=1)  # O(sites²), and every stage of an optimisation calls it
def find_pair_orbits(model: BoseHubbard, symmetric: bool) -> Indices:
    """[i, j]: the orbit of each unordered pair, numbered from 0. Callers must not modify it."""
    sites = np.arange(model.sites)
    ordered = model.symmetry.pair_orbit if symmetric else sites[:, None] * model.sites + sites
    return renumber_labels(np.minimum(ordered, ordered.T))


def compute_distance_labels(lattice: Lattice) -> Indices:
    """[i, j]: the distance in twelfths of a bond length; on a graph, in bonds."""
    if not lattice.dimension:
        return lattice.distances
    return np.rint(12 * (lattice.compute_separations() ** 2).sum(-1) ** 0.5).astype(int)


def compute_chord_distances(lattice: Lattice) -> NDArray[np.float64]:
    """[i, j]: the distance after each periodic axis is bent into a circle; on a graph, in bonds.

    Oblique axes add a circle for their diagonal, so that short distances keep their values.
    """
    if not lattice.dimension:
        return lattice.distances.astype(float)
    periods = np.where(np.array(lattice.boundary) == "periodic", lattice.shape, _OPEN_PERIOD)
    turns = lattice.compute_separations() @ np.linalg.inv(lattice.vectors) / periods
    metric = np.outer(periods, periods) * (lattice.vectors @ lattice.vectors.T)
    cross_term = metric[0, 1] if lattice.dimension == 2 else 0.0
    cross_weight = min(abs(cross_term), metric.diagonal().min())
    squares = np.sin(np.pi * turns) ** 2 @ (metric.diagonal() - cross_weight)
    if cross_weight:
        squares += cross_weight * np.sin(np.pi * turns @ [1, np.sign(cross_term)]) ** 2
    return np.sqrt(squares) / np.pi


def compute_translation_taps(model: BoseHubbard, symmetric: bool) -> Indices:
    """[translation, site]: the tap (weight index) that connects a translated RBM filter to a site.

    In the first translation, a tap's index equals that of its site.
    """
    return model.symmetry.translations if symmetric else np.arange(model.sites)[None]


def choose_filter_anchors(
    model: BoseHubbard, symmetric: bool, filter_count: int
) -> tuple[Indices, Indices]:
    """For each filter of an RBM: its anchor, which is the site of its largest initial weights, and
    the number of earlier filters with the same anchor."""
    sites = np.unique(compute_translation_taps(model, symmetric).min(axis=0))
    repetition, index = np.divmod(np.arange(filter_count), len(sites))
    return sites[index * len(sites) // min(filter_count, len(sites))], repetition


def build_dense_connectivity(taps: Indices, period: int, filter_count: int) -> LayerConnectivity:
    """One group of units, ordered by translation and then by filter, connected to every site.

    A shift of a site along the first axis permutes its row of weights cyclically. The rows of a
    line of sites are therefore slices of one row stored twice, so the table fits in the cache.
    `taps` is from `compute_translation_taps`, and `period` is its period along the first axis.
    """
    translation_count, site_count = taps.shape
    axis_taps = taps[:: translation_count // period]  # the translations along the first axis
    first_sites, line = np.unique(axis_taps.min(axis=0), return_inverse=True)
    shift = -axis_taps.argmin(axis=0) % period  # from the line's first site
    unit_count = translation_count * filter_count
    width = pad_to_simd_width(unit_count)
    table_index = np.arange(pad_to_simd_width(width + unit_count - unit_count // period))
    translation, table_filter = np.divmod(table_index % unit_count, filter_count)
    site_row_start = line * len(table_index) + shift * (unit_count // period)
    row_start, row = np.unique(site_row_start, return_inverse=True)
    return LayerConnectivity(
        group=np.zeros(site_count, int),
        site=np.arange(site_count),
        row=row,
        row_start=row_start,
        filter=np.where(table_index < unit_count, table_filter, -1)[:width],
        table_filter=np.tile(table_filter, len(first_sites)),
        table_tap=taps[:, first_sites][translation].T.ravel(),
        tap_count=site_count,
        bias_class=np.zeros(1, int),
    )


def build_window_connectivity(
    windows: Windows, site_class: Indices, filter_count: int, stride: int, sign_count: int = 1
) -> LayerConnectivity:
    """One group per site, with a unit for each orientation of each filter.

    The units are ordered [sign][orientation][filter], with `stride` filters per orientation,
    including padding. Filter f belongs to the sign f mod `sign_count`.
    """
    row_count, orientation_count = windows.tap.shape
    sign, unit = np.indices((sign_count, pad_to_simd_width(stride * orientation_count)))
    orientation, unit_filter = np.divmod(unit.ravel(), stride)
    unit_filter = unit_filter * sign_count + sign.ravel()
    is_used = (orientation < orientation_count) & (unit_filter < filter_count)
    unit_filter = np.where(is_used, unit_filter, -1)
    unit_taps = windows.tap[:, orientation % orientation_count]
    return LayerConnectivity(
        group=windows.centre,
        site=windows.site,
        row=windows.row,
        row_start=np.arange(row_count) * unit.size,
        filter=unit_filter,
        table_filter=np.tile(unit_filter, row_count),
        table_tap=np.where(is_used, unit_taps, -1).ravel(),
        tap_count=len(windows.offsets),
        bias_class=site_class,
    )


def pad_to_simd_width(count: int) -> int:
    return -(-count // _SIMD_WIDTH) * _SIMD_WIDTH


def renumber_labels(labels: Indices) -> Indices:
    """Map `labels` to consecutive integers from 0, in the same order."""
    is_used = np.zeros(labels.max() + 1, bool)
    is_used[labels] = True
    return (np.cumsum(is_used, dtype=np.int32) - 1)[labels]
