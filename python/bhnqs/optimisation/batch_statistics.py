"""The energy and its variance over the samples of one optimisation step."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bhnqs.runtime import Job
from bhnqs.sampling import SampleBatch
from bhnqs.variational.geometric_tensor import Vector


@dataclass(frozen=True)
class BatchStatistics:
    """Weighted means over the samples of all ranks."""

    weight: Vector  # weights of this rank's distinct samples; all ranks' sum to 1
    energy: Any
    variance: float
    kinetic: float
    max_kinetic_term: float
    distinct_count: int

    @classmethod
    def from_batch(
        cls, batch: SampleBatch, job: Job, sample_count: int | None = None
    ) -> BatchStatistics:
        """The statistics of the first `sample_count` samples; by default, of all."""
        counts = np.bincount(batch.inverse_indices[:sample_count], minlength=len(batch.weight))
        weight, allreduce_sum = batch.weight * counts, job.communicator.allreduce_sum
        columns = (batch.energy, batch.kinetic, batch.max_kinetic_term)
        local_sums = [len(weight), weight.sum(), *(weight @ column for column in columns)]
        sums = allreduce_sum(np.array(local_sums))
        distinct_count, total_weight = sums[:2].real
        weight /= total_weight
        energy, kinetic, max_kinetic_term = sums[2:] / total_weight
        return cls(
            weight=weight,
            energy=energy,
            variance=float(allreduce_sum(weight @ abs(batch.energy - energy) ** 2)),
            kinetic=float(kinetic.real),
            max_kinetic_term=float(max_kinetic_term.real),
            distinct_count=int(distinct_count),
        )
