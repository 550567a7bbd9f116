import numpy as np
import pytest
from hypothesis import given, settings

from bhnqs.diagonalisation import configurations
from bhnqs.diagonalisation.basis import Basis
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from brute_force import Dense, small_models


@settings(derandomize=True, deadline=None, max_examples=40)
@given(small_models())
def test_configurations_are_complete_and_ordered(model):
    assert np.array_equal(configurations(model), Dense(model).states)


def test_grand_canonical_configurations_include_every_particle_count():
    model = BoseHubbard(Lattice.chain(4), U=1, mu=0.5, n_max=2)
    states = configurations(model)
    assert states.dtype == np.uint8
    assert np.array_equal(states, Dense(model).states)


@pytest.mark.parametrize(("particles", "n_max"), [(9, 4), (18, 3), (3, 3), (17, 2)])
def test_each_orbit_has_one_row(particles, n_max):
    model = BoseHubbard(Lattice.square(3, 3), U=1, particles=particles, n_max=n_max)
    group, states = model.symmetry.list_permutations(100), configurations(model)
    basis = Basis(model, particles, group, threads=2)
    labels = np.min([states[:, g] @ 5 ** np.arange(9) for g in group], axis=0)
    rows = basis.core.find_rows(states, 1)
    assert np.array_equal(np.bincount(rows), basis.orbit_sizes)
    assert len(set(labels)) == len(set(zip(labels, rows, strict=True))) == len(basis.states)
