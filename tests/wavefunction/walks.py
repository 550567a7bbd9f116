"""Checks the core's incremental ratios along a walk against directly computed amplitudes."""

import numpy as np

from bhnqs.kernel import load_kernel
from wavefunction.formulas import assert_same_logs, compute_hop_terms

NO_SITE = -1


def draw_random_walk(model, start, length, seed):
    """Hops along bonds, between any two sites, and from or to NO_SITE; and the configurations."""
    random, n = np.random.default_rng(seed), np.array(start, int)
    bond_hops = model.lattice.bonds[random.integers(len(model.lattice.bonds), size=8 * length)]
    distant_hops = random.integers(model.sites, size=bond_hops.shape)
    distant_hops[random.random(bond_hops.shape) < 0.2] = NO_SITE
    proposals = np.where(random.random((len(bond_hops), 1)) < 0.5, bond_hops, distant_hops)
    hops, path = [], [np.r_[n, 0]]  # the last index is NO_SITE
    for source, destination in random.permuted(proposals, axis=1).tolist():
        n = path[-1].copy()
        n[source] -= 1
        n[destination] += 1
        n[NO_SITE] = 0
        if source != destination and n[source] >= 0 and n[destination] <= model.n_max:
            hops.append((source, destination))
            path.append(n)
            if len(hops) == length:
                break
    return np.array(hops), np.array(path)[:, :-1]


def check_walk(state, start, length, tolerance, seed=0):
    hops, path = draw_random_walk(state.model, start, length, seed)
    compiled = state.compile()
    graph = compiled.energy_estimator.core.hop_graph
    log_ratios, ratios = load_kernel().apply_hops(compiled.wavefunction, graph, path[:1], hops)
    assert_same_logs(log_ratios, np.diff(state.log_amplitude(path, 1)), tolerance)
    expected, element = compute_hop_terms(state, path[-1])
    in_range = abs(expected.real) < 80  # the range of single precision
    assert not np.isnan(ratios[element > 0]).any()
    if (is_compared := (element > 0) & in_range).any():
        assert_same_logs(
            np.log(ratios[is_compared].astype(complex)), expected[is_compared], tolerance
        )
