import itertools

import numpy as np
import pytest

from bhnqs.errors import InputError
from bhnqs.lattice import Lattice

LATTICES = [
    (Lattice.chain(5), 2),
    (Lattice.square(4, 3), 4),
    (Lattice.cubic(3, 4, 3), 6),
    (Lattice.triangular(3, 10), 6),
    (Lattice.honeycomb(3, 4), 3),
    (Lattice.kagome(4, 3), 4),
    (Lattice.honeycomb(2, 2), 3),
    (Lattice.honeycomb(5, 2), 3),
    (Lattice.kagome(2, 2), 4),
    (Lattice.kagome(2, 3), 4),
]


def to_bond_set(bonds):
    return {frozenset(bond) for bond in np.asarray(bonds).tolist()}


@pytest.mark.parametrize(("lattice", "z"), LATTICES, ids=str)
def test_each_site_has_z_distinct_bonds(lattice, z):
    assert lattice.coordination == z
    assert len(to_bond_set(lattice.bonds)) == len(lattice.bonds) == z * lattice.sites // 2


@pytest.mark.parametrize("lattice", [lattice for lattice, _ in LATTICES], ids=str)
@pytest.mark.parametrize("open_axis_count", [0, 1, 3])
def test_bonds_and_separations_follow_from_the_positions(lattice, open_axis_count):
    is_periodic = np.arange(lattice.dimension)[::-1] >= open_axis_count
    boundary = np.where(is_periodic, "periodic", "open")
    lattice = Lattice.from_shape(lattice.shape, lattice.name, boundary)
    direct = lattice.positions - lattice.positions[:, None]
    images = [
        np.linalg.norm(direct + (windings * is_periodic * lattice.shape) @ lattice.vectors, axis=-1)
        for windings in itertools.product(range(-3, 4), repeat=lattice.dimension)
    ]
    lengths, separations = np.min(images, axis=0), lattice.compute_separations()
    assert np.allclose(np.linalg.norm(separations, axis=-1), lengths)
    assert to_bond_set(np.argwhere(np.isclose(lengths, 1))) == to_bond_set(lattice.bonds)
    assert np.allclose(separations[*lattice.bonds.T], lattice.displacements)


def test_triangular_and_honeycomb_conventions():
    def get_cell(x, y):
        return x % 3 * 4 + y % 4

    def list_cell_pairs(shifts):
        cells = itertools.product(range(3), range(4))
        return [(get_cell(x, y), get_cell(x + a, y + b)) for x, y in cells for a, b in shifts]

    triangular_bonds = list_cell_pairs([(1, 0), (0, 1), (1, 1)])
    assert to_bond_set(Lattice.triangular(3, 4).bonds) == to_bond_set(triangular_bonds)
    honeycomb_bonds = [(2 * i, 2 * j + 1) for i, j in list_cell_pairs([(0, 0), (-1, 0), (0, -1)])]
    assert to_bond_set(Lattice.honeycomb(3, 4).bonds) == to_bond_set(honeycomb_bonds)


def test_distances_on_a_square_torus_are_manhattan_distances():
    lattice = Lattice.square(5, 4)
    differences = abs(lattice.cells - lattice.cells[:, None])
    expected = np.minimum(differences, lattice.shape - differences).sum(axis=-1)
    assert np.array_equal(lattice.distances, expected)


def test_translations_are_row_major_over_the_periodic_axes():
    lattice = Lattice.cubic(3, 2, 4, boundary="periodic,open,periodic")
    shifts = itertools.product(range(3), [0], range(4))
    for shift, permutation in zip(shifts, lattice.build_translations(), strict=True):
        assert np.array_equal(lattice.cells[permutation], (lattice.cells + shift) % lattice.shape)
    assert Lattice.chain(3, "open").build_translations().tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([(4, 2)], "sites 0 and 1 twice.* `shape='4x3'`, or `boundary='periodic,open'`"),
        ([(4, 1)], "site 0 to itself.* `boundary='periodic,open'`"),
        ([(4, 2), "triangular"], r"`shape='4x3'`\. "),  # an open side would lose diagonal bonds
        ([(1, 3), "kagome"], r"at least 2 cells. Use `shape='2x3'`\. "),
        ([1, None, "open"], "2 to 4096 sites"),
        ([(65, 64)], "has 4160"),
        ([(0, 4)], "between 1 and 4096, not 0"),
        ([(4.5, 4)], "an integer"),
        ([(3, 3, 3, 3)], "`edges`"),
        ([8, "kagome"], "`shape='6x6'`"),
        ([8, "ring"], "one of chain"),
        ([8, None, "open,open"], "`boundary`"),
        ([8, None, "closed"], "closed"),
    ],
)
def test_invalid_shapes_are_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        Lattice.from_shape(*arguments)


@pytest.mark.parametrize(
    ("bonds", "hopping", "message"),
    [
        ([], None, "at least one bond"),
        ([(0, 1), (1, 0)], None, "repeated from Edge 0"),
        ([(0, 1), (1, 1)], None, "bonded to itself"),
        ([(1, 2), (2, 3)], None, "from 0, not from 1"),
        ([(0, 1), (2, 3)], None, "Site 2 is unconnected"),
        ([(0, 1), (1, 2)], [1, 0], "Site 2 is unconnected"),
        ([(0, 1.5)], None, "must be integers"),
        ([(0, 1)], [np.nan], "finite"),
        ([(0, 1), (1, 2), (2, 0)], [1, -1, -1], "same energy"),
        ([(0, 1), (1, 2), (2, 0)], [1, 1, -1], "frustrated"),
    ],
)
def test_invalid_graphs_are_rejected(bonds, hopping, message):
    with pytest.raises(InputError, match=message):
        Lattice.from_edges(bonds, hopping)
