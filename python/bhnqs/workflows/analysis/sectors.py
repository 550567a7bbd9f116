"""Finds the number of bosons for a run that specifies only μ."""

from typing import Any

from bhnqs.grand_canonical import (
    MultilevelSectorSolver,
    SectorChoice,
    SectorSearch,
    estimate_particle_count,
)
from bhnqs.model import BoseHubbard
from bhnqs.runtime import Job
from bhnqs.settings import Ansatz, MeasurementSettings, OptimisationSettings, SamplingSettings


def choose_sector(
    model: BoseHubbard, optimisation: OptimisationSettings, settle: bool, job: Job, seed: int
) -> tuple[BoseHubbard, dict[str, Any]]:
    """Return the model at the ground state's N, and the keys that the search adds to the result.

    The search optimises separate states, so that N does not depend on `ansatz` or `steps`.
    """
    solver = MultilevelSectorSolver(
        model,
        Ansatz(),
        optimisation.select_step_settings(),
        SamplingSettings(),
        MeasurementSettings(observables=False),
        job,
        seed,
    )
    search = SectorSearch(model, solver.build_levels(settle, require_states=False))
    mu = model.mu or 0.0
    choice = search.find_ground_sector(mu, estimate_particle_count(model))
    for warning in build_sector_warnings(choice):
        job.add_note(warning)
    return model.sector(choice.particles), choice.to_dict() | {"sectors": search.build_table(mu)}


def build_sector_warnings(choice: SectorChoice) -> list[str]:
    warnings = []
    if choice.ties:
        warnings.append(
            f"N = {choice.particles} ties with N = {', '.join(map(str, choice.ties))}: their "
            f"energies are equal within the errors. The result is that of N = {choice.particles}."
        )
    if not choice.is_exhaustive:
        warnings.append(
            "E(N) may not be convex, and there are too many candidate values of N to solve all. "
            "The search covered a grid of N, and the neighbourhood of each minimum on that grid."
        )
    return warnings
