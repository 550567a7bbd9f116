"""The energy per site at weak and at strong coupling, as in Fig. 1a of Pei and Clark."""

import numpy as np

from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard

_MAX_SITE_COUNT = 2048  # limit for diagonalising the hopping matrix


def compute_limiting_energies(model: BoseHubbard, couplings: Floats) -> dict[str, Floats]:
    """Return each approximation that applies to `model`, by name, at the U > 0 of `couplings`."""
    hamiltonian = model.hamiltonian
    is_uniform = model.symmetry.site_orbit_count == 1
    if model.is_grand_canonical or hamiltonian.density_density or not is_uniform:
        return {}
    filling, hopping = model.particles / model.sites, -hamiltonian.hopping.coefficients
    shift = filling * hamiltonian.site_energies[0]
    curves = {}
    if model.n_max > max(filling, 1) and (hopping > 0).all():
        weak_coupling = (
            shift - 2 * filling * hopping.sum() / model.sites + couplings * filling**2 / 2
        )
        curves["weak coupling"] = weak_coupling
        if model.sites <= _MAX_SITE_COUNT:
            curves["Bogoliubov"] = weak_coupling + _compute_zero_point_energy(
                model, couplings * filling
            )
    if filling.is_integer() and 0 < filling < model.n_max:
        # Second order: each direction of each bond makes a doublon and a holon, at the cost U.
        second_order = 2 * (hopping**2).sum() / model.sites * filling * (filling + 1) / couplings
        curves["strong coupling"] = shift + couplings * filling * (filling - 1) / 2 - second_order
    return curves


def _compute_zero_point_energy(model: BoseHubbard, mean_fields: Floats) -> Floats:
    """The mean over modes of (√(ε (ε + 2Un)) - ε - Un) / 2, with ε from the band's bottom."""
    levels = np.linalg.eigvalsh(model.hamiltonian.hopping.build_matrix(model.sites))
    kinetic = (levels - levels[0])[:, None]
    return (np.sqrt(kinetic * (kinetic + 2 * mean_fields)) - kinetic - mean_fields).mean(axis=0) / 2
