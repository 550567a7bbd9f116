"""Estimates from the binned sums of cpp/projection/sums.hpp, as jackknife rows."""

import numpy as np

from bhnqs.lattice.arrays import Floats
from bhnqs.measurement.binning import compute_jackknife_sums
from bhnqs.observables.moments import Rows
from bhnqs.projection.plan import CORRECTION_LENGTHS, MAX_LAG, Plan

_CORRECTION_OFFSET = 3  # the column of the first sum of a correction G
_PATH_SCALAR_OFFSET = _CORRECTION_OFFSET + 4 * len(CORRECTION_LENGTHS)
_LAGS = (MAX_LAG // 4, MAX_LAG // 2, MAX_LAG)


def select_last_scalars(bins: Floats, path_scalar_count: int) -> Floats:
    """Remove the leading path scalars from the rows of `bins`, until `path_scalar_count` remain."""
    head, tail = np.split(bins, [_PATH_SCALAR_OFFSET], axis=-1)
    by_scalar = tail.reshape(*bins.shape[:-1], 3 * (MAX_LAG + 1), -1)[..., -path_scalar_count:]
    return np.concatenate([head, by_scalar.reshape(*bins.shape[:-1], -1)], axis=-1)


def get_scalar_row_size(path_scalar_count: int) -> int:
    return _PATH_SCALAR_OFFSET + 3 * (MAX_LAG + 1) * path_scalar_count


class Sums:
    """Computes estimates from `bins` [time, group of populations, column].

    The axis `length` of a result runs over a quarter, a half and the whole of the correction length
    or of the projection time. Its last entry is the best estimate.
    """

    def __init__(self, bins: Floats, plan: Plan) -> None:
        self._bins, self.plan = bins, plan
        rows = compute_jackknife_sums(bins.reshape(-1, bins.shape[-1]))
        self.bin_count = len(rows) - 1
        step_count, self.hop_count, variance_sum = rows[0, :_CORRECTION_OFFSET].tolist()
        self.log_weight_variance = variance_sum / step_count
        # [row, length]: the sums of G without the latest step, G, log G and (log G)².
        self._previous_corrections, self._corrections, logs, squared_logs = (
            rows[:, _CORRECTION_OFFSET + k : _PATH_SCALAR_OFFSET : 4] for k in range(4)
        )
        mean_logs = logs[0] / step_count
        self.correction_variances = squared_logs[0] / step_count - mean_logs**2  # [length]
        self.mean_log_correction = float(mean_logs[-1])
        self._norm = self._corrections[:, -1]
        # [row, moment, lag, scalar]; the moments of a scalar x are x, x² and (x(0) - x(lag))².
        self._path_scalars = rows[:, _PATH_SCALAR_OFFSET:].reshape(len(rows), 3, MAX_LAG + 1, -1)

    def compute_energy(self) -> Rows:
        """[row, length]: the energy E, from the growth exp(-τ (E - E_ref)) of the weights."""
        log_growth = np.log(self._corrections / self._previous_corrections)
        return self.plan.reference_energy - log_growth / self.plan.time_step

    def compute_energy_by_half(self) -> list[Rows]:
        """The energies of the first and the second half of the run; one energy if it is one bin."""
        halves = np.array_split(self._bins, min(2, len(self._bins)))
        return [Sums(half, self.plan).compute_energy()[:, -1] for half in halves]

    def compute_diagonal_energy(self) -> Rows:
        """[row, length]: the diagonal energy, by forward walking."""
        sums = self._path_scalars[:, 0, _LAGS, 0]
        return self.plan.reference_energy + sums / self._norm[:, None]

    def compute_autocorrelation(self) -> Rows:
        """[row, scalar]: the autocorrelation, over half the projection time, of the diagonal energy
        and of each density mode. Constant scalars are omitted."""
        means, squares, changes = np.moveaxis(self._path_scalars, 1, 0)
        lags, norm = [0, MAX_LAG // 2], self._norm[:, None, None]
        variance_sum = (squares[:, lags] / norm - (means[:, lags] / norm) ** 2).sum(axis=1)
        is_varying = variance_sum[0] > 1e-9 * squares[0, 0] / self._norm[0]
        squared_change = changes[:, lags[1]] / self._norm[:, None]
        return 1 - squared_change[:, is_varying] / variance_sum[:, is_varying].clip(1e-300)
