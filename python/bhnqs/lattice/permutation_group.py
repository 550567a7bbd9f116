"""Orbits and elements of a group of site permutations, from its generators.

A permutation p moves site i to site p[i]; p[q] is q followed by p.
"""

from collections.abc import Sequence

import numpy as np

from bhnqs.lattice.arrays import Integers
from bhnqs.lattice.graphs import find_component_roots


def find_orbit_roots(site_count: int, generators: Sequence[Integers]) -> Integers:
    """Return the lowest site of each site's orbit."""
    sources = np.tile(np.arange(site_count), len(generators))
    return find_component_roots(site_count, sources, np.array(generators, int).ravel())


def label_pair_orbits(site_count: int, generators: Sequence[Integers]) -> Integers:
    """Return [i, j], the orbit of each ordered pair, numbered by first row-major appearance.

    Row i is first filled with a group element that maps i to the root r of its orbit, so (i, j) is
    equivalent to (r, table[i, j]). A second path to the same row gives a Schreier generator of the
    stabiliser of r. The stabiliser's orbits on the sites k are the orbits of the pairs (r, k).
    """
    table = np.empty((site_count, site_count), np.int32)
    is_filled = np.zeros(site_count, bool)
    orbit_count = 0
    for root in range(site_count):
        if is_filled[root]:
            continue
        labels: Integers = np.arange(site_count)  # the lowest site of each orbit of the stabiliser
        table[root], is_filled[root], orbit = labels, True, [root]
        for site in orbit:
            for generator in generators:
                image = generator[site]
                if not is_filled[image]:
                    table[image][generator], is_filled[image] = table[site], True
                    orbit.append(image)
                    continue
                edges = labels.take(table[site]), labels.take(table[image].take(generator))
                if not np.array_equal(*edges):
                    labels = find_component_roots(site_count, *edges)[labels]
        ranks = np.cumsum(labels == np.arange(site_count))
        orbit_indices = (orbit_count + ranks[labels] - 1).astype(np.int32)
        for site in orbit:
            table[site] = orbit_indices.take(table[site])
        orbit_count += int(ranks[-1])
    return table


def generate_group(site_count: int, generators: Sequence[Integers], max_order: int) -> Integers:
    """Return the group's elements, skipping each generator that would exceed `max_order`."""
    group: Integers = np.arange(site_count, dtype=np.int32)[None]
    used_generators: list[Integers] = []
    for generator in generators:
        if (extended := _extend_group(group, [*used_generators, generator], max_order)) is not None:
            group = extended
            used_generators.append(generator)
    return group


def _extend_group(group: Integers, generators: list[Integers], max_order: int) -> Integers | None:
    """Add cosets of `group` until closure (Dimino's algorithm). Return None above `max_order`."""
    cosets = [group]
    known_elements = {element.tobytes() for element in group}
    for coset in cosets:
        for generator in generators:
            if generator[coset[0]].tobytes() in known_elements:
                continue
            if len(known_elements) + len(group) > max_order:
                return None
            cosets.append(generator[coset])
            known_elements.update(element.tobytes() for element in cosets[-1])
    return np.concatenate(cosets)
