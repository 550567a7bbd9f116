import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammaln

from bhnqs.diagonalisation import full_sum, ground_state
from bhnqs.errors import CalculationError, InputError
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.observables import get_holon_doublon_occupations
from brute_force import Dense, assert_exact, small_models

RING = BoseHubbard(Lattice.chain(5), U=3, n_max=3)


def assert_matches_dense(model, log_amplitude, symmetric):
    dense, summed = Dense(model), full_sum(model, log_amplitude, symmetric, threads=1)
    psi = np.exp(log_amplitude(dense.states))
    psi /= np.linalg.norm(psi)
    product = dense.hamiltonian @ psi
    energy = np.vdot(psi, product).real
    assert summed.energy == pytest.approx(energy, abs=1e-10)
    assert summed.variance == pytest.approx(np.vdot(product, product).real - energy**2, abs=1e-8)
    assert summed.amplitude(dense.states) == pytest.approx(psi)
    expected = dense.compute_observables(psi, *get_holon_doublon_occupations(model))
    assert_exact(summed.observables(), expected)
    ground = ground_state(model, threads=1)
    overlap = abs(np.vdot(psi, ground.amplitude(dense.states)))
    assert (summed.overlap(ground), ground.overlap(summed)) == pytest.approx((overlap, overlap))
    for region in ([1], [model.sites - 1, 0]):
        assert summed.renyi_entropy(region) == pytest.approx(
            dense.compute_renyi_entropy(psi, region)
        )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(small_models(), st.sampled_from([1, 1 + 2j]), st.booleans())
def test_random_jastrow_state_matches_dense_algebra(model, factor, symmetric):
    nu = 0.2 * factor * np.random.default_rng(1).normal(size=model.sites**2)
    nu = nu[model.symmetry.pair_orbit] if symmetric else nu.reshape(model.sites, -1)
    assert_matches_dense(model, lambda n: ((n @ nu) * n).sum(axis=1), symmetric)


@pytest.mark.parametrize("symmetric", [False, True])
def test_grand_canonical_state_matches_dense_algebra(symmetric):
    model = BoseHubbard(Lattice.chain(4), U=1, t=0.2, V=0.1, mu=0.5, n_max=2)
    assert_matches_dense(
        model, lambda n: np.sin(n.sum(axis=1) + (0.3 + 0.1j) * (n**2).sum(axis=1)), symmetric
    )


def test_chiral_state_is_symmetric_only_under_translations():
    def compute_chiral_log_amplitude(n):
        return 0.1 * (n**2 * np.roll(n, 1, axis=1)).sum(axis=1)

    assert_matches_dense(RING, compute_chiral_log_amplitude, "translations")
    with pytest.raises(InputError, match="symmetric=False"):
        full_sum(RING, compute_chiral_log_amplitude, symmetric=True)


def test_unnormalised_condensate_is_the_free_ground_state():
    model = BoseHubbard(Lattice.square(3, 3), U=0, n_max=9)
    summed = full_sum(model, lambda n: 5000 - gammaln(n + 1.0).sum(axis=1) / 2, threads=1)
    assert (summed.energy, summed.variance) == pytest.approx((-36, 0), abs=1e-9)
    assert summed.overlap(ground_state(model, threads=1)) == pytest.approx(1)


def test_amplitudes_may_vanish():
    mott = full_sum(RING, lambda n: np.where((n == 1).all(axis=1), 0, -np.inf))
    assert (mott.energy, mott.variance) == pytest.approx((0, 2 * 5 * 2))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_normalisable_state_raises_calculation_error(value):
    with pytest.raises(CalculationError, match="normalised"):
        full_sum(RING, lambda n: np.full(len(n), value))


def test_one_value_per_configuration_is_required():
    with pytest.raises(InputError, match="one value for each"):
        full_sum(RING, lambda n: n)
