"""Hopping between second neighbours."""

import numpy as np
import pytest

from bhnqs import BoseHubbard, InputError, Lattice
from bhnqs.diagonalisation import ground_state


@pytest.mark.parametrize("boundary", ["periodic", "open"])
@pytest.mark.parametrize(
    ("name", "shape", "distance"),
    [
        ("chain", (5,), 2),
        ("square", (3, 4), 2**0.5),
        ("cubic", (3, 3, 3), 2**0.5),
        ("triangular", (4, 5), 3**0.5),
        ("honeycomb", (3, 3), 3**0.5),
        ("kagome", (2, 3), 3**0.5),
    ],
)
def test_t2_joins_the_sites_at_the_second_smallest_distance(name, shape, distance, boundary):
    lattice = Lattice.from_shape(shape, name, boundary)
    hopping = BoseHubbard(lattice, U=1, t=2, t2=0.5).hamiltonian.hopping
    separations = lattice.compute_separations()
    distances = np.linalg.norm(separations, axis=-1)
    expected = -2.0 * np.isclose(distances, 1) - 0.5 * np.isclose(distances, distance)
    assert np.array_equal(hopping.build_matrix(lattice.sites), expected)
    np.testing.assert_allclose(hopping.displacements, separations[*hopping.pairs.T], atol=1e-12)


def test_the_energy_with_t2_is_that_of_quspin():
    model = BoseHubbard(Lattice.chain(9), U=6, V=1, t2=0.4, n_max=3)
    assert ground_state(model).energy == pytest.approx(-2.3881014079, abs=1e-9)


def test_t2_is_stored_only_if_it_is_used():
    model = BoseHubbard(Lattice.chain(5), U=1, t2=0.3)
    assert BoseHubbard.from_tree(model.to_tree()).replace(U=2).t2 == 0.3
    assert "t2" not in model.replace(t2=0).to_tree()


@pytest.mark.parametrize(
    ("lattice", "t2", "message"),
    [
        (Lattice.chain(6), -0.1, "negative"),
        (Lattice.from_edges([(0, 1), (1, 2)]), 0.1, "needs positions"),
        (Lattice.chain(2, "open"), 0.1, "no second neighbours"),
        (Lattice.chain(3), 0.1, "at least 5 cells"),
        (Lattice.chain(4), 0.1, "at least 5 cells"),
        (Lattice.triangular(3, 3), 0.1, "at least 4 cells"),
        (Lattice.honeycomb(2, 2), 0.1, "at least 3 cells"),
    ],
)
def test_an_invalid_t2_is_rejected(lattice, t2, message):
    with pytest.raises(InputError, match=message):
        BoseHubbard(lattice, U=1, t2=t2)
