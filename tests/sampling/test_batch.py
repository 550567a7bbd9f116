import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs import Ansatz, BoseHubbard, Lattice
from bhnqs.kernel import kernel
from bhnqs.sampling import Distribution, evaluate
from brute_force import small_models
from sampling.laws import amplitudes, blurred, dense
from wavefunction.cases import (
    MODELS,
    ansatzes,
    configurations,
    every_ansatz,
    every_model,
    random_state,
)
from wavefunction.formulas import bond_hops


@settings(max_examples=120, deadline=None, derandomize=True)
@given(small_models(), ansatzes, st.sampled_from([0.0, 0.3, 0.9]), st.sampled_from([2.0, 0.75]))
def test_energies_and_weights_against_the_dense_hamiltonian(model, ansatz, blur, exponent):
    state, basis = random_state(model, ansatz), dense(model)
    psi = amplitudes(state)
    batch = evaluate(state.target(), basis.states.astype(np.uint8), Distribution(exponent, blur), 1)
    tolerance = 1e-4 * (1 + abs(basis.kinetic) @ abs(psi) / abs(psi))
    assert (abs(batch.energy[batch.kind] - basis.hamiltonian @ psi / psi) < tolerance).all()
    assert (abs(batch.kinetic[batch.kind] - basis.kinetic @ psi / psi) < tolerance).all()
    expected = abs(psi) ** 2 / blurred(model, abs(psi) ** exponent, blur)
    normalisations = batch.weight[batch.kind] / expected
    np.testing.assert_allclose(normalisations, normalisations[0], rtol=4e-4)


@every_model
@every_ansatz
def test_local_energies_against_amplitudes_from_scratch(model, ansatz):
    state, samples = random_state(model, ansatz), configurations(model, 2)
    batch = evaluate(state.target(), samples, Distribution(), 1)
    for n, kind in zip(samples, batch.kind, strict=True):
        logs, elements = bond_hops(state, n)
        terms = elements * np.exp(logs)
        expected = model.diagonal_energy(n) - terms.sum()
        assert abs(batch.energy[kind] - expected) <= 1e-3 * abs(terms).sum() + 1e-9
        assert batch.max_kinetic_term[kind] == pytest.approx(abs(terms).max(), rel=1e-3)


@every_model
@pytest.mark.parametrize("symmetric", [True, False])
def test_only_equivalent_samples_are_merged(model, symmetric):
    target = random_state(model, Ansatz("HD", symmetric=symmetric)).target()
    images = model.symmetry.permutations(100)  # mirror images and rotations must stay apart
    samples = np.tile(configurations(model, 30)[:, images].reshape(-1, model.sites), (2, 1))
    first, kind = kernel().find_unique_samples(samples, target.filling, target.recentre, 1)
    np.testing.assert_array_equal(kind[first], np.arange(len(first)))
    np.testing.assert_array_equal(*np.split(kind, 2))
    group = model.symmetry.translations if symmetric else np.arange(model.sites)[None]
    assert (samples[:, group] == samples[first[kind], None]).all(axis=2).any(axis=1).all()


def test_translates_of_a_few_defects_are_evaluated_once():
    model = BoseHubbard(Lattice.square(6, 6), U=32, n_max=3)
    n = np.ones(36, np.uint8)
    n[[0, 1, 14, 20]] = 0, 2, 2, 0
    batch = evaluate(
        random_state(model, Ansatz("HD")).target(),
        n[model.symmetry.translations],
        Distribution(),
        1,
    )
    assert len(batch.energy) == 1


@every_ansatz
def test_merged_samples_share_their_derivatives_on_any_number_of_threads(ansatz):
    model = MODELS["square"]
    state = random_state(model, ansatz)
    target, count = state.target(), state.parameter_count
    samples = configurations(model, 12)[:, model.symmetry.translations].reshape(-1, model.sites)
    one, two = (
        evaluate(target, samples, Distribution(1.5, 0.5), threads, count) for threads in (1, 2)
    )
    np.testing.assert_equal(vars(one), vars(two))
    separately = np.empty((len(samples), len(state.parameters)), target.dtype)
    kernel().compute_local_values(target.psi, target.hamiltonian, samples, separately, 2.0, 1)
    tolerance = 1e-4 * abs(separately).max()
    np.testing.assert_allclose(one.derivatives[one.kind], separately[:, :count], atol=tolerance)
