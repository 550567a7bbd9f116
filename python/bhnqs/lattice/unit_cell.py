"""The infinite lattices: their unit cells, bonds and point operations.

Coordinates are row vectors of integers that count sixths of the primitive vectors. Every site of
every lattice has such coordinates, so symmetries are tested in exact integer arithmetic.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bhnqs.lattice.arrays import Floats, Integers, freeze_array

SIXTHS = 6


@dataclass(frozen=True, eq=False)
class UnitCell:
    vectors: Floats  # row a is primitive vector a; bonds have length 1
    basis: Integers  # the coordinates of each sublattice

    def to_cartesian(self, coordinates: Integers) -> Floats:
        return coordinates @ self.vectors / SIXTHS

    def find_sublattice(self, coordinates: Integers) -> Integers:
        """Return the sublattice of the site at each point, or -1 where there is no site."""
        matches = (coordinates[..., None, :] % SIXTHS == self.basis).all(axis=-1)
        return np.where(matches.any(axis=-1), matches.argmax(axis=-1), -1)

    def list_displacements(self, sublattice: int, cell_radius: int) -> tuple[Integers, Floats]:
        """Return the displacements and distances to sites within `cell_radius`, nearest first."""
        dimension = len(self.vectors)
        cells = list_cell_indices((2 * cell_radius + 1,) * dimension)[::-1] - cell_radius
        coordinates = (SIXTHS * cells[:, None] + self.basis).reshape(-1, dimension)
        displacements = coordinates - self.basis[sublattice]
        distances = np.linalg.norm(self.to_cartesian(displacements), axis=1).round(9)
        order = np.argsort(distances, kind="stable")
        return displacements[order], distances[order]

    def list_bond_displacements(self, sublattice: int) -> Integers:
        """Return the nearest-neighbour displacements that are lexicographically positive."""
        displacements, distances = self.list_displacements(sublattice, 1)
        is_positive = [tuple(vector) > tuple(-vector) for vector in displacements]
        return displacements[(distances == 1) & is_positive]

    @cached_property
    def point_operations(self) -> list[tuple[Integers, Integers]]:
        """The pairs (M, s) for which x -> x M + s preserves the lattice; identity first."""
        dimension = len(self.vectors)
        metric = self.vectors @ self.vectors.T
        matrices = (list_cell_indices((3,) * dimension**2) - 1).reshape(-1, dimension, dimension)
        deviation = matrices @ metric @ matrices.transpose(0, 2, 1) - metric
        isometries = matrices[np.abs(deviation).max(axis=(1, 2)) < 1e-9]
        return [
            (matrix, shift)
            for matrix in sorted(isometries, key=lambda matrix: -np.trace(matrix))
            for shift in self.basis
            if (self.find_sublattice(self.basis @ matrix + shift) >= 0).all()
        ]


def list_cell_indices(shape: tuple[int, ...]) -> Integers:
    """Return all index tuples of an array of `shape`, in row-major order."""
    return np.indices(shape).reshape(len(shape), int(np.prod(shape))).T


def _build_cell(vectors: object, basis: object) -> UnitCell:
    return UnitCell(freeze_array(vectors, np.float64), freeze_array(basis, np.int64))


_SQRT_3 = np.sqrt(3)
UNIT_CELLS = {
    "chain": _build_cell(np.eye(1), [[0]]),
    "square": _build_cell(np.eye(2), [[0, 0]]),
    "cubic": _build_cell(np.eye(3), [[0, 0, 0]]),
    "triangular": _build_cell([[1, 0], [-0.5, _SQRT_3 / 2]], [[0, 0]]),
    "honeycomb": _build_cell([[_SQRT_3, 0], [_SQRT_3 / 2, 1.5]], [[0, 0], [2, 2]]),
    "kagome": _build_cell([[2, 0], [1, _SQRT_3]], [[0, 0], [3, 0], [0, 3]]),
}
HYPERCUBIC = ("chain", "square", "cubic")  # by dimension
