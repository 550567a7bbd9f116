import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard


def build_adjacency_matrix(lattice):
    matrix = np.zeros((lattice.sites, lattice.sites))
    matrix[*lattice.bonds.T] = 1
    return matrix + matrix.T


def iterate_mean_field_equations(model):
    """Iterate the mean-field equations at fixed μ, one small diagonalisation per site."""
    n, bonds = np.arange(model.n_max + 1), build_adjacency_matrix(model.lattice)
    lower = np.diag(np.sqrt(n[1:]), 1)
    psi, density = np.ones((2, model.sites))
    for _ in range(500):
        level = model.site_energies - model.mu + model.V * bonds @ density
        local = np.diag(model.U / 2 * n * (n - 1)) + np.multiply.outer(level, np.diag(n))
        local -= np.multiply.outer(model.t * bonds @ psi, lower + lower.T)
        state = np.linalg.eigh(local)[1][..., 0]
        psi = (psi + ((state @ lower) * state).sum(axis=1)) / 2
        density = (density + state**2 @ n) / 2
    return density


@pytest.mark.parametrize(
    "model",
    [
        BoseHubbard(Lattice.chain(8), U=1, t=0.1, mu=0.9),
        BoseHubbard(Lattice.chain(21, "open"), U=20, V=0.5, trap=0.4, mu=28),
        BoseHubbard(Lattice.square(7, 7, boundary="open"), U=0, trap=1, mu=3, n_max=1),
        BoseHubbard(Lattice.kagome(3, 3), U=5, potential=3 * np.sin(np.arange(27)), mu=2),
    ],
    ids=repr,
)
def test_density_solves_the_mean_field_equations(model):
    assert np.allclose(model.mean_field.density, iterate_mean_field_equations(model), atol=5e-3)


def test_fixed_n_agrees_with_the_mu_that_gives_it():
    model = BoseHubbard(Lattice.square(16, 16, boundary="open"), U=40, trap=1.5, mu=58)
    density = model.mean_field.density
    assert (abs(density - 1) < 0.01).sum() >= 16  # a Mott plateau
    assert np.allclose(model.sector(round(density.sum())).mean_field.density, density, atol=0.03)


def test_free_bosons_fill_the_lowest_orbital():
    model = BoseHubbard(Lattice.chain(40, "open"), U=0, trap=0.001, particles=20)
    energies, orbitals = np.linalg.eigh(
        np.diag(model.site_energies) - build_adjacency_matrix(model.lattice)
    )
    assert model.mean_field.condensate_energy == pytest.approx(20 * energies[0])
    assert np.allclose(model.mean_field.density, 20 * orbitals[:, 0] ** 2, atol=0.01)


@pytest.mark.parametrize("terms", [{"particles": 24}, {"particles": 24, "mu": 2}, {"mu": 2}])
def test_uniform_condensate_energy(terms):
    model = BoseHubbard(Lattice.square(4, 4), U=3, t=0.5, V=0.25, potential=[0.5] * 16, **terms)
    n = 1.5 if "particles" in terms else 3.5 / 4
    expected = 16 * n * (3 * n / 2 - 2 + 2 * 0.25 * n + 0.5 - terms.get("mu", 0))
    assert model.mean_field.condensate_energy == pytest.approx(expected)
    perturbed = model.replace(potential=0.5 + 1e-8 * np.arange(16))
    assert perturbed.mean_field.condensate_energy == pytest.approx(expected)


def test_a_collapsing_condensate_has_no_energy():
    assert BoseHubbard(Lattice.chain(5, "open"), U=-1).mean_field.condensate_energy is None


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    U=st.sampled_from([-2, 0, 1e-3, 1, 30, 1e9]),
    t=st.sampled_from([0, 1e-6, 1]),
    V=st.sampled_from([0, -1, 5]),
    trap=st.sampled_from([-1, 1e-4, 1, 1e6]),
    n_max=st.sampled_from([1, 3, 60]),
    filling=st.floats(0, 1),
    mu=st.sampled_from([None, None, -5, 5]),
)
def test_the_density_is_bounded_symmetric_and_normalised(U, t, V, trap, n_max, filling, mu):
    lattice = Lattice.square(4, 3, boundary="open")
    particles = round(12 * n_max * filling) if mu is None else None
    model = BoseHubbard(lattice, U, t, V, trap=trap, particles=particles, mu=mu, n_max=n_max)
    density = model.mean_field.density
    assert 0 <= density.min() <= density.max() <= n_max
    assert np.allclose(density[model.symmetry.list_permutations(4)], density)
    assert particles is None or density.sum() == pytest.approx(particles)
