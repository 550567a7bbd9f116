"""The twist of the boundary conditions that defines the superfluid fraction."""

import numpy as np

from bhnqs.lattice.arrays import Floats
from bhnqs.model.bose_hubbard import BoseHubbard


def compute_winding_displacements(model: BoseHubbard) -> Floats:
    """[bond, periodic axis]: the displacement d of each hop, scaled so that the slope of <(Σ d)²>
    in imaginary time τ is the superfluid fraction.

    A phase θ d on each bond raises the energy by θ² <(Σ d)²> / 2τ, and that of N free bosons by
    θ² N Σ_bonds t_b d² / sites.
    """
    lattice, hopping = model.lattice, model.hamiltonian.hopping
    assert hopping.displacements is not None
    displacements = hopping.displacements @ lattice.vectors[list(lattice.periodic_axes)].T
    free_response = model.particles / model.sites * -hopping.coefficients @ displacements**2
    return displacements / np.sqrt(2 * free_response)
