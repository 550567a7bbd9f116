"""A finite lattice or graph: its sites, bonds and geometry."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bhnqs.errors import InputError
from bhnqs.lattice import graphs
from bhnqs.lattice.arrays import Floats, Integers, freeze_array
from bhnqs.lattice.bonds import build_bonds, find_sites
from bhnqs.lattice.graph_objects import convert_graph_object
from bhnqs.lattice.readers.edge_file import read_edges
from bhnqs.lattice.shapes import Boundary, format_shape, parse_boundary, parse_shape
from bhnqs.lattice.unit_cell import HYPERCUBIC, SIXTHS, UNIT_CELLS, UnitCell, list_cell_indices


@dataclass(frozen=True, eq=False, repr=False)
class Lattice:
    """Sites and the bonds between them. Build one with the class methods.

    Sites are numbered from 0, row-major over the cells, with the sublattice fastest.
    """

    name: str  # "graph" for a list of edges
    shape: tuple[int, ...]  # the cell count per axis; for a graph, (site count,)
    boundary: tuple[str, ...]
    bonds: Integers  # [bond, 2], each bond once
    hopping: Floats  # [bond], the factor on t
    displacements: Floats  # [bond, dimension], Cartesian, from bonds[:, 0] to bonds[:, 1]
    cells: Integers  # [site, dimension]
    sublattice: Integers  # [site]

    @classmethod
    def chain(cls, length: int, boundary: Boundary = "periodic") -> Lattice:
        return cls.from_shape((length,), "chain", boundary)

    @classmethod
    def square(cls, *shape: int, boundary: Boundary = "periodic") -> Lattice:
        return cls.from_shape(shape, "square", boundary)

    @classmethod
    def cubic(cls, *shape: int, boundary: Boundary = "periodic") -> Lattice:
        return cls.from_shape(shape, "cubic", boundary)

    @classmethod
    def triangular(cls, *shape: int, boundary: Boundary = "periodic") -> Lattice:
        return cls.from_shape(shape, "triangular", boundary)

    @classmethod
    def honeycomb(cls, *shape: int, boundary: Boundary = "periodic") -> Lattice:
        return cls.from_shape(shape, "honeycomb", boundary)

    @classmethod
    def kagome(cls, *shape: int, boundary: Boundary = "periodic") -> Lattice:
        return cls.from_shape(shape, "kagome", boundary)

    @classmethod
    def from_shape(
        cls, shape: int | Sequence[int], name: str | None = None, boundary: Boundary = "periodic"
    ) -> Lattice:
        """Build `shape` unit cells per axis; `boundary` is one value, or one per axis."""
        name, lengths = parse_shape(shape, name)
        conditions = parse_boundary(boundary, lengths)
        cell = UNIT_CELLS[name]
        cells = np.repeat(list_cell_indices(lengths), len(cell.basis), axis=0)
        sublattice = np.arange(len(cells)) % len(cell.basis)
        pairs, displacements = build_bonds(name, lengths, conditions)
        return cls(
            name,
            lengths,
            conditions,
            freeze_array(pairs, np.int32),
            freeze_array(np.ones(len(pairs)), np.float64),
            freeze_array(cell.to_cartesian(displacements), np.float64),
            freeze_array(cells, np.int64),
            freeze_array(sublattice, np.int64),
        )

    @classmethod
    def from_edges(cls, bonds: ArrayLike, hopping: ArrayLike | None = None) -> Lattice:
        """Build a connected graph from `bonds`, pairs of sites from 0, and their factors on t."""
        try:
            pairs = np.array(bonds, float)
            factors = np.ones(pairs.shape[:1]) if hopping is None else np.array(hopping, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"`bonds` and `hopping` must be real arrays: {error}") from None
        if pairs.shape[1:] != (2,) or factors.shape != pairs.shape[:1] or not len(pairs):
            raise InputError(
                "`bonds` must have shape (n, 2) and `hopping` shape (n,), with at least one bond, "
                f"not {pairs.shape} and {factors.shape}."
            )
        graphs.check_graph(pairs, factors, lambda index: f"Edge {index}")
        site_count = int(pairs.max()) + 1
        return cls(
            "graph",
            (site_count,),
            ("open",),
            freeze_array(pairs, np.int32),
            freeze_array(factors, np.float64),
            freeze_array(np.empty((len(pairs), 0)), np.float64),
            freeze_array(np.empty((site_count, 0)), np.int64),
            freeze_array(np.zeros(site_count), np.int64),
        )

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Lattice:
        """Read a graph from a file with one bond per line: `i j`, and optionally a factor on t."""
        return cls.from_edges(*read_edges(path))

    @classmethod
    def from_graph(cls, graph: Any) -> Lattice:
        """Convert a NetworkX graph, or a SciPy sparse matrix of the factors on t.

        An edge's `weight` is its factor on t. Sites follow the ascending order of the nodes if all
        are non-negative integers, and otherwise the order of `graph.nodes`.
        """
        return cls.from_edges(*convert_graph_object(graph))

    def to_tree(self) -> dict[str, Any]:
        if self.dimension:
            return {"name": self.name, "shape": list(self.shape), "boundary": list(self.boundary)}
        return {"name": self.name, "bonds": self.bonds, "hopping": self.hopping}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Lattice:
        if tree["name"] == "graph":
            return cls.from_edges(tree["bonds"], tree["hopping"])
        return cls.from_shape(tree["shape"], tree["name"], tree["boundary"])

    def __repr__(self) -> str:
        if not self.dimension:
            return f"Lattice(graph, {self.sites} sites, {len(self.bonds)} bonds)"
        return f"Lattice({self.name} {format_shape(self.shape)}, {','.join(self.boundary)})"

    @property
    def sites(self) -> int:
        return len(self.cells)

    @property
    def dimension(self) -> int:
        """The number of axes; 0 for a graph, which has no geometry."""
        return self.cells.shape[1]

    @property
    def unit_cell(self) -> UnitCell:
        return UNIT_CELLS[self.name]

    @property
    def periodic_axes(self) -> tuple[int, ...]:
        return tuple(axis for axis, value in enumerate(self.boundary) if value == "periodic")

    @property
    def vectors(self) -> Floats:
        """The primitive vectors, as rows."""
        return self.unit_cell.vectors if self.dimension else np.empty((0, 0))

    @cached_property
    def coordinates(self) -> Integers:
        """Each site's position in sixths of the primitive vectors."""
        if not self.dimension:
            return self.cells
        return freeze_array(SIXTHS * self.cells + self.unit_cell.basis[self.sublattice], np.int64)

    @cached_property
    def positions(self) -> Floats:
        return freeze_array(self.coordinates @ self.vectors / SIXTHS, np.float64)

    @cached_property
    def degrees(self) -> Integers:
        """The number of bonds at each site."""
        return freeze_array(np.bincount(self.bonds.ravel()), np.int64)

    @cached_property
    def total_hopping(self) -> Floats:
        """The sum of the factors on t at each site."""
        return freeze_array(np.bincount(self.bonds.ravel(), np.repeat(self.hopping, 2)), np.float64)

    @property
    def coordination(self) -> float:
        """z, the largest sum of the factors on t at a site."""
        return float(self.total_hopping.max())

    @cached_property
    def distances(self) -> Integers:
        """[i, j], the number of bonds on the shortest path between two sites."""
        return freeze_array(graphs.compute_distances(self.sites, self.bonds), np.int32)

    def build_hopping_matrix(self) -> Floats:
        """Return [i, j], the factor on t for each pair of sites."""
        matrix = np.zeros((self.sites, self.sites))
        matrix[tuple(self.bonds.T)] = self.hopping
        return matrix + matrix.T

    def find_site(self, coordinates: Integers) -> Integers:
        """Return the sites at `coordinates` of the infinite lattice; -1 where there is none."""
        return find_sites(self.unit_cell, self.shape, self.boundary, coordinates)

    def compute_separations(self) -> Floats:
        """Return [i, j, dimension], the Cartesian r_j - r_i to the nearest periodic image."""
        if not self.dimension:
            return np.empty((self.sites, self.sites, 0))
        shape, basis = np.array(self.shape), self.unit_cell.basis
        # Solve once for each [cell difference, sublattice of i, sublattice of j].
        table_shape = tuple(2 * shape - 1)
        cell_differences = list_cell_indices(table_shape) - shape + 1
        displacements = SIXTHS * cell_differences[:, None, None] + basis - basis[:, None]
        direct = self.unit_cell.to_cartesian(displacements)
        # With oblique axes, the nearest image can be several periods away along a short axis.
        max_windings = np.isin(np.arange(self.dimension), self.periodic_axes) * (
            1 if self.name in HYPERCUBIC else 1 + shape.max() // shape
        )
        nearest = direct.copy()
        for windings in list_cell_indices(tuple(2 * max_windings + 1)) - max_windings:
            image = direct + (windings * shape) @ self.vectors
            is_closer = (image**2).sum(axis=-1) < (nearest**2).sum(axis=-1) - 1e-7
            nearest[is_closer] = image[is_closer]
        cell_index = np.ravel_multi_index(tuple(self.cells.T), table_shape)
        difference_index = cell_index - cell_index[:, None] + math.prod(table_shape) // 2
        return nearest[difference_index, self.sublattice[:, None], self.sublattice]

    def build_translation(self, shift: ArrayLike, axes: tuple[int, ...]) -> Integers:
        """Return the image of each site under a translation by `shift` cells along `axes`."""
        indices = np.arange(self.sites, dtype=np.int32)
        if not axes:
            return indices
        return np.roll(indices.reshape(*self.shape, -1), -np.asarray(shift), axes).ravel()

    def build_translations(self, axes: tuple[int, ...] | None = None) -> Integers:
        """Return [shift, site], row-major over `axes`, which default to the periodic axes."""
        axes = self.periodic_axes if axes is None else axes
        shifts = list_cell_indices(tuple(self.shape[axis] for axis in axes))
        return np.array([self.build_translation(shift, axes) for shift in shifts])
