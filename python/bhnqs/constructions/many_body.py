"""Hidden units for exp(-ξ Σ_i Q_i): appendices A and C of Pei and Clark, and their real forms.

In the paper, one unit is active for each holon or doublon that has no partner on a neighbouring
site. For ξ > 0 its bias is complex. The real form adds -ξ to log ψ for every holon and doublon. One
unit per neighbour cancels that term, and is active if its neighbour is the first partner.
"""

import math
from functools import partial

import numpy as np

from bhnqs.constructions.units import (
    Condition,
    HiddenUnit,
    Table,
    build_indicator_unit,
    compute_bias,
)
from bhnqs.model import BoseHubbard
from bhnqs.wavefunction import features
from bhnqs.wavefunction.families import FAMILIES
from bhnqs.wavefunction.sharing import Indices


def build_many_body_units(
    model: BoseHubbard,
    ansatz: str,
    xi: float,
    centres: Indices,
    representatives: Indices,
    large: float,
    is_real: bool,
) -> tuple[Table, list[HiddenUnit]]:
    """Return the on-site table [n, site] and the units of the `representatives`, for ξ ≠ 0.

    A site's charge is its occupation minus `centres` [site].
    """
    multivalued = FAMILIES[ansatz].is_multivalued
    charges = np.arange(model.n_max + 1.0)[:, None] - centres
    is_quadratic = multivalued & (centres == features.compute_filling(model))
    fit_table = partial(_fit_to_features, model, ansatz)

    # The paper's quadratic penalties are valid only for charges from -1 to 1.
    def require_charge(site: int, charge: int) -> Condition:
        q = charges[:, site]
        return site, (q - charge) ** 2 if is_quadratic[site] else fit_table(1.0 * (q != charge))

    def exclude_charge(site: int, charge: int) -> Condition:
        q = charges[:, site]
        return site, q * (q + charge) if is_quadratic[site] else fit_table(1.0 * (q == charge))

    uses_cancellation = is_real and xi > 0
    bias, quadratic_bias = compute_bias(xi if uses_cancellation else -xi), 0.0
    if multivalued and is_real:  # suppress all terms except h = 0 and h = 1
        bias, quadratic_bias = bias + large, -large
    elif multivalued:
        bias = _compute_log_tau(xi, model.n_max)
    build_unit = partial(
        build_indicator_unit, model, large=large, bias=bias, quadratic_bias=quadratic_bias
    )
    units = []
    for site in representatives:
        neighbours = np.flatnonzero(model.lattice.distances[site] == 1).tolist()
        for charge in (-1, 1):
            on_site = require_charge(site, charge)
            no_partner = [exclude_charge(j, -charge) for j in neighbours]
            if uses_cancellation:
                for m, j in enumerate(neighbours):
                    units.append(build_unit([on_site, *no_partner[:m], require_charge(j, -charge)]))
            else:
                units.append(build_unit([on_site, *no_partner]))
    return -xi * uses_cancellation * fit_table(1.0 * (abs(charges) == 1)), units


def _fit_to_features(model: BoseHubbard, ansatz: str, table: Table) -> Table:
    """Return a table [n, ...] that `ansatz` can express. It equals `table` for |charge| ≤ 1."""
    charges = features.build_charge_features(model)[0]
    is_exact = abs(charges) <= 1
    if FAMILIES[ansatz].is_multivalued:
        coefficients = np.polyfit(charges[is_exact], table[is_exact], is_exact.sum() - 1)
        return np.vander(charges, is_exact.sum()) @ coefficients
    if ansatz == "HD":
        table[~is_exact] = table[features.compute_filling(model)]
    return table


def _compute_log_tau(xi: float, n_max: int) -> complex:
    """Return log τ for the smallest root of Σ_(p = 0 .. n_max) τ^p = exp(-ξ)."""
    roots = np.roots([1.0] * n_max + [-math.expm1(-xi)]).astype(complex)
    smallest = roots[abs(roots).argmin()]
    return complex(np.log(smallest or math.expm1(-xi) + 0j))  # np.roots rounds a small τ to 0
