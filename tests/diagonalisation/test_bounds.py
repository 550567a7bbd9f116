import numpy as np
from hypothesis import given, settings

from bhnqs.diagonalisation.bounds import compute_lower_bounds, tighten_bounds
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from brute_force import Dense, small_models


def compute_dense_energies(model):
    sectors = map(model.sector, range(model.sites * model.n_max + 1))
    return np.array([Dense(sector).compute_ground_state()[0] for sector in sectors])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(small_models())
def test_no_bound_exceeds_its_energy(model):
    model = model.replace(particles=None, mu=0.6)
    energies, bounds = compute_dense_energies(model), compute_lower_bounds(model)
    for particles, energy in enumerate(energies):
        bounds = tighten_bounds(model, bounds, particles, energy)
    assert (bounds <= energies + 1e-9).all()


def test_bounds_are_attained_without_hopping():
    model = BoseHubbard(Lattice.chain(4, boundary="open"), U=-1, t=0, trap=0.4, mu=0.2, n_max=3)
    assert np.allclose(compute_lower_bounds(model), compute_dense_energies(model))
