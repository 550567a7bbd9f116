"""Statistical tests of the sums of a projection for systematic errors."""

import math

import numpy as np

from bhnqs.model import BoseHubbard
from bhnqs.observables.moments import Rows, build_jackknife_estimate
from bhnqs.projection.plan import CORRECTION_LENGTHS
from bhnqs.projection.sums import Sums

MIN_BIN_COUNT = 16  # for reliable errors
_SIGNIFICANCE = 3.0  # in standard errors


def estimate_correction_variance(sums: Sums) -> float:
    """Estimate the variance of log G for the longest correction G.

    Few bins underestimate it, so the shorter corrections are then scaled to its length too.
    """
    scaled = sums.correction_variances * CORRECTION_LENGTHS[-1] / np.array(CORRECTION_LENGTHS)
    return float(scaled.max() if sums.bin_count < MIN_BIN_COUNT else scaled[-1])


def estimate_energy_bias(sums: Sums) -> float:
    """Estimate the residual bias from population control or from incomplete equilibration."""
    if sums.bin_count < MIN_BIN_COUNT:
        return 0.0
    bias = _estimate_truncation_error(sums.compute_energy())
    if len(halves := sums.compute_energy_by_half()) == 2:
        first, second = map(build_jackknife_estimate, halves)
        threshold = (_SIGNIFICANCE + 1) * math.hypot(first.error, second.error)
        bias = max(bias, abs(first.mean - second.mean) - threshold)
    return bias


def estimate_slow_mode_bias(model: BoseHubbard, projection_time: float) -> float:
    """Estimate the total energy's bias from a mode that outlasts `projection_time` T.

    A mode with the energy Δ and the weight w in the guide leaves the bias w Δ exp(-2 T Δ), which is
    at most 0.18 w / T. If all sites are equivalent, the guide's symmetry makes w zero.
    """
    return 0.1 / projection_time * bool(model.symmetry.site_orbit.any())


def estimate_max_autocorrelation(sums: Sums) -> float:
    """Return the largest autocorrelation of any scalar, after subtracting two standard errors."""
    autocorrelation = build_jackknife_estimate(sums.compute_autocorrelation())
    return float(np.max(autocorrelation.mean - 2 * autocorrelation.error, initial=0))


def has_unrelaxed_diagonal_energy(sums: Sums, error_factor: float) -> bool:
    """Whether the finite projection time biases the diagonal energy by more than half of its final
    error, which is `error_factor` times its current error."""
    if sums.bin_count < MIN_BIN_COUNT:
        return False
    rows = sums.compute_diagonal_energy()
    error = error_factor * build_jackknife_estimate(rows[:, -1]).error
    return bool(_estimate_truncation_error(rows) > 0.5 * error)


def _estimate_truncation_error(rows: Rows) -> float:
    """Given values [row, length] at the times τ, 2τ and 4τ, estimate the distance of the last from
    the limit of infinite time. Return 0 if the last two do not differ significantly.

    If the distances are proportional to x, x² and x⁴, their differences have the ratio x (1 + x).
    """
    changes = build_jackknife_estimate(np.diff(rows, axis=1))
    first, last = abs(changes.mean)
    if last <= _SIGNIFICANCE * changes.error[1] + 1e-12 * abs(rows[0, -1]):
        return 0.0
    x = np.clip(math.sqrt(0.25 + last / max(first, 1e-3 * last)) - 0.5, 0.2, 0.8)
    return float(last * x**2 / (1 - x**2))
