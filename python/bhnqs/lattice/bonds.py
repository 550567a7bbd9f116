"""The nearest-neighbour bonds of a finite lattice."""

import numpy as np

from bhnqs.errors import InputError
from bhnqs.lattice.arrays import Integers
from bhnqs.lattice.shapes import format_shape
from bhnqs.lattice.unit_cell import SIXTHS, UNIT_CELLS, UnitCell, list_cell_indices


def build_bonds(
    name: str, shape: tuple[int, ...], boundary: tuple[str, ...]
) -> tuple[Integers, Integers]:
    """Return the bonds [bond, 2], and their displacements in sixths of the primitive vectors.

    Raise InputError if a periodic axis is so short that it creates a duplicate bond or a self-loop.
    """
    cell = UNIT_CELLS[name]
    bonds, displacements = _list_bonds(cell, shape, boundary)
    pairs, counts = np.unique(np.sort(bonds), axis=0, return_counts=True)
    is_loop = pairs[:, 0] == pairs[:, 1]
    if not (is_invalid := is_loop | (counts > 1)).any():
        return bonds, displacements

    # With several sublattices, no bond joins a site to its own translate, so 2 cells suffice.
    min_length = 3 if len(cell.basis) == 1 else 2
    is_short = (np.array(shape) < min_length) & (np.array(boundary) == "periodic")
    first, second = pairs[is_invalid.argmax()]
    defect = f"site {first} to itself" if first == second else f"sites {first} and {second} twice"
    remedy = f"Use `shape='{format_shape(np.where(is_short, min_length, shape).tolist())}'`"
    open_boundary = tuple(np.where(is_short, "open", boundary).tolist())
    if len(_list_bonds(cell, shape, open_boundary)[0]) == np.count_nonzero(~is_loop):
        remedy += f", or `boundary='{','.join(open_boundary)}'`, which has each of these bonds once"
    raise InputError(
        f"The periodic {name} lattice with `shape='{format_shape(shape)}'` joins {defect}: a "
        f"periodic side needs at least {min_length} cells. {remedy}. To count a duplicate bond "
        "twice, list the bonds in `edges` and give that bond the factor 2."
    )


def find_sites(
    cell: UnitCell, shape: tuple[int, ...], boundary: tuple[str, ...], coordinates: Integers
) -> Integers:
    """Return the site indices at `coordinates` of the infinite lattice; -1 where there is none."""
    cells = coordinates // SIXTHS
    is_inside = ((cells >= 0) & (cells < shape)) | (np.array(boundary) == "periodic")
    index = np.ravel_multi_index(tuple(np.moveaxis(cells, -1, 0)), shape, mode="wrap")
    sublattice = cell.find_sublattice(coordinates)
    has_site = is_inside.all(axis=-1) & (sublattice >= 0)
    return np.where(has_site, index * len(cell.basis) + sublattice, -1)


def _list_bonds(
    cell: UnitCell, shape: tuple[int, ...], boundary: tuple[str, ...]
) -> tuple[Integers, Integers]:
    cells = list_cell_indices(shape)
    bonds, displacements = [], []
    for sublattice, origin in enumerate(cell.basis):
        sources = np.arange(len(cells)) * len(cell.basis) + sublattice
        for displacement in cell.list_bond_displacements(sublattice):
            targets = find_sites(cell, shape, boundary, SIXTHS * cells + origin + displacement)
            bonds.append(np.column_stack([sources, targets])[targets >= 0])
            displacements.append(np.tile(displacement, (len(bonds[-1]), 1)))
    return np.concatenate(bonds), np.concatenate(displacements)
