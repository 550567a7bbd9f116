"""The Jastrow potential of a state, in real and momentum space."""

import numpy as np
from numpy.typing import ArrayLike

from bhnqs.estimate import Estimate
from bhnqs.model import BoseHubbard
from bhnqs.observables.momentum import MomentumGrid


def compute_jastrow_observables(model: BoseHubbard, nu: ArrayLike) -> dict[str, Estimate]:
    """Return `nu` of the factor exp(-½ Σ_ij ν_ij n_i n_j), and ν_q = Σ_R ν(R) exp(i q R).

    Without translation symmetry, ν_q is averaged over the origin of R.
    """
    potential = np.asarray(nu, float)
    observables = {"jastrow_potential": Estimate.exact(potential)}
    if model.lattice.dimension:
        grid = MomentumGrid(model.lattice, np.arange(potential.size).reshape(potential.shape))
        transform = grid.transform_pairs(potential.reshape(1, -1))[0]
        observables["jastrow_potential_momentum"] = Estimate.exact(transform)
    return observables
