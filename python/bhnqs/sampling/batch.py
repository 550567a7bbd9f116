"""The local energies and weights of a batch of samples. Repeated samples are evaluated once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.kernel import load_kernel
from bhnqs.sampling.compiled_state import CompiledState

_MAX_LOG_WEIGHT = 300.0  # the square of a weight must be finite


@dataclass(frozen=True)
class Distribution:
    """Samples are drawn from |ψ|^`exponent`, then displaced by one hop with probability `blur`."""

    exponent: float = 2.0
    blur: float = 0.0
    log_origin: float = 0.0  # the log |ψ| at which an unblurred sample has the weight 1


@dataclass(frozen=True)
class SampleBatch:
    """All arrays except `inverse_indices` have one row per distinct sample."""

    inverse_indices: NDArray[np.int64]  # [sample]: its row
    samples: NDArray[np.uint8]
    weight: NDArray[np.float64]  # |ψ|² / sampling probability of one occurrence; not normalised
    energy: NDArray[Any]
    kinetic: NDArray[Any]
    max_kinetic_term: NDArray[np.float64]  # the largest magnitude of one hop's term in `kinetic`
    jacobian: NDArray[Any]  # ∂ log ψ / ∂θ


def evaluate_samples(
    compiled: CompiledState,
    samples: NDArray[np.uint8],
    distribution: Distribution,
    threads: int,
    parameter_count: int = 0,
    buffer: NDArray[Any] | None = None,
) -> SampleBatch:
    """Evaluate `samples` [..., site], with the Jacobian of the first `parameter_count` parameters.

    The Jacobian is written to `buffer` [sample, parameter], if given, which saves an allocation.
    """
    samples = samples.reshape(-1, samples.shape[-1])
    unique_indices, inverse_indices = load_kernel().find_unique_samples(
        samples, compiled.filling, compiled.translations, threads
    )
    unique_samples, exponent = samples.take(unique_indices, axis=0), distribution.exponent
    if buffer is None:
        buffer = np.empty((len(unique_samples), parameter_count), compiled.dtype)
    jacobian = buffer[: len(unique_samples)]
    values = compiled.energy_estimator.compute_local_values(
        compiled.wavefunction, unique_samples, jacobian, exponent, threads
    )
    log_weight = (2 - exponent) * (values.log_modulus - distribution.log_origin)
    weight = np.exp(log_weight.clip(-_MAX_LOG_WEIGHT, _MAX_LOG_WEIGHT))
    if blur := distribution.blur:  # blurring multiplies the sampling probability by this factor
        weight /= 1 - blur + blur * values.mean_ratio_power
    kinetic, max_term = values.off_diagonal, values.max_off_diagonal_term
    energy = kinetic + values.diagonal
    return SampleBatch(inverse_indices, unique_samples, weight, energy, kinetic, max_term, jacobian)
