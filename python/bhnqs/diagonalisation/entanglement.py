"""The purity of a region, from all the amplitudes of a state."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from bhnqs.diagonalisation.basis import (
    BATCH_ENTRY_COUNT,
    AmplitudeFunction,
    Amplitudes,
    iterate_batches,
)
from bhnqs.errors import InputError
from bhnqs.model import BoseHubbard
from bhnqs.operators import FockSpace
from bhnqs.runtime import check_memory


class _Subsystem:
    """The sites in `mask`, with any of `particle_counts` bosons on them."""

    def __init__(self, mask: NDArray[np.bool_], n_max: int, particle_counts: Iterable[int]) -> None:
        self.mask = mask
        self.sectors = [FockSpace(int(mask.sum()), n_max, count) for count in particle_counts]
        self.dimension = sum(sector.dimension for sector in self.sectors)


def compute_purity(
    model: BoseHubbard, amplitude: AmplitudeFunction, region: Iterable[int]
) -> float:
    """Tr ρ² = |M M†|², where M[a, b] is the amplitude of a in `region` and b outside it."""
    mask = _build_mask(model.sites, region)
    if mask.all() or not mask.any():
        return 1.0
    blocks = (
        (_Subsystem(mask, model.n_max, inside), _Subsystem(~mask, model.n_max, outside))
        for inside, outside in _list_blocks(model, int(mask.sum()))
    )
    return sum(_compute_block_purity(amplitude, *subsystems) for subsystems in blocks)


def _compute_block_purity(amplitude: AmplitudeFunction, *subsystems: _Subsystem) -> float:
    # Both subsystems have the same purity, so only the smaller density matrix is built.
    small, large = sorted(subsystems, key=lambda subsystem: subsystem.dimension)
    size, site_count = small.dimension, len(small.mask)
    check_memory(48 * size**2, "the reduced density matrix", "choose a smaller region")
    rows = np.concatenate([*iterate_batches(small.sectors, size)])
    density_matrix: Amplitudes = np.zeros((size, size))
    for columns in iterate_batches(
        large.sectors, max(256, BATCH_ENTRY_COUNT // (site_count * size))
    ):
        occupations = np.empty((len(columns), size, site_count), np.uint8)
        occupations[..., small.mask], occupations[..., large.mask] = rows, columns[:, None]
        block = amplitude(occupations)
        density_matrix = density_matrix + block.T @ block.conj()
    return float(np.sum(np.abs(density_matrix) ** 2))


def _list_blocks(model: BoseHubbard, region_size: int) -> list[tuple[Iterable[int], Iterable[int]]]:
    """List the particle counts inside and outside the region for each block of M."""
    max_inside, max_outside = region_size * model.n_max, (model.sites - region_size) * model.n_max
    if model.is_grand_canonical:
        return [(range(max_inside + 1), range(max_outside + 1))]
    total = model.particles
    inside_counts = range(max(0, total - max_outside), min(total, max_inside) + 1)
    return [([inside], [total - inside]) for inside in inside_counts]


def _build_mask(site_count: int, region: Iterable[int]) -> NDArray[np.bool_]:
    sites = list(region)
    if len(set(sites)) < len(sites) or not set(sites) <= set(range(site_count)):
        raise InputError(
            f"The region {sites} is invalid for {site_count} sites; "
            f"list sites from 0 to {site_count - 1}, each once."
        )
    return np.isin(np.arange(site_count), sites)
