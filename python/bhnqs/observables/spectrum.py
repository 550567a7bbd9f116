"""The eigenvalues of the one-body density matrix, with errors."""

import numpy as np

from bhnqs.estimate import Estimate
from bhnqs.lattice import Symmetry
from bhnqs.observables.moments import Rows, build_jackknife_estimate

# Each jackknife bin costs L³ multiplications. Bins are merged to keep the total below this limit.
_MAX_MULTIPLICATION_COUNT = 2**32
_MIN_GROUP_COUNT = 16


def compute_one_body_spectrum(symmetry: Symmetry, one_body: Rows) -> tuple[Estimate, Rows]:
    """Return all eigenvalues in descending order, and the jackknife rows of the largest.

    The error of an eigenvalue is its typical change when noise of the measured size is added to the
    matrix. Unlike a jackknife error, that includes the repulsion between close eigenvalues.
    """
    orbit = symmetry.pair_orbit
    if len(one_body) == 1:
        values = np.linalg.eigvalsh(one_body[0][orbit])[::-1]
        return Estimate.exact(values), values[:1]
    values, vectors = np.linalg.eigh(one_body[0][orbit])
    values, vectors = values[::-1], vectors[:, ::-1]
    largest = one_body @ np.bincount(orbit.ravel(), np.outer(vectors[:, 0], vectors[:, 0]).ravel())

    # The summed deviations of a group's rows, times `factor`, have the covariance of the mean.
    bin_count = len(one_body) - 1
    max_group_count = max(_MIN_GROUP_COUNT, _MAX_MULTIPLICATION_COUNT // len(orbit) ** 3)
    groups = np.array_split(
        one_body[1:] - one_body[1:].mean(axis=0), min(bin_count, max_group_count)
    )
    shifts = []
    for group in groups:
        factor = (bin_count - 1) / np.sqrt(len(group) * (bin_count - len(group)))
        noisy_values = np.linalg.eigvalsh((one_body[0] + factor * group.sum(axis=0))[orbit])[::-1]
        shifts.append(noisy_values - values)
    # The largest eigenvalue has a jackknife error, to which its mean shift is added.
    errors, linear_error = (
        np.sqrt(np.mean(np.square(shifts), axis=0)),
        build_jackknife_estimate(largest).error,
    )
    errors[0] = np.hypot(linear_error, np.mean(shifts, axis=0)[0])
    largest = largest[0] + (largest - largest[0]) * (
        errors[0] / linear_error if linear_error else 1
    )
    return Estimate(values, errors), largest
