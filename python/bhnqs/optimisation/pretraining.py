"""The smaller model on which the filters of conv are pretrained at a lower cost."""

import math

from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard

_PRETRAINING_SITE_COUNT = 100
_MIN_SITE_RATIO = 2.5  # original site count / pretraining site count
_MIN_PARTICLE_COUNT = 16


def build_pretraining_model(model: BoseHubbard) -> BoseHubbard | None:
    """`model` at the same filling on about 100 sites.

    None if `model` is not much larger, or if its local correlations depend on the lattice size, as
    they do with a potential, an open boundary, a density wave or a bound cluster.
    """
    lattice = model.lattice
    if not lattice.dimension or model.is_grand_canonical or "open" in lattice.boundary:
        return None
    if model.site_energies.any() or model.hamiltonian.scales.can_break_symmetry:
        return None
    cell_count = _PRETRAINING_SITE_COUNT * math.prod(lattice.shape) / lattice.sites
    max_side = int(cell_count ** (1 / lattice.dimension) + 1e-9)
    smaller = Lattice.from_shape([min(side, max_side) for side in lattice.shape], lattice.name)
    # Round towards the nearest integer filling, so that both models have the same defects.
    particles = model.particles * smaller.sites / model.sites
    is_below = particles < math.floor(model.particles / model.sites + 0.5) * smaller.sites
    particles = math.ceil(particles) if is_below else math.floor(particles)
    if model.sites < _MIN_SITE_RATIO * smaller.sites or particles < _MIN_PARTICLE_COUNT:
        return None
    return model.replace(lattice=smaller, potential=None, particles=particles, n_max=model.n_max)
