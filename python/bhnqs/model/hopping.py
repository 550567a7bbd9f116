"""The hopping terms of a model, between nearest and between second neighbours."""

import itertools

import numpy as np

from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.lattice.graphs import explain_negative_hopping
from bhnqs.operators import PairTerms


def build_hopping(lattice: Lattice, t: float, t2: float) -> PairTerms:
    """The coefficients of b†_i b_j + h.c.: -t on the lattice's bonds, even if t = 0, and -t2."""
    if t < 0:
        reason = explain_negative_hopping(lattice.sites, lattice.bonds, t * lattice.hopping)
        raise InputError(f"`t={t:g}` is negative. {reason}")
    hopping = PairTerms(lattice.bonds, -t * lattice.hopping, lattice.displacements)
    if not t2:
        return hopping
    if t2 < 0:
        raise InputError(
            f"`t2={t2:g}` is negative, which frustrates the hopping. The ground state then has "
            "signs, which is not supported; give a value of at least 0."
        )
    if not lattice.dimension:
        raise InputError(
            f"`t2={t2:g}` needs positions, which a graph lacks; list the further bonds and their "
            "factors in `edges`."
        )
    if not (neighbours := _find_second_neighbours(lattice)):
        raise InputError(
            f"`t2={t2:g}` has no effect, because {lattice} has no second neighbours; "
            "use a larger `shape`."
        )
    if _has_repeated_pairs(lattice, neighbours):
        raise InputError(
            f"With `t2={t2:g}`, two hopping terms of {lattice} join the same sites. Use at least "
            f"{_find_min_periodic_length(lattice)} cells along each periodic axis, or list the "
            "bonds and their factors in `edges`."
        )
    return hopping + -t2 * neighbours


def _find_second_neighbours(lattice: Lattice) -> PairTerms:
    """The pairs at the second smallest distance of the infinite lattice, with coefficients 1."""
    cell, terms = lattice.unit_cell, PairTerms()
    for sublattice in range(len(cell.basis)):
        steps, lengths = cell.list_displacements(sublattice, 2)
        sources = np.flatnonzero(lattice.sublattice == sublattice)
        for step in steps[lengths == np.unique(lengths)[2]]:
            if tuple(step) > tuple(-step):  # one of each two opposite steps
                targets = lattice.find_site(lattice.coordinates[sources] + step)
                pairs = np.column_stack([sources, targets])[targets >= 0].astype(np.int32)
                displacements = np.tile(cell.to_cartesian(step), (len(pairs), 1))
                terms += PairTerms(pairs, np.ones(len(pairs)), displacements)
    return terms


def _has_repeated_pairs(lattice: Lattice, neighbours: PairTerms) -> bool:
    """Whether a pair occurs twice among the bonds and `neighbours`, or joins a site to itself."""
    pairs = np.sort(np.concatenate([lattice.bonds, neighbours.pairs]))
    return bool(len(np.unique(pairs, axis=0)) < len(pairs) or (pairs[:, 0] == pairs[:, 1]).any())


def _find_min_periodic_length(lattice: Lattice) -> int:
    """The smallest side, from 3 on, of a periodic lattice of this kind without repeated pairs."""
    for length in itertools.count(3):
        periodic = Lattice.from_shape([length] * lattice.dimension, lattice.name)
        if not _has_repeated_pairs(periodic, _find_second_neighbours(periodic)):
            break
    return length
