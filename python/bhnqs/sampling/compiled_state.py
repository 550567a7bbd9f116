"""A state in the form that the core samples and evaluates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.sampling.local_estimator import LocalEstimator


@dataclass(frozen=True)
class CompiledState:
    wavefunction: Any  # the core's Wavefunction
    energy_estimator: LocalEstimator
    dtype: np.dtype[Any]  # the type of the wavefunction's arithmetic
    filling: int  # the most common occupation
    # [site, site]: row i is the translation that moves site i to the first site of its orbit. If
    # the table is empty, translated samples are not merged. See cpp/sampling/unique_samples.hpp.
    translations: NDArray[np.integer]
    has_backflow: bool = False
