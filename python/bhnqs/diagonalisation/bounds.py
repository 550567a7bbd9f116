"""Rigorous lower bounds on E(N) - μN, with which a search over N excludes most sectors."""

import numpy as np

from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard

type _Bound = tuple[Floats | float, Floats | float]  # a term [site, occupation] plus a term [N]


def compute_lower_bounds(model: BoseHubbard) -> Floats:
    """Return a bound for each N from 0 to sites * n_max.

    Each candidate bound replaces the two-site terms by single-site terms. Return their maximum.
    """
    hamiltonian, site_count = model.hamiltonian, model.sites
    occupations, particles = np.arange(model.n_max + 1), np.arange(site_count * model.n_max + 1)
    hopping_sums = abs(hamiltonian.hopping).sum_by_site(site_count)
    one_body_bounds: list[_Bound] = [
        # Each boson has at least the energy of the lowest orbital.
        (0.0, np.linalg.eigvalsh(hamiltonian.build_one_body_matrix())[0] * particles),
        # |b+_i b_j + h.c.| is at most n_i + n_j.
        (np.outer(hamiltonian.site_energies - hopping_sums, occupations), 0.0),
    ]
    # 2 n_i n_j = n_i^2 + n_j^2 - (n_i - n_j)^2 = (n_i + n_j)^2 - n_i^2 - n_j^2. If all V_ij >= 0,
    # Cauchy-Schwarz gives sum V_ij (n_i + n_j)^2 >= (N min_i sum_j V_ij)^2 / sum V_ij.
    interaction_sums = abs(hamiltonian.density_density).sum_by_site(site_count)
    squares = np.outer(-interaction_sums / 2, occupations**2)
    interaction_bounds: list[_Bound] = [(squares, 0.0)]
    if interaction_sums.any() and not hamiltonian.scales.pair_attraction:
        repulsion = (interaction_sums.min() * particles) ** 2 / interaction_sums.sum()
        interaction_bounds = [(0.0, 0.0), (squares, repulsion)]

    bounds = [
        _minimise_site_sums(hamiltonian.on_site + one_body + interaction)
        + one_body_offset
        + interaction_offset
        for one_body, one_body_offset in one_body_bounds
        for interaction, interaction_offset in interaction_bounds
    ]
    return np.max(bounds, axis=0)


def compute_canonical_bounds(model: BoseHubbard) -> Floats:
    """Return lower bounds on E(N): those of `compute_lower_bounds`, plus μN."""
    bounds = compute_lower_bounds(model)
    return bounds + (model.mu or 0.0) * np.arange(len(bounds))


def tighten_bounds(model: BoseHubbard, bounds: Floats, particles: int, energy: float) -> Floats:
    """Raise `bounds` for N > `particles`, given the ground-state `energy` of that sector.

    Without attraction E(N) / N does not decrease with N: any k of the N bosons have the fraction
    k / N of the one-body energy, and a smaller fraction of the interaction energy.
    """
    if particles == 0 or model.hamiltonian.scales.has_attraction:
        return bounds
    counts = np.arange(len(bounds))
    return np.where(counts > particles, np.maximum(bounds, counts * energy / particles), bounds)


def _minimise_site_sums(terms: Floats) -> Floats:
    """For each N, minimise Σ_i `terms`[i, n_i] subject to Σ_i n_i = N. Convexity is not needed."""
    minima = np.zeros(1)
    for site_terms in terms:
        extended = np.full(len(minima) + len(site_terms) - 1, np.inf)
        for occupation, term in enumerate(site_terms):
            window = extended[occupation : occupation + len(minima)]
            np.minimum(window, minima + term, out=window)
        minima = extended
    return minima
