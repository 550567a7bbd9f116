"""Checks the memory and the operation count of a Fock basis before it is built."""

import math
from decimal import Decimal

import bhnqs._fock as _fock
from bhnqs.errors import InputError
from bhnqs.model import BoseHubbard
from bhnqs.operators import FockSpace
from bhnqs.runtime import check_memory

_MAX_OPERATION_COUNT = 10**12
_NEGLIGIBLE_BYTES = 2**24
# In CPU seconds; the first two are for all iterations of Lanczos.
_COST_PER_ROW, _COST_PER_ELEMENT, _COST_PER_IMAGE = 4e-6, 2e-7, 5e-10
_REMEDY = "use a smaller `shape`, fewer `particles` or a lower `n_max`, or sample with `solve`"


def check_resource_limits(
    model: BoseHubbard, dimension: int, group_size: int, bytes_per_row: int, hop_count: int = 0
) -> None:
    """Raise `InputError` if `dimension` configurations need too much memory or computation.

    `bytes_per_row` is the caller's own storage per orbit, and `hop_count` is per configuration.
    """
    description = f"a Fock basis of {Decimal(dimension):.3g} configurations"
    # A row has its occupations (twice while they are gathered), its orbit size, its key, and up
    # to four slots of the index.
    required_bytes = dimension // group_size * (2 * model.sites + 80 + bytes_per_row)
    if required_bytes > _NEGLIGIBLE_BYTES:
        check_memory(required_bytes, description, _REMEDY)
    # Symmetry divides the row count by `group_size`, but multiplies the cost of a look-up by it.
    if (operation_count := dimension * (model.sites + hop_count)) > _MAX_OPERATION_COUNT:
        raise InputError(
            f"Building {description} would take about {Decimal(operation_count):.1e} operations, "
            f"and the limit is {_MAX_OPERATION_COUNT:.0e}; {_REMEDY}."
        )


def estimate_lanczos_cost(sector: BoseHubbard, group_size: int, with_response: bool) -> float:
    """The CPU seconds for the ground state and its observables; infinite beyond the limits."""
    try:
        check_sector_size(sector, group_size)
    except InputError:
        return math.inf
    hop_count = _count_hops(sector)
    # A look-up hashes all images of a configuration. The one-body matrix needs all pairs of sites.
    lookup_count = 2 * hop_count + sector.sites * min(sector.sites, sector.particles) / 2
    row_cost = (
        _COST_PER_ELEMENT * hop_count + _COST_PER_ROW + _COST_PER_IMAGE * group_size * lookup_count
    )
    # The current of the superfluid fraction has fewer symmetries.
    response_factor = 1 + 2 * with_response * len(sector.lattice.periodic_axes)
    return sector.space.dimension / group_size * row_cost * response_factor


def check_sector_size(sector: BoseHubbard, group_size: int) -> None:
    """Raise `InputError` if the sector's Hamiltonian and Lanczos vectors exceed the limits."""
    hop_count = _count_hops(sector)
    bytes_per_row = 12 * hop_count + 8 * (_fock.LANCZOS_VECTOR_COUNT + 8)
    check_resource_limits(sector, sector.space.dimension, group_size, bytes_per_row, hop_count)


def _count_hops(sector: BoseHubbard) -> int:
    """The mean number of allowed hops per configuration, rounded up."""
    sites, particles, n_max = sector.sites, sector.particles, sector.n_max
    dimension = sector.space.dimension
    # A hop from i to j needs n_i > 0 and n_j < n_max. Inclusion-exclusion counts the
    # configurations that allow it.
    blocked = sum(FockSpace(sites - 1, n_max, particles - n).dimension for n in (0, n_max))
    allowed = dimension - blocked + FockSpace(sites - 2, n_max, particles - n_max).dimension
    return 2 * len(sector.hamiltonian.hopping) * allowed // dimension + 1
