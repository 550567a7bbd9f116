"""Keeps the exponentials of the weights within the range of single precision.

The output of a saturated unit does not depend on the size of its weights, so they drift. Beyond
that range the core computes every ratio with logarithms, which is 10 to 100 times slower.
"""

import numpy as np

from bhnqs.variational import State
from bhnqs.variational.geometric_tensor import Vector

# Limit on the log of a unit's factor in a hop; cpp/wavefunction/hidden_tables.hpp.
_MAX_EXPONENT = 66.0


def limit_weight_change(state: State, parameters: Vector, change: Vector) -> Vector:
    """`change`, reduced where it would take the weights of conv, B or C out of range."""
    layout = state.layout
    if not (layout.hidden and (layout.family.is_convolutional or layout.family.is_multivalued)):
        return change
    index, change = layout.index["weights"], change.copy()
    weights, feature_differences = parameters[index], np.diff(layout.hidden.features)
    if layout.family.is_convolutional:
        max_weight = _MAX_EXPONENT / 2 / abs(feature_differences).sum(axis=0).max()
        min_change = np.minimum(-max_weight - weights, 0)
        max_change = np.maximum(max_weight - weights, 0)
        change[index] = change[index].clip(min_change, max_change)
        return change
    old_exponents, new_exponents = (
        state.model.n_max * abs(feature_differences.T @ candidate.real).max(axis=1)
        for candidate in (weights, weights + change[index])
    )
    if not _detect_overflow(old_exponents).any():  # a high cutoff can overflow from the first step
        is_rejected = _detect_overflow(new_exponents) & (new_exponents > old_exponents)
        change[index] *= ~is_rejected[:, None]
    return change


def _detect_overflow(exponents: Vector) -> Vector:
    """[filter, site]: whether the exponent of a hop from or to the site can exceed the limit."""
    padded = np.pad(exponents, ((0, 0), (0, 1)))
    second_largest, largest = np.partition(padded, -2)[:, -2:].T[..., None]
    largest_other = np.where(exponents < largest, largest, second_largest)
    return exponents + largest_other > _MAX_EXPONENT
