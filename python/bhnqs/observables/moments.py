"""The expectation estimate from which all observables follow."""

from dataclasses import dataclass

import numpy as np

from bhnqs.estimate import Estimate
from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard

type Rows = Floats
"""Row 0 is the value from all bins. Row k + 1, if present, is the value without bin k."""

_COLUMNS_PER_BLOCK = 512  # a block of rows then fits in the CPU cache


@dataclass
class Moments:
    """Expectation estimate as `Rows`, each the average over an orbit of `model.symmetry`."""

    kinetic_energy: Rows  # [row], the total
    occupation: Rows  # [row, site orbit, x]: P(n_i = x)
    density_density: Rows  # [row, pair orbit]: <n_i n_j>
    doublon_holon: Rows  # [row, pair orbit]: <D_i H_j>
    one_body: Rows | None  # [row, pair orbit]: <b+_i b_j>, symmetric in i and j


def get_holon_doublon_occupations(model: BoseHubbard) -> tuple[int, int]:
    """Return m - 1 and m + 1, where m is the rounded filling, or 1 if that is larger."""
    particles = model.mean_field.density.sum() if model.is_grand_canonical else model.particles
    filling = max(1, int(particles / model.sites + 0.5))
    return filling - 1, filling + 1


def build_jackknife_estimate(rows: Rows) -> Estimate:
    if len(rows) == 1:
        return Estimate.exact(rows[0].copy())
    if rows.ndim != 2:
        return Estimate.from_jackknife(rows[0].copy(), rows[1:])
    blocks = np.split(rows, range(_COLUMNS_PER_BLOCK, rows.shape[1], _COLUMNS_PER_BLOCK), axis=1)
    errors = [Estimate.from_jackknife(block[0], block[1:]).error for block in blocks]
    return Estimate(rows[0].copy(), np.concatenate(errors))
