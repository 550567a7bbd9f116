"""The energy of weighted, correlated samples from several chains, with its error and R-hat."""

import math
from dataclasses import dataclass

import numpy as np

from bhnqs.measurement.binning import Sums
from bhnqs.sampling import SampleBatch

# The minimum of error / |kinetic energy|, because amplitude ratios have single precision.
RELATIVE_ROUNDING_ERROR = 1e-6

_MIN_COARSE_BIN_COUNT = 16
# `coarse_error` replaces `error` if it is larger by this many standard deviations.
_SIGNIFICANCE = 2.5


def compute_chain_sums(batch: SampleBatch, origin: float, samples_per_chain: int) -> Sums:
    """[chain, column]: Σw, Σwe, Σw|e|², ΣwK, Σw², Σw²e, Σw²e² and the sample count, where w is the
    weight, e = E_loc - `origin`, and K is the local kinetic energy."""
    w, e, kinetic = batch.weight, batch.energy - origin, batch.kinetic.real
    we = w * e.real
    columns = np.c_[w, we, w * abs(e) ** 2, w * kinetic, w * w, w * we, we * we, np.ones_like(w)]
    by_sample = columns.take(batch.inverse_indices, axis=0)
    return by_sample.reshape(-1, samples_per_chain, columns.shape[1]).sum(axis=1)


@dataclass(frozen=True)
class EnergyStatistics:
    mean: float  # relative to the origin
    error: float
    rounding_error: float  # a lower bound on `error`
    variance: float
    autocorrelation_time: float  # in samples; 1 if they are independent
    r_hat: float
    samples_per_bin: float

    @classmethod
    def from_chain_sums(cls, sums: Sums) -> EnergyStatistics:
        """`sums` holds the outputs of `compute_chain_sums`, stacked as [bin, chain, column]."""
        bin_count, chain_count, _ = sums.shape
        w, we, wee, wk, ww, wwe, wwee, sample_count = sums.sum(axis=(0, 1))
        mean, rounding_error = we / w, RELATIVE_ROUNDING_ERROR * abs(wk) / w
        error = _compute_ratio_error(sums.reshape(bin_count * chain_count, -1), mean)
        # Short bins underestimate the error of a slow mode. Whole chains are always independent.
        parts = np.array_split(sums, -(-_MIN_COARSE_BIN_COUNT // chain_count))
        coarse_bins = np.concatenate([part.sum(axis=0) for part in parts])
        coarse_error = _compute_ratio_error(coarse_bins, mean)
        if coarse_error > error * (1 + _SIGNIFICANCE / math.sqrt(2 * len(coarse_bins))):
            error = coarse_error
        naive_error = math.sqrt(max(wwee - 2 * mean * wwe + mean**2 * ww, 0)) / w
        error = math.hypot(error, rounding_error)
        naive_error = math.hypot(naive_error, rounding_error)
        return cls(
            mean=mean,
            error=error,
            rounding_error=rounding_error,
            variance=max(wee / w - mean**2, 0),
            autocorrelation_time=(error / naive_error) ** 2 if naive_error else 1.0,
            r_hat=_compute_split_r_hat(sums, 100 * rounding_error),
            samples_per_bin=sample_count / (bin_count * chain_count),
        )


def _compute_ratio_error(bins: Sums, mean: float) -> float:
    residual = bins[:, 1] - mean * bins[:, 0]
    return math.sqrt(residual @ residual * len(bins) / (len(bins) - 1)) / bins[:, 0].sum()


def _compute_split_r_hat(sums: Sums, resolution: float) -> float:
    """Gelman and Rubin's ratio of the total to the within-chain deviation, on half chains."""
    halves = np.concatenate([half.sum(axis=0) for half in np.array_split(sums, 2)])
    means = halves[:, 1] / halves[:, 0]
    within_variance = np.mean(halves[:, 2] / halves[:, 0] - means**2)
    return math.sqrt(1 + means.var(ddof=1) / max(within_variance, resolution**2, 1e-300))
