"""Combinations of the occupations that detect slow modes."""

import numpy as np

from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard

_ORIGIN_COUNT = 3


def build_density_modes(model: BoseHubbard) -> Floats:
    """[mode, site]: coefficients f_i such that Σ_i f_i n_i overlaps with slow density modes.

    The distances from mutually distant origins detect dipole modes. The potential and the
    mean-field density detect breathing modes, and the transport of bosons across a Mott plateau.
    """
    distances, density = model.lattice.distances, model.mean_field.density
    origins = [int(distances[0].argmax())]
    while len(origins) < min(_ORIGIN_COUNT, model.sites):
        origins.append(int(distances[origins].min(axis=0).argmax()))
    modes = np.vstack([distances[origins], model.site_energies, density])
    modes = modes[np.ptp(modes, axis=1) > 1e-9 * abs(modes).max(axis=1)]
    return modes - (modes @ density / density.sum())[:, None]
