"""The superfluid fraction, from the growth of the squared displacement in imaginary time."""

import numpy as np

from bhnqs.observables.moments import Rows, build_jackknife_estimate


def compute_slopes(squared_displacements: Rows, projection_time: float) -> Rows:
    """From [row, lag, axis], return the slope [row, interval, axis] between consecutive lags."""
    lags = projection_time / 2.0 ** np.arange(squared_displacements.shape[1])[::-1]
    return np.diff(squared_displacements, axis=1) / np.diff(lags)[:, None]


def select_converged_slope(slopes: Rows) -> Rows:
    """Return the slope [row, axis] of the shortest interval whose bias is negligible.

    The slopes decrease towards the superfluid fraction as a sum of exponentials, and their noise
    increases. The selected interval follows the first pair of slopes that agree within the error of
    the later one, unless a longer interval contradicts it.
    """
    means = slopes.mean(axis=2)
    errors = build_jackknife_estimate(means).error
    drops = build_jackknife_estimate(-np.diff(means, axis=1))
    for index in range(1, means.shape[1] - 1):
        is_contradicted = np.any(drops.mean[index:] > 3 * drops.error[index:])
        if drops.mean[index - 1] <= 2 * errors[index] and not is_contradicted:
            return slopes[:, index]
    return slopes[:, -1]
