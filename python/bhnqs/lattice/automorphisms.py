"""Automorphisms of a graph with coloured sites and bonds, by individualisation and refinement.

A site's colour is a hash of the graph structure around it, and does not depend on its index. If
all colours are distinct, matching the equal colours of two colourings gives a site permutation,
which is then tested for being an automorphism.
"""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from bhnqs.lattice.arrays import Integers
from bhnqs.lattice.permutation_group import find_orbit_roots

type Hashes = NDArray[np.uint64]

# The limit counts operations instead of seconds, so that the result is reproducible.
_MAX_OPERATION_COUNT = 60_000_000
_MAX_DEPTH = 64


class _SearchLimitError(Exception):
    """The search has exceeded `_MAX_OPERATION_COUNT` or `_MAX_DEPTH`."""


def find_automorphism_generators(
    bonds: Integers, bond_colours: Integers, site_colours: Integers
) -> list[Integers]:
    """Return generators of the automorphism group, or of a subgroup at a search limit."""
    search = _AutomorphismSearch(bonds, bond_colours, site_colours)
    with suppress(_SearchLimitError):
        search.find_generators()
    return search.generators


def _hash_values(values: Hashes) -> Hashes:
    """Return a bijective hash: multiplications by odd constants, alternating with xorshifts."""
    values = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return values ^ (values >> np.uint64(29))


class _AutomorphismSearch:
    def __init__(self, bonds: Integers, bond_colours: Integers, site_colours: Integers) -> None:
        self.bonds, self.bond_colours, self.site_colours = bonds, bond_colours, site_colours
        self.site_count = len(site_colours)
        self.sources, self.targets = np.concatenate([bonds, bonds[:, ::-1]]).T
        self.bond_hashes = _hash_values(_hash_values(np.tile(bond_colours, 2).astype(np.uint64)))
        self.remaining_operations = _MAX_OPERATION_COUNT
        self.generators: list[Integers] = []
        # The first path of the search tree: path[k + 1] is path[k] with base[k] individualised.
        self.path: list[Hashes] = []
        self.base: list[int] = []

    def find_generators(self) -> None:
        self.path.append(self.refine_colours(self.site_colours.astype(np.uint64)))
        while True:
            _, first_sites, counts = np.unique(self.path[-1], return_index=True, return_counts=True)
            if counts.max() == 1:
                break
            if len(self.base) == _MAX_DEPTH:
                raise _SearchLimitError
            self.base.append(int(first_sites[counts.argmax()]))
            self.path.append(self.individualise_site(self.path[-1], self.base[-1]))
        for level, site in reversed(list(enumerate(self.base))):
            colours = self.path[level]
            roots = find_orbit_roots(self.site_count, self.generators)
            for image in np.flatnonzero(colours == colours[site]).tolist():
                if roots[image] == roots[site]:
                    continue
                if (automorphism := self.find_automorphism(colours, image, level + 1)) is not None:
                    self.generators.append(automorphism)
                    roots = find_orbit_roots(self.site_count, self.generators)

    def refine_colours(self, colours: Hashes) -> Hashes:
        """Hash each site's colour with its neighbours' until the colour count stops increasing."""
        colour_count = 0
        while colour_count < (colour_count := int(np.count_nonzero(np.diff(np.sort(colours)))) + 1):
            self.remaining_operations -= 2000 + self.site_count + len(self.sources)
            if self.remaining_operations < 0:
                raise _SearchLimitError
            neighbour_hashes = _hash_values(colours[self.targets] ^ self.bond_hashes)
            colours = _hash_values(colours)
            np.add.at(colours, self.sources, neighbour_hashes)
        return colours

    def individualise_site(self, colours: Hashes, site: int) -> Hashes:
        new_colours = colours.copy()
        new_colours[site] = ~new_colours[site]
        return self.refine_colours(new_colours)

    def find_automorphism(self, colours: Hashes, site: int, level: int) -> Integers | None:
        """Individualise `site`; return an automorphism from path[level] to the result, or None."""
        colours = self.individualise_site(colours, site)
        path_colours = self.path[level]
        if not np.array_equal(np.sort(colours), np.sort(path_colours)):
            return None
        if level == len(self.base):
            permutation = np.empty(self.site_count, np.int32)
            permutation[np.argsort(path_colours)] = np.argsort(colours)
            return permutation if self.is_automorphism(permutation) else None
        for image in np.flatnonzero(colours == path_colours[self.base[level]]).tolist():
            if (automorphism := self.find_automorphism(colours, image, level + 1)) is not None:
                return automorphism
        return None

    def is_automorphism(self, permutation: Integers) -> bool:
        def encode_bonds(bonds: Integers) -> Integers:
            keys = (self.bond_colours * self.site_count + bonds.min(axis=1)) * self.site_count
            return np.sort(keys + bonds.max(axis=1))

        preserves_sites = np.array_equal(self.site_colours[permutation], self.site_colours)
        permuted_keys = encode_bonds(permutation[self.bonds])
        return preserves_sites and np.array_equal(permuted_keys, encode_bonds(self.bonds))
