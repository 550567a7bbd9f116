"""`solve`: the ground state of a model, by whichever method is quicker."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from bhnqs.diagonalisation.basis import MAX_GROUP_SIZE
from bhnqs.diagonalisation.size import estimate_lanczos_cost
from bhnqs.errors import CalculationError, InputError, StorageError
from bhnqs.estimate import Estimate
from bhnqs.grand_canonical import estimate_particle_count
from bhnqs.measurement.goal import Goal
from bhnqs.measurement.user_observables import DEFAULT_USER_TARGET
from bhnqs.model import BoseHubbard
from bhnqs.observables.names import RENYI_ENTROPY
from bhnqs.paths import PathTask, sample_ground_state
from bhnqs.projection import Projection, project_state
from bhnqs.projection.guiding_function import Guide
from bhnqs.projection.solver import check_projectable, compute_default_error, measure_energy
from bhnqs.projection.without_hopping import can_hop, find_lowest_configuration
from bhnqs.results.points import Point
from bhnqs.results.result import Result
from bhnqs.runtime import Job, Tree
from bhnqs.runtime.session import Session
from bhnqs.settings import OptimisationSettings
from bhnqs.settings.commands import SolveKeywords, SolveSettings
from bhnqs.settings.projection import ProjectionSettings
from bhnqs.settings.signature import declare_sweep_signature
from bhnqs.settings.targets import ENERGY, Target
from bhnqs.variational import State
from bhnqs.workflows.analysis.ground_state import describe_projection, measure_without_hopping
from bhnqs.workflows.analysis.guide_training import (
    restore_guide,
    store_guide,
    train_path_guide,
    train_walk_guide,
)
from bhnqs.workflows.analysis.sectors import choose_sector
from bhnqs.workflows.calculation.driver import run_calculation
from bhnqs.workflows.calculation.session import open_command_session
from bhnqs.workflows.calculation.solution import Solution
from bhnqs.workflows.exact import diagonalise_model
from bhnqs.workflows.grid.sweep import SettingsGrid
from bhnqs.workflows.request import collect_arguments
from bhnqs.workflows.request.base import Request

# Costs are in the units of `CostModel`.
_MAX_LANCZOS_COST = 20.0
_TYPICAL_SECTOR_COUNT = 4  # that Lanczos solves to find N
_MEASUREMENT_BUDGET = 1.0  # for the guide's energy
_BUDGET = 60.0  # for the default targets of each stage
_MIN_COST = 2.0  # without `target_error`, smaller errors are worth this much
# The absolute part ends the sampling of a value near 0, such as a Mott state's superfluid fraction.
_DEFAULT_TARGETS = {
    "condensate_fraction": Target(relative=0.005),
    "superfluid_fraction": Target(absolute=5e-4, relative=0.01),
    RENYI_ENTROPY: Target(absolute=1e-3, relative=0.01),
}


@dataclass(frozen=True)
class SolveSignature(SolveKeywords):
    model: BoseHubbard | None = None


@dataclass(frozen=True, kw_only=True)
class SolveRequest(Request):
    keywords = SolveKeywords

    model: BoseHubbard
    solving: SolveSettings

    def check_input(self) -> None:
        self.check_observables(self.model, self.solving.renyi, self.solving, is_ground_state=True)


@declare_sweep_signature(SolveSignature)
def solve(model: BoseHubbard | None = None, **settings: Any) -> Any:
    """Compute the energy and the observables of the ground state of `model`, without bias.

    Keywords can replace `model` or override its settings. Return a `Result`, or a `Scan` if a
    setting is a list or a range, as in `solve(shape="8x8", U="14:20:1")`.
    """
    arguments = collect_arguments(SolveKeywords, settings, model)
    with open_command_session(arguments) as session:
        grid = SettingsGrid.from_arguments(SolveKeywords, arguments)
        if grid.axes:
            return grid.compute_points(session, SolveRequest, _solve_point)
        if grid.part:
            raise InputError(
                "`part` divides a sweep, but no setting is a list or a range; omit it."
            )
        return _solve_point(session, None, SolveRequest.from_arguments(arguments))


def _solve_point(session: Session, _: Point | None, request: SolveRequest) -> Result:
    return run_calculation(session, request, _compute_result, request.model)


def _compute_result(request: SolveRequest, job: Job) -> Result:
    model, settings = request.model, request.solving
    method = settings.method or job.communicator.run_on_root(
        lambda: _choose_method(model, settings.observables)
    )
    if method == "vmc":
        return _sample_model(request, job).build_result(request, job)

    def diagonalise() -> Result:
        stage = job.create_stage("exact")
        solution, _ = diagonalise_model(
            model, stage, settings.renyi, request.user_observables, settings.observables
        )
        solution.details |= describe_projection(model, solution.energy, None, {})
        solution.details["method"] = "lanczos"
        return solution.build_result(request, job)

    return job.communicator.run_on_root(diagonalise)


def _choose_method(model: BoseHubbard, with_observables: bool) -> str:
    if model.hamiltonian.is_diagonal and not model.hamiltonian.density_density:
        return "vmc"  # which finds the lowest configuration directly, and detects a degeneracy
    sector, sector_count = model, 1
    if model.is_grand_canonical:
        sector, sector_count = model.sector(estimate_particle_count(model)), _TYPICAL_SECTOR_COUNT
    group_size = len(model.symmetry.list_permutations(MAX_GROUP_SIZE))
    cost = sector_count * estimate_lanczos_cost(sector, group_size, with_observables)
    return "exact" if cost <= _MAX_LANCZOS_COST else "vmc"


def _sample_model(request: SolveRequest, job: Job) -> Solution:
    model, settings, seed = request.model, request.solving, request.resolved_seed
    details = dict[str, Any](method="projection")
    check_projectable(model)
    if model.is_grand_canonical:
        model, search_details = choose_sector(model, OptimisationSettings(), True, job, seed)
        details |= search_details
    task = PathTask(
        _build_goal(request, model),
        settings.observables,
        settings.renyi,
        request.user_observables,
        settings.projection_time,
    )
    if not can_hop(model):
        energy = Estimate.exact(
            model.hamiltonian.compute_diagonal(find_lowest_configuration(model)[0])
        )
        observables = measure_without_hopping(model, task, job)
        details |= describe_projection(model, energy, None, {})
        return Solution(model=model, energy=energy, observables=observables, details=details)
    path_guide = train_path_guide(model, job, seed)
    model, projection = (
        path_guide.state.model,
        _project_energy(path_guide, task.goal, job, seed),
    )
    guide = projection.guide if projection and projection.guide else path_guide
    # A continued calculation keeps the guide of its paths, and so their sums.
    stage = job.create_stage("paths")
    if stored := stage.load_state():
        guide = restore_guide(stored)
    else:
        stage.save_state(store_guide(guide))
    if projection:
        task = dataclasses.replace(
            task, energy=projection.energy, goal=task.goal.omit_targets([ENERGY])
        )
        energy, variational_energy = projection.energy, projection.variational_energy
        resolved_settings, diagnostics = projection.settings, projection.diagnostics
    else:
        variational_energy = measure_energy(guide.state, None, stage, seed, _MEASUREMENT_BUDGET)
        resolved_settings, diagnostics = (
            {},
            {"guide_variance_per_site": guide.variance / model.sites},
        )
    observables = {}
    if task.has_observables or not projection:
        paths = sample_ground_state(guide, task, stage, seed)
        energy, observables, diagnostics = (
            paths.energy,
            paths.observables,
            diagnostics | paths.diagnostics,
        )
    return Solution(
        model=model,
        guide=guide.state,
        energy=energy,
        observables=observables,
        resolved_settings=resolved_settings,
        details=details | describe_projection(model, energy, variational_energy, diagnostics),
    )


def _project_energy(guide: Guide, goal: Goal, job: Job, seed: int) -> Projection | None:
    """Find the energy with walkers, if it has a target and they are cheaper for it than paths, or
    if an earlier command has already used them."""
    record = job.create_stage("walk")
    earlier_walk = record.load_state()
    if not (target := goal.required.get(ENERGY) or goal.optional.get(ENERGY)):
        return _run_walk(earlier_walk | {"budget": 0}, job, seed) if earlier_walk else None
    site_count, budget = (
        guide.state.model.sites,
        math.inf if ENERGY in goal.required else goal.budget,
    )
    tolerance = site_count * target.compute_limit(guide.energy / site_count)
    try:
        if trained := train_walk_guide(guide, tolerance, budget, job, seed):
            guide, budget = trained
            walk = {
                "state": guide.state.to_tree(),
                "tolerance": max(tolerance, guide.undersampling_bias),
                "budget": budget,
            }
        elif earlier_walk:
            walk = earlier_walk | {"budget": 0}
        else:
            return None
        projection = _run_walk(walk, job, seed)
        record.save_state(walk)
        if ENERGY in goal.required and projection.energy.error > 1.2 * tolerance:
            job.add_note(
                "The energy cannot reach `target_error`: its error includes a possible bias."
            )
        return projection
    except StorageError:
        raise
    except CalculationError:  # no guide is accurate enough for walkers
        return None


def _run_walk(walk: Tree, job: Job, seed: int) -> Projection:
    """`walk` holds the guide's state, the total energy's target error and the budget."""
    state = State.from_tree(walk["state"])
    # Notes are dropped: the user did not choose the guide, and the error includes its bias.
    stage = job.create_auxiliary_stage(f"project-{state.compute_digest()}", [])
    variational_energy = measure_energy(state, None, stage, seed, _MEASUREMENT_BUDGET)
    settings = ProjectionSettings(target_error=walk["tolerance"] / state.model.sites)
    return project_state(state, settings, stage, seed, variational_energy, walk["budget"])


def _build_goal(request: SolveRequest, model: BoseHubbard) -> Goal:
    """Explicit targets replace the defaults of the built-in observables."""
    targets = request.solving.targets
    optional = dict.fromkeys(request.user_observables.names, DEFAULT_USER_TARGET) | _DEFAULT_TARGETS
    if targets:
        kept_names = {RENYI_ENTROPY, *request.user_observables.names}
        return Goal(targets, {name: optional[name] for name in kept_names}, _BUDGET)
    return Goal({}, optional | {ENERGY: Target(compute_default_error(model))}, _BUDGET, _MIN_COST)
