"""The default cutoff: the largest occupation of a site if the user gives no `n_max`."""

import math

import numpy as np

from bhnqs.errors import InputError
from bhnqs.lattice.graphs import is_balanced_bipartite
from bhnqs.lattice.limits import MAX_OCCUPATION
from bhnqs.model.mean_field import MeanField
from bhnqs.model.terms import Terms


def compute_default_cutoff(terms: Terms, mean_field: MeanField) -> int:
    """min(N, ⌈n + 1 + 6σ⌉) at the peak density n, with σ² = n / (1 + 2Un/(zt)); at least 1."""
    if terms.particles is None:
        if terms.repulsion <= 0 and _is_vacuum_stable(terms):
            return 1
        _check_energy_is_bounded(terms)
        cutoff = _compute_sufficient_cutoff(terms, _estimate_peak_density(terms, mean_field))
    elif terms.repulsion < 0:
        cutoff = terms.particles  # attraction can put all bosons on one site
    else:
        cutoff = min(
            terms.particles, _compute_sufficient_cutoff(terms, float(mean_field.density.max()))
        )
    if cutoff > MAX_OCCUPATION:
        remedy = "Lower `mu`" if terms.particles is None else "Lower `particles`"
        raise InputError(
            f"This model needs occupations of up to {cutoff}, but the limit is "
            f"{MAX_OCCUPATION}. {remedy}, raise `U`, or truncate the model with `n_max`."
        )
    return max(cutoff, 1)


def _compute_sufficient_cutoff(terms: Terms, density: float) -> int:
    # V > 0 lowers the energy of a density wave and V < 0 that of a cluster, as a smaller U would.
    repulsion = max(terms.U - terms.zV, terms.U / 2) if terms.zV > 0 else terms.repulsion
    if terms.zV > 0.75 * terms.U:  # the bosons may all move to one sublattice
        density *= 2 if is_balanced_bipartite(terms.lattice.sites, terms.lattice.bonds) else 3
    variance = terms.estimate_number_variance(density, repulsion)
    # A dense superfluid fluctuates more than that: Bogoliubov's σ² is n / √(1 + 2Un/(zt)).
    margin = max(1 + 6 * math.sqrt(variance), 4 * (density * variance) ** 0.25)
    return math.ceil(density + margin - 1e-9)


def _estimate_peak_density(terms: Terms, mean_field: MeanField) -> float:
    """The largest density at the given μ, plus a margin for the neighbouring values of N."""
    if terms.is_uniform:
        # The condensate's density; a Mott plateau lies up to one boson higher, half on average.
        return max(terms.zt - float(terms.shifted_energies[0]), 0.0) / (terms.U + terms.zV) + 0.5
    return float(mean_field.density.max()) + 0.5


def _is_vacuum_stable(terms: Terms) -> bool:
    """Whether no interaction attracts and even the first boson costs energy."""
    if terms.U < 0 or terms.zV < 0:
        return False
    if terms.is_uniform:
        return float(terms.shifted_energies[0]) > terms.zt
    one_body_matrix = np.diag(terms.shifted_energies) + terms.hopping.build_matrix(
        terms.lattice.sites
    )
    return bool(np.linalg.eigvalsh(one_body_matrix)[0] > 0)


def _check_energy_is_bounded(terms: Terms) -> None:
    if terms.repulsion > 0:
        return
    min_U = f"{-terms.zV:g}, which is z|V|" if terms.zV < 0 else "0"
    raise InputError(
        f"With `mu` and `U={terms.U:g}` no repulsion limits the occupations, so the energy is "
        f"unbounded below. Raise `U` above {min_U}, or set `particles` or `n_max`."
    )
