"""Loads the on-site energies from an array or a file."""

from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from bhnqs.errors import InputError
from bhnqs.lattice.arrays import Floats, freeze_array
from bhnqs.lattice.lattice import Lattice
from bhnqs.lattice.limits import check_coupling
from bhnqs.lattice.readers.potential_file import read_potential

type Potential = ArrayLike | str | PathLike[str]


def load_potential(potential: Potential, lattice: Lattice) -> Floats:
    """Return a finite value per site, in site order."""
    if isinstance(potential, str | PathLike):
        potential = read_potential(potential, lattice)
    try:
        values = np.asarray(potential).astype(float, casting="same_kind")
    except TypeError, ValueError:
        raise InputError("`potential` must be real numbers, one per site, or a file.") from None
    site_count, shape = lattice.sites, lattice.shape
    sublattice_count = int(lattice.sublattice.max()) + 1
    shapes = (site_count,), (site_count, 1), (1, site_count), shape, (*shape, sublattice_count)
    if values.size != site_count or values.shape not in shapes:
        raise InputError(
            f"`potential` has shape {values.shape}, but needs a value for each of the "
            f"{site_count} sites, in a list or in the lattice's shape."
        )
    site = int(np.abs(values).argmax())  # argmax selects a NaN if there is one
    check_coupling(float(values.flat[site]), "potential", f" at site {site}")
    return freeze_array(values.ravel(), np.float64)
