"""Models in which no boson can hop. H is diagonal, so they are solved without projection."""

import numpy as np
from numpy.typing import NDArray

from bhnqs.estimate import Estimate
from bhnqs.model import BoseHubbard
from bhnqs.observables import Moments, derive_observables, get_holon_doublon_occupations


def has_one_configuration(model: BoseHubbard) -> bool:
    return model.particles in (0, model.sites * model.n_max)


def can_hop(model: BoseHubbard) -> bool:
    return not (has_one_configuration(model) or model.hamiltonian.is_diagonal)


def find_lowest_configuration(model: BoseHubbard) -> tuple[NDArray[np.int64], bool]:
    """Minimise the sum of the single-site energies by dynamic programming over the sites.

    Return a configuration of the lowest energy, and whether it is unique.
    """
    if has_one_configuration(model):
        return np.full(model.sites, model.particles // model.sites), True
    occupations, totals = np.arange(model.n_max + 1), np.arange(model.particles + 1)
    # [occupation, total]: the bosons on the preceding sites. Index -1 selects an infinite energy.
    preceding = (totals - occupations[:, None]).clip(-1)
    energy, degeneracy = np.r_[0, np.full(len(totals), np.inf)], np.ones(len(totals) + 1)
    hamiltonian = model.hamiltonian
    scale = hamiltonian.scales.contact + abs(hamiltonian.site_energies).max()
    tolerance = 1e-12 * scale * model.particles
    best_occupations = []  # [site][total]
    for site_terms in hamiltonian.single_site_table:
        candidates = energy[preceding] + site_terms[:, None]
        energy[:-1] = candidates.min(axis=0)
        is_lowest = candidates <= energy[:-1] + tolerance
        degeneracy[:-1] = (degeneracy[preceding] * is_lowest).sum(axis=0).clip(max=2)
        best_occupations.append(candidates.argmin(axis=0).astype(np.uint8))
    n = np.zeros(model.sites, np.int64)
    for site in reversed(range(model.sites)):
        n[site] = best_occupations[site][model.particles - n.sum()]
    return n, bool(degeneracy[-2] == 1)


def compute_fock_state_observables(model: BoseHubbard, n: NDArray[np.int64]) -> dict[str, Estimate]:
    """The occupations `n` [site] must be invariant under the model's symmetry group."""
    symmetry, (holon, doublon) = model.symmetry, get_holon_doublon_occupations(model)
    sites = np.unique(symmetry.site_orbit, return_index=True)[1]
    i, j = np.divmod(np.unique(symmetry.pair_orbit, return_index=True)[1], model.sites)
    occupation = n[sites, None] == np.arange(model.n_max + 1)
    correlations = n[i] * n[j], (n[i] == doublon) & (n[j] == holon), n[i] * (i == j)
    rows = [np.asarray(moment, float)[None] for moment in (0, occupation, *correlations)]
    observables = derive_observables(model, Moments(*rows))
    if axis_count := model.lattice.boundary.count("periodic"):
        observables["superfluid_fraction"] = Estimate.exact(0)
        observables["superfluid_fraction_by_axis"] = Estimate.exact(np.zeros(axis_count))
    return observables
