"""The geometry of the `conv` ansatz: the input sites of each window, and their weight indices."""

from dataclasses import dataclass

import numpy as np

from bhnqs.errors import InputError
from bhnqs.lattice.arrays import Floats, Integers, freeze_array
from bhnqs.lattice.lattice import Lattice
from bhnqs.lattice.limits import MAX_SITE_COUNT, check_integer
from bhnqs.lattice.unit_cell import HYPERCUBIC, SIXTHS


@dataclass(frozen=True, eq=False)
class Windows:
    """Entry e connects the window at centre[e] to site[e], with the weights of tap[row[e]].

    A tap is one weight of a filter. Entries are sorted by centre. For any f and weights, the sum
    Σ_centres Σ_orientations f(Σ_e weight[tap[row[e], orientation]] n[site[e]]) is invariant under
    the lattice's symmetry.
    """

    centre: Integers
    site: Integers
    row: Integers  # indexes (sublattice of the centre, displacement); on a graph, the distance
    tap: Integers  # [row, orientation], the index of the weight; -1 for none
    offsets: Floats  # [tap, axis], the Cartesian displacement; on a graph, [tap, 1], the distance


def build_windows(lattice: Lattice, window: int, is_round: bool = False) -> Windows:
    """Return a window of odd width `window` around every site.

    On a square or cubic lattice it is a square or cube, or with `is_round` the inscribed ball.
    """
    window = check_integer(window, "window", 1, 2 * MAX_SITE_COUNT + 1)
    if window % 2 == 0:
        raise InputError(f"`window` must be odd to have a centre; use {window + 1}, not {window}.")
    if not lattice.dimension:
        centre, site = np.nonzero(lattice.distances <= window // 2)
        row = lattice.distances[centre, site]
        distances = np.arange(row.max() + 1)[:, None]
        return _compact_windows(centre, site, row, distances, distances.astype(float))

    window = min(window, 4 * max(lattice.shape) + 1)  # a wider window adds no sites
    tables, offsets = _build_taps(lattice, _list_filter_displacements(lattice, window, is_round))
    entries, first_row = [], 0
    for sublattice, (displacements, _) in enumerate(tables):
        centres = np.flatnonzero(lattice.sublattice == sublattice)
        input_sites = lattice.find_site(lattice.coordinates[centres, None] + displacements)
        index, row = np.nonzero(input_sites >= 0)
        entries.append(np.array([centres[index], input_sites[index, row], first_row + row]))
        first_row += len(displacements)
    centre, site, row = np.concatenate(entries, axis=1)
    orientation_count = max(taps.shape[1] for _, taps in tables)
    padded_taps = [
        np.pad(taps, [(0, 0), (0, orientation_count - taps.shape[1])], constant_values=-1)
        for _, taps in tables
    ]
    tap = np.concatenate(padded_taps)
    return _compact_windows(centre, site, row, tap, offsets)


def _list_filter_displacements(lattice: Lattice, window: int, is_round: bool) -> Integers:
    """Return the window of sublattice 0 on the infinite lattice, nearest sites first."""
    if lattice.name in HYPERCUBIC:
        displacements, distances = lattice.unit_cell.list_displacements(0, window // 2)
        return displacements[distances <= window / 2] if is_round else displacements
    # Select the complete neighbour shells that have at most window² + 1 sites in total.
    displacements, distances = lattice.unit_cell.list_displacements(0, window)
    return displacements[distances < distances[window**2 + 1]]


def _find_aliases(lattice: Lattice, displacements: Integers) -> Integers:
    """Return for each displacement the lowest index of one that is equal modulo the periods."""
    is_periodic = np.array(lattice.boundary) == "periodic"
    periods = SIXTHS * np.array(lattice.shape)
    wrapped = np.where(is_periodic, displacements % periods, displacements)
    _, first_indices, inverse = np.unique(wrapped, axis=0, return_index=True, return_inverse=True)
    return first_indices[inverse.ravel()]


def _build_taps(
    lattice: Lattice, filter_displacements: Integers
) -> tuple[list[tuple[Integers, Integers]], Floats]:
    """Return each sublattice's displacements and taps [row, orientation], and the taps' offsets.

    An orientation is a point operation that maps the filter of sublattice 0 onto a centre. A short
    periodic axis aliases some displacements, and only orientations with the same alias pattern can
    share taps. A sublattice that has none of the earlier sublattices' patterns gets new taps.
    """
    cell = lattice.unit_cell
    first_taps: dict[bytes, int] = {}  # by alias pattern
    offsets: list[Integers] = []
    tables: list[tuple[Integers, Integers]] = []
    for sublattice in range(len(cell.basis)):
        images = [
            filter_displacements @ matrix
            for matrix, shift in cell.point_operations
            if cell.find_sublattice(shift) == sublattice
        ]
        patterns = np.array([_find_aliases(lattice, image) for image in images])
        pattern = next((row for row in patterns if row.tobytes() in first_taps), patterns[0])
        distinct_indices = np.unique(pattern)
        if pattern.tobytes() not in first_taps:
            first_taps[pattern.tobytes()] = len(offsets)
            offsets.extend(filter_displacements[distinct_indices])
        oriented = np.array(images)[(patterns == pattern).all(axis=1)][:, distinct_indices]
        # The first orientation defines the rows; tap k of orientation g is in row rows[g, k].
        rows = _find_aliases(lattice, np.concatenate(oriented)).reshape(len(oriented), -1)
        tables.append((oriented[0], first_taps[pattern.tobytes()] + np.argsort(rows, axis=1).T))
    return tables, cell.to_cartesian(np.array(offsets))


def _compact_windows(
    centre: Integers, site: Integers, row: Integers, tap: Integers, offsets: Floats
) -> Windows:
    """Remove the rows and taps that are beyond an open boundary for every centre."""
    used_rows, row = np.unique(row, return_inverse=True)
    tap = tap[used_rows]
    used_taps = np.unique(tap[tap >= 0])
    order = np.argsort(centre, kind="stable")
    return Windows(
        freeze_array(centre[order], np.int32),
        freeze_array(site[order], np.int32),
        freeze_array(row[order], np.int32),
        freeze_array(np.where(tap >= 0, np.searchsorted(used_taps, tap), -1), np.int32),
        freeze_array(offsets[used_taps], np.float64),
    )
