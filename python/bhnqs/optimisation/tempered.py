"""Chains that sample configurations which the main chains do not reach.

The energy does not constrain some parameters, such as those that set the amplitude of a cluster of
multiplons. They drift until a spurious mode of very high energy dominates |ψ|². The tempered chains
use half the exponent of the main chains, and their samples enter each step with the total weight
`probe_weight`. That weight is so small that it affects only the unconstrained parameters.
"""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from bhnqs.model import BoseHubbard
from bhnqs.runtime import Job
from bhnqs.sampling import CompiledState, SampleBatch, Sampler

_SWEEPS = 1.0
_BLUR = 0.25
_MAX_SAMPLES_PER_CHAIN = 4  # in a step: further samples of a chain lie in the same mode
_MAIN_SAMPLES_PER_SAMPLE = 10
_STEPS_PER_RESTART = 4  # one chain at a time restarts, to find modes behind high barriers
_OVERDISPERSED_STRIDE = 3


class TemperedSampler(Sampler):
    def __init__(
        self, model: BoseHubbard, main_sampler: Sampler, job: Job, seed: np.random.SeedSequence
    ) -> None:
        blur = min(_BLUR, main_sampler.distribution.blur)
        super().__init__(model, main_sampler.settings.replace(sweeps=_SWEEPS, blur=blur), job, seed)
        self._main_sampler = main_sampler

    def draw_step_samples(
        self, compiled: CompiledState, main_samples_per_chain: int, step: int
    ) -> tuple[NDArray[np.uint8], int]:
        """This rank's samples [sample, site] for one step, and the count over all ranks."""
        if step % _STEPS_PER_RESTART == 0:
            self.reinitialise_chain(step // _STEPS_PER_RESTART % self.chain_count)
        exponent = self._main_sampler.distribution.exponent / 2
        self.distribution = dataclasses.replace(self.distribution, exponent=exponent)
        samples_per_chain = min(
            -(-main_samples_per_chain // _MAIN_SAMPLES_PER_SAMPLE), _MAX_SAMPLES_PER_CHAIN
        )
        samples = self.draw_samples(compiled, samples_per_chain, tune=True)
        return samples.reshape(-1, samples.shape[-1]), samples_per_chain * self.chain_count

    def initialise_overdispersed_chains(self, sampler: Sampler) -> None:
        """Copy the tempered configurations to `sampler`, and randomise every third chain."""
        sampler.positions[:] = self.positions
        for chain in range(0, sampler.chain_count, _OVERDISPERSED_STRIDE):
            sampler.reinitialise_chain(chain)


def discard_overflowing_samples(batch: SampleBatch, main_count: int) -> NDArray[np.int64]:
    """Return the count of tempered samples in each row of `batch`, where they follow `main_count`
    other samples. Set a row to 0 if it is only tempered and its energy is not finite.

    A restarted chain can be so improbable that a ratio overflows, even in an accurate state.
    """
    main_counts, counts = (
        np.bincount(indices, minlength=len(batch.weight))
        for indices in np.split(batch.inverse_indices, [main_count])
    )
    is_discarded = ~np.isfinite(batch.energy) & (main_counts == 0)
    for values in (counts, batch.weight, batch.energy, batch.kinetic, batch.max_kinetic_term):
        values[is_discarded] = 0
    return counts
