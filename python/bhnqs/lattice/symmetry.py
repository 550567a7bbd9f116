"""The site permutations that leave a model unchanged."""

from functools import cached_property, lru_cache

import numpy as np

from bhnqs.lattice.arrays import Floats, Integers, freeze_array
from bhnqs.lattice.automorphisms import find_automorphism_generators
from bhnqs.lattice.lattice import Lattice
from bhnqs.lattice.permutation_group import find_orbit_roots, generate_group, label_pair_orbits
from bhnqs.lattice.space_group import find_space_group_generators


class Symmetry:
    """The subgroup of a lattice's space group or graph automorphisms that preserves `colours`.

    A permutation p moves site i to site p[i]. Orbits are numbered from 0 in order of appearance.
    """

    def __init__(self, lattice: Lattice, colours: Integers) -> None:
        self._lattice = lattice
        if lattice.dimension:
            generators = find_space_group_generators(lattice, colours)
        else:
            bond_colours = label_distinct_values(lattice.hopping)
            generators = find_automorphism_generators(lattice.bonds, bond_colours, colours)
        self.generators = tuple(freeze_array(generator, np.int32) for generator in generators)
        roots = find_orbit_roots(lattice.sites, self.generators)
        self.site_orbit = freeze_array(np.unique(roots, return_inverse=True)[1], np.int32)
        self.site_orbit_count = int(self.site_orbit.max()) + 1
        self.translation_axes = tuple(
            axis
            for axis in lattice.periodic_axes
            if np.array_equal(colours[lattice.build_translation([1], (axis,))], colours)
        )
        self.translation_shape = tuple(lattice.shape[axis] for axis in self.translation_axes)

    @cached_property
    def translations(self) -> Integers:
        """[shift, site], row-major over `translation_shape`; only the identity if that is empty."""
        return freeze_array(self._lattice.build_translations(self.translation_axes), np.int32)

    @cached_property
    def pair_orbit(self) -> Integers:
        """[i, j], the orbit of each ordered pair of sites, the diagonal included."""
        return freeze_array(label_pair_orbits(self._lattice.sites, self.generators), np.int32)

    @cached_property
    def pair_orbit_count(self) -> int:
        return int(self.pair_orbit.max()) + 1

    def list_permutations(self, max_order: int) -> Integers:
        """Return [element, site], identity first; a subgroup if the order exceeds `max_order`."""
        return generate_group(self._lattice.sites, self.generators, max_order)


def label_distinct_values(values: Floats) -> Integers:
    """Return ascending labels from 0; `values` that differ only by rounding share a label."""
    order = np.argsort(values)
    sorted_values = values[order]
    # The median sets the tolerance near 0. Unlike the maximum, it is not inflated by an outlier.
    tolerance = 1e-13 * (np.abs(sorted_values[1:]) + np.median(np.abs(values)))
    labels = np.zeros(len(values), np.int64)
    labels[order[1:]] = np.cumsum(np.diff(sorted_values) > tolerance)
    return labels


def find_symmetry(lattice: Lattice, energies: Floats) -> Symmetry:
    """Return the symmetry of the site `energies`, cached for models that differ in U, t or N."""
    return _build_cached_symmetry(lattice, label_distinct_values(energies).tobytes())


@lru_cache(maxsize=4)
def _build_cached_symmetry(lattice: Lattice, colours: bytes) -> Symmetry:
    return Symmetry(lattice, np.frombuffer(colours, np.int64))
