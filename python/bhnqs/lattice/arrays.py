"""Array type aliases, and the read-only arrays that make a model immutable."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.signedinteger[Any]]


def freeze_array[Scalar: np.generic](values: Any, dtype: type[Scalar]) -> NDArray[Scalar]:
    """Return a contiguous, read-only array. If no copy is needed, `values` becomes read-only."""
    array = np.ascontiguousarray(values, dtype)
    array.flags.writeable = False
    return array
