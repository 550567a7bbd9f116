"""Hidden units for exp(Σ_ij J_ij q_i q_j), with q = n - filling and J_ii = 0.

These are eq. 35 and appendices A and B of Pei and Clark, with J = -ν/2. Each builder returns the
on-site table [n, site] and the units of the `representatives`, one site per translation orbit.
"""

import numpy as np

from bhnqs.constructions.units import HiddenUnit, Table
from bhnqs.model import BoseHubbard
from bhnqs.wavefunction import features
from bhnqs.wavefunction.sharing import Indices


def build_binary_units(
    coupling: Table, charge: Table, representatives: Indices, large: float
) -> tuple[Table, list[HiddenUnit]]:
    """Build a unit per site and non-zero `charge` [n]. It has h = 1 if the site has that charge."""
    units = []
    for site in representatives:
        for n in np.flatnonzero(charge):
            table = charge[n] * np.outer(charge, coupling[site])
            table[n, site] = 2 * large
            units.append(HiddenUnit(-large, table))
    return np.outer(charge != 0, np.full(len(coupling), -large)), units


def build_multivalued_units(
    model: BoseHubbard, coupling: Table, representatives: Indices, large: float
) -> tuple[Table, list[HiddenUnit]]:
    """Build a unit per site. Only h = n_i contributes, and gives S n_i² + n_i Σ_j J_ij q_j."""
    n, charge = np.arange(model.n_max + 1.0), features.build_charge_features(model)[0]
    units = []
    for site in representatives:
        table = np.outer(charge, coupling[site])
        table[:, site] = 2 * large * n
        units.append(HiddenUnit(0.0, table, -large))
    linear_term = features.compute_filling(model) * np.outer(charge, coupling.sum(axis=0))
    return -large * n[:, None] ** 2 - linear_term, units


def compute_max_field(model: BoseHubbard, coupling: Table) -> float:
    """Return the largest |Σ_j J_ij q_j| of any site in any configuration."""
    offset = features.compute_filling(model) * coupling.sum(axis=1)
    max_field = 0.0
    for sign in (1, -1):
        ordered = -np.sort(-sign * coupling, axis=1)  # descending; bosons fill the first sites
        if model.is_grand_canonical:
            n = model.n_max * (ordered > 0)
        else:
            n = (model.particles - model.n_max * np.arange(model.sites)).clip(0, model.n_max)
        max_field = max(max_field, ((ordered * n).sum(axis=1) - sign * offset).max())
    return max_field
