"""Compares a variational state with the exact ground state, for small systems."""

import functools
from typing import Any

from bhnqs.diagonalisation import GroundState, Rungs, Summed, full_sum, ground_state
from bhnqs.model import BoseHubbard
from bhnqs.runtime import Job
from bhnqs.variational import State


class ExactComparison:
    """The constructor diagonalises, to reject an oversized model before the optimisation."""

    ground_state: GroundState | None = None  # set on rank 0, if `is_enabled`

    def __init__(self, model: BoseHubbard, job: Job, is_enabled: bool) -> None:
        self._job, self._model, self.is_enabled = job, model, is_enabled
        if is_enabled:
            job.communicator.run_on_root(self._diagonalise_model)

    def raise_cutoff(self, cutoff: int) -> ExactComparison:
        """Return a comparison whose model has a cutoff of at least `cutoff`."""
        model = self._model.replace(n_max=max(cutoff, self._model.n_max))
        return ExactComparison(model, self._job, self.is_enabled)

    def build_details(self, summed: Summed) -> dict[str, Any]:
        """Return the keys that the comparison adds to a result. Call this on rank 0 only."""
        if not (exact := self.ground_state):
            return {}
        comparison = compare_energies(summed.energy, exact.energy) | {
            "summed_variance": float(summed.variance),
            "overlap": float(summed.overlap(exact)),
        }
        if not self._model.is_grand_canonical:
            return {"comparison": comparison}
        comparison |= {
            "exact_particles": exact.model.particles,
            "exact_sector_gap": exact.sector_gap,
        }
        return {"comparison": comparison, "exact_rungs": list_rungs(exact.rungs())}

    def _diagonalise_model(self) -> None:
        self._job.create_stage("exact").report_progress(0, None, "diagonalising")
        self.ground_state = ground_state(self._model, threads=self._job.threads)


def sum_state(state: State, threads: int) -> Summed:
    log_amplitude = functools.partial(state.log_amplitude, threads=threads)
    return full_sum(state.model, log_amplitude, threads=threads)


def compare_energies(summed: float, exact: float) -> dict[str, Any]:
    return {
        "exact_energy": float(exact),
        "summed_energy": float(summed),
        "energy_error": float(summed - exact),
        "relative_error": float((summed - exact) / abs(exact)) if exact else None,
    }


def list_rungs(rungs: Rungs, max_count: int = 8) -> list[dict[str, Any]]:
    """Return the `max_count` most probable rungs, in JSON types."""
    return [
        {
            "state": rungs.states[index].tolist(),
            "size": int(rungs.sizes[index]),
            "probability": float(rungs.probabilities[index]),
        }
        for index in range(min(len(rungs.sizes), max_count))
    ]
