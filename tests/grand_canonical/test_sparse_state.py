import collections
import itertools

import numpy as np
import pytest
from scipy.stats import chisquare

from bhnqs import Ansatz, BoseHubbard, Lattice, State
from bhnqs.grand_canonical import SparseState, build_truncated_states
from bhnqs.grand_canonical.sparse_state import _sample_gibbs_chain


def test_first_site_has_the_entropies_of_a_partial_trace():
    model = BoseHubbard(Lattice.chain(3), U=1, mu=0.5, n_max=2)
    psi = np.random.default_rng(0).normal(size=(27, 2)) @ [1, 1j] + 1
    psi /= np.linalg.norm(psi)
    occupations = np.array(list(itertools.product(range(3), repeat=3)), np.uint8)
    actual = SparseState(model, occupations, psi).compute_order_parameters()
    weights = np.linalg.svd(psi.reshape(3, 9))[1] ** 2
    assert actual["linear_entropy"] == pytest.approx(1 - weights @ weights)
    assert actual["von_neumann_entropy"] == pytest.approx(-weights @ np.log(weights))
    variance = np.cov(occupations[:, 0], aweights=abs(psi) ** 2, ddof=0)
    assert actual["number_variance"] == pytest.approx(variance)


def test_chain_samples_the_gibbs_distribution():
    model = BoseHubbard(Lattice.chain(3), U=1, V=0.2, potential=[0.3, 0, 0], mu=0.9, n_max=2)
    chain = _sample_gibbs_chain(model, np.random.default_rng(1))
    counts = collections.Counter(itertools.islice(chain, 100, 200_000, 25))
    states = list(itertools.product(range(3), repeat=3))
    observed = np.array([counts[bytes(state)] for state in states])
    weights = np.exp(-model.hamiltonian.compute_diagonal(states))
    assert chisquare(observed, weights * observed.sum() / weights.sum()).pvalue > 1e-4


@pytest.mark.parametrize(("sites", "count"), [(2, 25), (7, 2048)])
def test_truncated_states_have_distinct_configurations_under_both_rules(sites, count):
    model = BoseHubbard(Lattice.chain(sites, boundary="open"), U=1, t=0.1, mu=1, n_max=4)
    cleaned = build_truncated_states(State(model, Ansatz("gutzwiller")), seed=1, threads=1)
    assert len(cleaned["count"].occupations) == count
    assert len(cleaned["streak"].occupations) > 0.7 * count
    for state in cleaned.values():
        assert len(np.unique(state.occupations, axis=0)) == len(state.occupations)
        assert np.linalg.norm(state.amplitudes) == pytest.approx(1)
