"""Markov chains on a compiled state, and the local estimators of their samples."""

from bhnqs.sampling.batch import Distribution, SampleBatch, evaluate_samples
from bhnqs.sampling.compiled_state import CompiledState
from bhnqs.sampling.local_estimator import LocalEstimator
from bhnqs.sampling.sampler import Sampler, resolve_sampling
from bhnqs.sampling.seeds import create_random_streams, derive_seed

__all__ = [
    "CompiledState",
    "Distribution",
    "LocalEstimator",
    "SampleBatch",
    "Sampler",
    "create_random_streams",
    "derive_seed",
    "evaluate_samples",
    "resolve_sampling",
]
