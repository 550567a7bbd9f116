"""Finds the energy by projection: prepares the guide, and advances the walkers to convergence."""

import math
from dataclasses import dataclass, field
from typing import Any

from bhnqs.errors import InputError
from bhnqs.estimate import Estimate
from bhnqs.measurement import measure_state
from bhnqs.measurement.measure import DEFAULT_BUDGET
from bhnqs.model import BoseHubbard
from bhnqs.projection.convergence import ConvergenceDecision, ConvergenceMonitor
from bhnqs.projection.guide_selection import prepare_guide
from bhnqs.projection.guiding_function import Guide
from bhnqs.projection.plan import BURN_IN_STEP_COUNT, choose_initial_plan
from bhnqs.projection.populations import Populations, count_workers
from bhnqs.projection.without_hopping import (
    can_hop,
    find_lowest_configuration,
    has_one_configuration,
)
from bhnqs.runtime import Job, Tree
from bhnqs.settings import MeasurementSettings, SamplingSettings
from bhnqs.settings.projection import ProjectionSettings
from bhnqs.variational import State

_DEFAULT_ERROR = 1e-4  # in units of t; per site, or per boson if the filling exceeds 1
_MAX_STEP_COUNT_FACTOR = 3.0  # largest growth of the step count between two checks
_STEP_COUNT_MARGIN = 1.1  # multiplies the step count that the current error predicts


@dataclass(frozen=True)
class Projection:
    """The result of a projection. Energies are totals, and include -μN."""

    energy: Estimate
    variational_energy: Estimate  # the energy of the input state
    guide: Guide | None = None  # None if no boson can hop
    cost: float = 0.0  # of the walk, in the units of `CostModel`
    settings: dict[str, Any] = field(default_factory=dict)  # the values that were used
    diagnostics: dict[str, Any] = field(default_factory=dict)


def compute_default_error(model: BoseHubbard) -> float:
    """The default target error of the energy per site."""
    return _DEFAULT_ERROR * model.hamiltonian.scales.hopping * max(1, model.particles / model.sites)


def check_guide(state: State) -> None:
    """Raise `InputError` if `state` cannot guide a projection."""
    model = state.model
    if not state.is_positive:
        raise InputError(
            f"A state with `parameter_type='{state.ansatz.parameter_type}'` need not be positive, "
            "so it cannot guide walkers; optimise a state with `parameter_type='real'`."
        )
    if model.is_grand_canonical:
        raise InputError(
            "This state has no fixed number of bosons, which projection requires; optimise a state "
            "with `particles`, or with `mu` and without `sampler='site'`."
        )
    check_projectable(model)


def check_projectable(model: BoseHubbard) -> None:
    hamiltonian = model.hamiltonian
    if hamiltonian.is_diagonal and hamiltonian.density_density and model.space.dimension > 1:
        raise InputError(
            "With `t=0` walkers cannot move, and with interactions between sites the lowest "
            "configuration is unknown; use exact diagonalisation, or a small `t`."
        )


def project_state(
    state: State,
    settings: ProjectionSettings,
    job: Job,
    seed: int,
    variational_energy: Estimate | None = None,
    budget: float = math.inf,
) -> Projection:
    """Find the ground-state energy of `state.model`.

    `variational_energy` is the total energy of `state`. If it is None, it is measured. The walk
    ends above its target error once its cost exceeds `budget`.
    """
    check_guide(state)
    model = state.model
    if not can_hop(model):
        return _solve_without_hopping(state, job, seed, variational_energy)
    target_error = compute_default_error(model)
    if target := settings.energy_target:
        target_error = target.absolute or target_error
    guide = prepare_guide(
        state, target_error * model.sites, settings.repair, job.create_stage("guide"), seed
    )
    if target and target.relative:
        target_error = target.compute_limit(guide.energy / model.sites)
    tolerance = target_error * model.sites
    plan = choose_initial_plan(guide, settings, count_workers(job))
    populations = Populations(guide, plan, job, seed)
    monitor = ConvergenceMonitor(guide, settings, tolerance, budget)
    decision = _run_walk(populations, monitor, job.create_stage("walk"))
    for warning in decision.warnings:
        job.add_note(warning)

    plan, sums = populations.plan, populations.gather_sums()
    error = min(target_error, decision.energy.error / model.sites)
    return Projection(
        decision.energy,
        variational_energy or measure_energy(state, error, job, seed),
        guide,
        cost=populations.step_count * plan.population_count * plan.estimate_step_cost(guide),
        settings={
            "target_error": target_error,
            "walkers": plan.walker_count,
            "populations": plan.population_count,
            "projection_time": plan.projection_time,
            "resampling_interval": plan.time_step / plan.substep_count,
        },
        diagnostics={
            "guide_repair": guide.repair_description,
            "guide_variance_per_site": guide.variance / model.sites,
            "hidden_energy_per_site": guide.undersampling_bias / model.sites,
            "correction_variance": float(sums.correction_variances[-1]),
            "energy_per_site_by_correction": (sums.compute_energy()[0] / model.sites).tolist(),
            "imaginary_time": populations.step_count * plan.time_step,
            "hops": int(sums.hop_count),
            "bins": sums.bin_count,
        },
    )


def _run_walk(
    populations: Populations, monitor: ConvergenceMonitor, job: Job
) -> ConvergenceDecision:
    """Alternate between steps and convergence checks, and return the decision to stop."""
    next_check_step, check_count = BURN_IN_STEP_COUNT, 0
    if stored := job.load_state():
        populations.restore_from_tree(stored)
        next_check_step, check_count = stored["until"], stored["reviews"]

    def build_snapshot() -> Tree:
        return populations.to_tree() | {"until": next_check_step, "reviews": check_count}

    expected_step_count, status = None, "choosing the walkers and the projection time"
    while True:
        while populations.step_count < next_check_step:
            populations.advance_walkers(next_check_step)
            job.report_progress(max(populations.step_count, 0), expected_step_count, status)
            job.save_checkpoint(build_snapshot)
        plan, step_count = populations.plan, populations.step_count
        decision = monitor.assess_convergence(populations.gather_sums(), step_count)
        energy = decision.energy / monitor.guide.state.model.sites
        # The history of a finished walk already has the row of its last check.
        if not (stored and stored.pop("recorded", False)):
            check_count += 1
            row = {"step": check_count, "energy_per_site": energy.mean, "error": energy.error}
            row |= {"walkers": plan.walker_count, "projection_time": plan.projection_time}
            job.record_step(row)
        if decision.restart_plan:
            populations.restart_walk(decision.restart_plan)
            next_check_step, expected_step_count = BURN_IN_STEP_COUNT, None
        elif decision.step_count_factor > 1:
            factor = min(_STEP_COUNT_MARGIN * decision.step_count_factor, _MAX_STEP_COUNT_FACTOR)
            next_check_step = populations.round_up_to_bin_end(step_count * factor)
            expected_step_count = max(next_check_step, step_count * decision.step_count_factor)
        else:
            job.save_state(build_snapshot() | {"recorded": True})
            return decision
        if math.isfinite(energy.error):
            status = f"energy per site {energy}"


def measure_energy(
    state: State, target_error: float | None, job: Job, seed: int, budget: float = DEFAULT_BUDGET
) -> Estimate:
    measuring = MeasurementSettings(target_error=target_error or None, observables=False)
    stage = job.create_stage("measure")
    return measure_state(state, SamplingSettings(), measuring, stage, seed, budget).energy


def _solve_without_hopping(
    state: State, job: Job, seed: int, variational_energy: Estimate | None
) -> Projection:
    model = state.model
    energy = Estimate.exact(model.hamiltonian.compute_diagonal(find_lowest_configuration(model)[0]))
    if has_one_configuration(model):
        variational_energy = energy
    return Projection(energy, variational_energy or measure_energy(state, None, job, seed))
