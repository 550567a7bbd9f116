"""The space-group operations of a finite lattice that preserve a colouring of its sites."""

from collections.abc import Iterator

import numpy as np

from bhnqs.lattice.arrays import Integers
from bhnqs.lattice.lattice import Lattice
from bhnqs.lattice.permutation_group import find_orbit_roots
from bhnqs.lattice.unit_cell import SIXTHS


def find_space_group_generators(lattice: Lattice, colours: Integers) -> list[Integers]:
    """Return site permutations that generate the group, with the translations first."""
    axes = lattice.periodic_axes
    generators: list[Integers] = []
    roots = find_orbit_roots(lattice.sites, generators)
    first_sites = np.arange(lattice.sites).reshape(*lattice.shape, -1)[..., 0]
    for shift in _find_shifts(lattice, colours, colours):
        cell = np.zeros(lattice.dimension, int)
        cell[list(axes)] = shift
        if roots[first_sites[tuple(cell)]] != 0:  # the image of site 0 identifies a translation
            generators.append(lattice.build_translation(shift, axes))
            roots = find_orbit_roots(lattice.sites, generators)

    matrices: list[Integers] = []
    point_group = _generate_matrix_group(matrices, lattice.dimension)
    for matrix, permutation in _list_point_operations(lattice):
        if matrix.tobytes() in point_group:
            continue
        permuted = np.empty_like(colours)
        permuted[permutation] = colours
        if len(shifts := _find_shifts(lattice, permuted, colours)):
            generators.append(lattice.build_translation(shifts[0], axes)[permutation])
            matrices.append(matrix)
            point_group = _generate_matrix_group(matrices, lattice.dimension)
    return generators


def build_rigid_motions(lattice: Lattice) -> Integers:
    """Return [motion, site]: the cyclic shifts along all axes, then the point operations."""
    if not lattice.dimension:
        return np.empty((0, lattice.sites), np.int32)
    shifts = lattice.build_translations(tuple(range(lattice.dimension)))
    point_permutations = [permutation for _, permutation in _list_point_operations(lattice)]
    return np.vstack([shifts, *point_permutations], dtype=np.int32)


def _list_point_operations(lattice: Lattice) -> Iterator[tuple[Integers, Integers]]:
    """Yield the matrix and a site permutation of each point operation of the finite lattice."""
    is_periodic = np.array(lattice.boundary) == "periodic"
    periods = np.diag(lattice.shape)[is_periodic]
    for matrix, shift in lattice.unit_cell.point_operations:
        period_images = periods @ matrix
        if np.where(is_periodic, period_images % lattice.shape, period_images).any():
            continue
        image = lattice.coordinates @ matrix + shift
        permutation = lattice.find_site(image - SIXTHS * (image // SIXTHS).min(axis=0))
        if (permutation >= 0).all():
            yield matrix, permutation


def _find_shifts(lattice: Lattice, permuted: Integers, colours: Integers) -> Integers:
    """Return the shifts s along the periodic axes with colours[x + s] = permuted[x] at every x.

    `permuted` is a permutation of `colours`, so their cross-correlation at s is an integer that
    equals `colours @ colours` if s is such a shift, and is smaller otherwise.
    """
    axes = lattice.periodic_axes
    if not axes:
        return np.empty((int(np.array_equal(permuted, colours)), 0), int)
    source, target = (
        np.fft.fftn(values.reshape(*lattice.shape, -1), axes=axes) for values in (permuted, colours)
    )
    other_axes = tuple(axis for axis in range(source.ndim) if axis not in axes)
    correlation = np.fft.ifftn((source.conj() * target).sum(axis=other_axes)).real
    return np.argwhere(correlation > colours @ colours - 0.5)


def _generate_matrix_group(matrices: list[Integers], dimension: int) -> set[bytes]:
    """Return the bytes of each element of the group that `matrices` generate."""
    elements = [np.eye(dimension, dtype=np.int64)]
    known_elements = {elements[0].tobytes()}
    for element in elements:
        for product in (element @ matrix for matrix in matrices):
            if product.tobytes() not in known_elements:
                known_elements.add(product.tobytes())
                elements.append(product)
    return known_elements
