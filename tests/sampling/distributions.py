"""Exact distributions on an enumerated basis, and the chi-square test of samples against them."""

import functools

import numpy as np
from scipy.stats import chi2

from bhnqs.runtime import Job
from bhnqs.sampling import Sampler
from bhnqs.settings import SamplingSettings
from brute_force import Dense

build_dense_model = functools.cache(Dense)


def compute_amplitudes(state):
    logs = state.log_amplitude(build_dense_model(state.model).states, 1)
    psi = np.exp(logs - logs.real.max())
    return psi / np.linalg.norm(psi)


def blur_distribution(model, probabilities, blur):
    """With probability `blur`, one uniformly drawn hop along a bond is made if it is allowed."""
    basis, result = build_dense_model(model), (1 - blur) * probabilities
    hops = [hop for i, j in model.hamiltonian.hopping.pairs for hop in ((i, j), (j, i))]
    for hop in hops:
        moves = basis.build_hop_matrix(*hop) != 0
        result = result + blur / len(hops) * (
            moves @ probabilities + ~moves.any(axis=0) * probabilities
        )
    return result


def create_equilibrated_sampler(state, seed=0, threads=1, exponent=2.0, **sampling):
    job, seed = Job(threads), np.random.SeedSequence(seed)
    sampler = Sampler(state.model, SamplingSettings(**sampling, exponent=exponent), job, seed)
    sampler.equilibrate_chains(state.compile())
    return sampler


def count_configurations(model, samples):
    """The count of each basis state. Raises KeyError for a sample outside the basis."""
    row = build_dense_model(model).row
    rows = [row[tuple(n)] for n in samples.reshape(-1, model.sites).tolist()]
    return np.bincount(rows, minlength=len(row))


def compute_p_value(counts, probabilities):
    """For independent samples. The rarest states are pooled to an expected count of 20."""
    order = np.argsort(probabilities)
    counts, expected = counts[order], probabilities[order] / probabilities.sum() * counts.sum()
    edges = np.r_[0, np.flatnonzero((expected > 10) & (expected.cumsum() - expected > 20))]
    counts, expected = np.add.reduceat(counts, edges), np.add.reduceat(expected, edges)
    assert len(edges) > 2
    return chi2.sf(((counts - expected) ** 2 / expected).sum(), len(edges) - 1)
