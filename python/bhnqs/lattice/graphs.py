"""Graphs given as lists of bonds: validation, connected components and shortest paths."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csgraph, csr_array

from bhnqs.errors import InputError
from bhnqs.lattice.arrays import Floats, Integers
from bhnqs.lattice.limits import MAX_COUPLING, MAX_SITE_COUNT


def find_component_roots(vertex_count: int, first: Integers, second: Integers) -> Integers:
    """Return the lowest vertex of each vertex's component, given the edges first[k] - second[k]."""
    # Every solver calls this function. Importing SciPy's `connected_components` instead would add
    # 10 to 20% to the CPU time of a small exact diagonalisation.
    roots = np.arange(vertex_count)
    while not np.array_equal(left := roots[first], right := roots[second]):
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(roots, compressed_roots := roots[roots]):
            roots = compressed_roots
    return roots


def is_balanced_bipartite(
    site_count: int, bonds: Integers, is_marked: NDArray[np.bool_] | bool = True
) -> bool:
    """Return whether every cycle of a connected graph has an even number of marked bonds.

    With all bonds marked, this tests whether the graph is bipartite. The condition holds if and
    only if the double cover, in which marked bonds join the two copies, is disconnected.
    """
    first, second = bonds.T
    offset = site_count * np.asarray(is_marked)
    edges = np.r_[first, first + site_count], np.r_[second + offset, second + site_count - offset]
    return bool(find_component_roots(2 * site_count, *edges).any())


def compute_distances(site_count: int, bonds: Integers) -> Floats:
    """Return [i, j], the number of bonds on the shortest path between two sites."""
    adjacency = csr_array((np.ones(len(bonds)), tuple(bonds.T)), shape=(site_count,) * 2)
    return csgraph.shortest_path(adjacency, directed=False, unweighted=True)


def check_graph(
    bonds: Floats, hopping: Floats, get_location: Callable[[int], str], first_site: int = 0
) -> None:
    """Raise InputError unless `bonds` is a connected simple graph with `hopping` >= 0.

    Messages identify bond k by `get_location(k)`. Sites are numbered from `first_site`.
    """
    last_site = first_site + MAX_SITE_COUNT - 1
    index_by_bond: dict[tuple[float, float], int] = {}
    for index, ((i, j), factor) in enumerate(zip(bonds.tolist(), hopping.tolist(), strict=True)):
        defect = None
        if not all(first_site <= site <= last_site and site == int(site) for site in (i, j)):
            defect = f"sites must be integers from {first_site} to {last_site}, not {i:g} and {j:g}"
        elif i == j:
            defect = f"site {i:g} is bonded to itself; give on-site energies with `potential`"
        elif (first_index := index_by_bond.setdefault((min(i, j), max(i, j)), index)) != index:
            defect = (
                f"the bond {i:g} {j:g} is repeated from {get_location(first_index)}; "
                "list each bond once, in either direction"
            )
        elif not abs(factor) <= MAX_COUPLING:
            defect = f"the factor on t must be finite and at most {MAX_COUPLING:g}, not {factor:g}"
        if defect:
            raise InputError(f"{get_location(index)}: {defect}.")

    pairs = bonds.astype(int) - first_site
    site_count = int(pairs.max()) + 1
    if len(isolated := np.setdiff1d(np.arange(site_count), pairs)):
        starts_at_one = isolated[0] == 0 and pairs.min() == 1
        remedy = "from 0, not from 1" if starts_at_one else f"from {first_site} without gaps"
        raise InputError(
            f"Site {isolated[0] + first_site} is unconnected: `edges` has no bond for it. "
            f"Number sites {remedy}."
        )
    if len(unreachable := np.flatnonzero(find_component_roots(site_count, *pairs[hopping != 0].T))):
        raise InputError(
            f"Site {unreachable[0] + first_site} is unconnected: no boson can hop there from site "
            f"{first_site}. Add a bond with a positive factor to `edges`, or solve each component "
            "separately."
        )
    if len(negative := np.flatnonzero(hopping < 0)):
        index = int(negative[0])
        reason = explain_negative_hopping(site_count, pairs, hopping)
        raise InputError(
            f"{get_location(index)}: the factor {hopping[index]:g} is negative. {reason}"
        )


def explain_negative_hopping(site_count: int, bonds: Integers, amplitudes: Floats) -> str:
    """Return the reason for rejecting negative hopping, and whether b_i -> -b_i can remove it."""
    reason = "The ground state then changes sign, but the wavefunction must be positive. "
    if is_balanced_bipartite(site_count, bonds[amplitudes != 0], amplitudes[amplitudes != 0] < 0):
        return reason + (
            "A gauge transformation removes these signs, as for t < 0 on any bipartite lattice: "
            "|t| has the same energy, so remove the minus sign."
        )
    return reason + "These signs are frustrated, so only non-negative hopping is supported."
