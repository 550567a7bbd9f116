"""Tests whether the paths are long enough, and whether their chains have equilibrated."""

import numpy as np
from numpy.typing import NDArray

from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard
from bhnqs.observables.moments import Rows, build_jackknife_estimate
from bhnqs.projection.density_modes import build_density_modes

MOMENT_COUNT = 5

_SIGNIFICANCE = 4.0  # in standard errors; many probes are tested, at many checks


class Probes:
    """Functions x of the occupations that overlap with slow modes: the diagonal energy, long
    wavelengths of the density and their squares, and the occupation of each site."""

    def __init__(self, model: BoseHubbard, density: Floats) -> None:
        self._hamiltonian, self._modes = model.hamiltonian, build_density_modes(model)
        self._density = density
        self._energy_origin = model.hamiltonian.compute_diagonal(density.round().astype(int))
        self.global_count = 1 + 2 * len(self._modes)  # the probes before the occupations

    def compute_sums(self, snapshots: NDArray[np.uint8]) -> Floats:
        """From `snapshots` [chain, sweep, slice, site], return sums [chain, moment, probe] over the
        sweeps. With m the mean over the slices, the moments are m(x), m(x)², m(x²), the mean
        squared change of x in half a projection time, and m(x) over the central half."""
        deviations = snapshots - self._density
        modes = deviations @ self._modes.T
        energies = self._hamiltonian.compute_diagonal(snapshots) - self._energy_origin
        x = np.concatenate([energies[..., None], modes, modes**2, deviations], axis=-1)
        count = x.shape[2]
        lag = count // 4
        means, changes = x.mean(axis=2), x[:, :, lag:] - x[:, :, :-lag]
        moments = [
            means.sum(axis=1),
            (means**2).sum(axis=1),
            np.einsum("cstp,cstp->cp", x, x) / count,
            np.einsum("cstp,cstp->cp", changes, changes) / (count - lag),
            x[:, :, lag:-lag].sum(axis=(1, 2)) / (count - 2 * lag),
        ]
        return np.stack(moments, axis=1)


def estimate_max_autocorrelation(moments: Rows) -> float:
    """The largest autocorrelation of a probe over half a projection time, less three errors.

    `moments` is [row, moment, probe], per sweep.
    """
    mean, _, square, squared_change, _ = np.moveaxis(moments, 1, 0)
    variance = square - mean**2
    is_varying = (variance > 1e-9 * square).all(axis=0)
    rows = 1 - squared_change[:, is_varying] / (2 * variance[:, is_varying])
    autocorrelation = build_jackknife_estimate(rows)
    return float(np.max(autocorrelation.mean - 3 * autocorrelation.error, initial=0))


def depends_on_position(moments: Rows) -> bool:
    """Whether a probe differs between the centre and the edges of the measured part of the path."""
    return differs_from_zero(moments[:, -1] - moments[:, 0], scale=np.sqrt(moments[0, 2]))


def differs_from_zero(rows: Rows, scale: Floats | float = 0.0) -> bool:
    difference = build_jackknife_estimate(rows)
    return bool(np.any(abs(difference.mean) > _SIGNIFICANCE * difference.error + 1e-9 * scale))


def estimate_correlated_sweep_count(moments: Rows, sweep_count: int) -> float:
    """The number of sweeps per independent sample, for the slowest probe. `sweep_count` is the
    total of all chains."""
    mean, squared_mean = build_jackknife_estimate(moments[:, 0]), moments[0, 1]
    variance = squared_mean - mean.mean**2
    is_varying = variance > 1e-9 * squared_mean
    return float(
        np.max(sweep_count * mean.error[is_varying] ** 2 / variance[is_varying], initial=1)
    )
