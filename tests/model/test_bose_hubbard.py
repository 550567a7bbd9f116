import pickle

import numpy as np
import pytest

from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.runtime.tree import read_tree, write_tree

RING = Lattice.chain(4)
GRAPH = Lattice.from_edges([(0, 1), (1, 2), (2, 0), (2, 3)], [1, 0.5, 2, 1])


def test_diagonal_energy():
    model = BoseHubbard(RING, U=3, V=0.5, potential=[1, 0, 0, 2], trap=2, mu=0.25, n_max=250)
    assert model.site_energies.tolist() == [5.5, 0.5, 0.5, 6.5]
    occupations = np.array([[2, 1, 0, 1], [200, 0, 0, 0]], np.uint8)
    expected = [3 + 0.5 * 4 + 18 - 1, 1.5 * 200 * 199 + 5.25 * 200]
    assert model.hamiltonian.compute_diagonal(occupations).tolist() == expected


def test_sectors_keep_mu_and_a_given_cutoff():
    model = BoseHubbard(RING, U=1, t=0.1, mu=0.5)
    assert model.is_grand_canonical
    with pytest.raises(InputError, match="not fixed"):
        _ = model.particles
    assert (model.sector(2).particles, model.sector(2).mu, model.sector(2).n_max) == (2, 0.5, 2)
    assert model.sector(2).sector(20).n_max > 6
    assert model.replace(n_max=7).sector(2).n_max == 7


def test_a_model_is_immutable():
    potential = np.zeros(4)
    model = BoseHubbard(RING, U=1, potential=potential)
    potential[0] = 1
    assert not model.potential.any()
    with pytest.raises(AttributeError, match="replace"):
        model.U = 2
    with pytest.raises(ValueError, match="read-only"):
        model.site_energies[0] = 1


@pytest.mark.parametrize(
    "model",
    [
        BoseHubbard(Lattice.kagome(3, 2, boundary="periodic,open"), U=4, trap=0.1, particles=5),
        BoseHubbard(GRAPH, U=2, t=0.3, V=0.1, potential=[0, 1, 2, 3], mu=1),
        BoseHubbard(RING, U=2, n_max=3),
    ],
    ids=repr,
)
def test_a_model_is_unchanged_by_storage_and_pickling(model, tmp_path):
    write_tree(tmp_path / "model.npz", model.to_tree())
    stored = BoseHubbard.from_tree(read_tree(tmp_path / "model.npz"))
    for copy in stored, pickle.loads(pickle.dumps(model)):
        assert repr(copy) == repr(model)
        assert copy.sector(2).n_max == model.sector(2).n_max
        assert np.array_equal(copy.site_energies, model.site_energies)
        assert np.array_equal(copy.lattice.bonds, model.lattice.bonds)
        assert np.array_equal(copy.lattice.hopping, model.lattice.hopping)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"t": -1}, r"\|t\| has the same energy"),
        ({"t": -1, "lattice": Lattice.chain(5)}, "frustrated"),
        ({"U": np.nan}, "`U` must be finite"),
        ({"V": 1e300}, "`V` must be finite"),
        ({"mu": "1"}, "`mu` must be a real number"),
        ({"particles": 9, "n_max": 2}, "use `n_max=3` or more"),
        ({"particles": 1001}, "at most 250"),
        ({"particles": 300, "U": -1}, "limit is 250"),
        ({"particles": -1}, "`particles`"),
        ({"particles": 2.5}, "an integer"),
        ({"n_max": 251}, "between 1 and 250"),
        ({"n_max": 1}, "`particles` .* or `mu`"),
        ({"mu": 0, "U": 0}, "unbounded"),
        ({"mu": -9, "U": -1}, "unbounded"),
        ({"mu": 0, "V": -3}, "above 6"),
        ({"mu": 1e4}, "Lower `mu`"),
        ({"potential": [1, 2]}, "each of the 4 sites"),
        ({"potential": [0, 0, np.nan, 0]}, "site 2"),
        ({"potential": [1j, 0, 0, 0]}, "real numbers"),
        ({"trap": 1, "lattice": GRAPH}, "needs positions"),
    ],
)
def test_invalid_models_are_rejected(changes, message):
    with pytest.raises(InputError, match=message):
        BoseHubbard(**{"lattice": RING, "U": 4} | changes)
