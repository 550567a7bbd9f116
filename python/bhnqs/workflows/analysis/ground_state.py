"""The parts of a sampled ground state that `project` and `solve` share."""

from typing import Any

from bhnqs.estimate import Estimate
from bhnqs.model import BoseHubbard
from bhnqs.observables.names import RENYI_ENTROPY
from bhnqs.paths import PathTask
from bhnqs.projection.without_hopping import (
    compute_fock_state_observables,
    find_lowest_configuration,
)
from bhnqs.runtime import Job


def describe_projection(
    model: BoseHubbard,
    energy: Estimate,
    variational_energy: Estimate | None,
    diagnostics: dict[str, Any],
) -> dict[str, Any]:
    """The further keys of the result. The energies are totals."""
    gap = variational_energy and variational_energy - energy
    return {
        "variational_energy_per_site": variational_energy and variational_energy / model.sites,
        "variational_gap_per_site": gap and gap / model.sites,
        "extrapolated": [],
        "diagnostics": diagnostics,
    }


def measure_without_hopping(model: BoseHubbard, task: PathTask, job: Job) -> dict[str, Estimate]:
    """The observables of a model in which no boson can hop."""
    lowest, is_unique = find_lowest_configuration(model)
    if not is_unique:
        if task.has_observables:
            job.add_note(
                "The ground state without hopping is degenerate, so only its energy is given."
            )
        return {}
    observables = compute_fock_state_observables(model, lowest) if task.observables else {}
    observables |= task.user_observables.evaluate_fock_state(model, lowest)
    return observables | ({RENYI_ENTROPY: Estimate.exact(0)} if task.region else {})
