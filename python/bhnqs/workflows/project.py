"""`project`: the exact ground state, by projection of a stored state."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bhnqs.measurement.goal import Goal
from bhnqs.measurement.renyi import DEFAULT_RENYI_TARGET
from bhnqs.observables.names import RENYI_ENTROPY
from bhnqs.paths import PathTask, sample_ground_state
from bhnqs.projection import check_guide, project_state
from bhnqs.results.result import Result
from bhnqs.results.storage import PROJECTION, StateSource, load_state
from bhnqs.runtime import Job
from bhnqs.runtime.session import Session
from bhnqs.settings.commands import ProjectKeywords
from bhnqs.settings.projection import ProjectionSettings
from bhnqs.settings.signature import declare_signature
from bhnqs.settings.targets import ENERGY
from bhnqs.variational import State
from bhnqs.workflows.analysis.ground_state import describe_projection, measure_without_hopping
from bhnqs.workflows.calculation.driver import run_calculation
from bhnqs.workflows.calculation.session import open_command_session
from bhnqs.workflows.calculation.solution import Solution
from bhnqs.workflows.request import collect_arguments
from bhnqs.workflows.request.base import Request

_PATH_COST_RATIO = 0.3  # the default effort for the observables, relative to that for the energy
_BUDGET = 30.0  # in the units of `CostModel`; for longer paths, and for the Rényi entropy


@dataclass(frozen=True)
class ProjectSignature(ProjectKeywords):
    state: StateSource


@dataclass(frozen=True, kw_only=True)
class ProjectRequest(Request):
    keywords = ProjectKeywords

    projection: ProjectionSettings


@declare_signature(ProjectSignature)
def project(state: StateSource, **settings: Any) -> Result:
    """Compute the exact energy and observables, with `state` as the guiding wavefunction.

    `state` is a `State`, a `Result` or a run directory. For a directory, `out` defaults to its
    subdirectory `projection`.
    """
    arguments = collect_arguments(ProjectKeywords, settings)
    request = ProjectRequest.from_arguments(arguments)
    guide = load_guide(state)
    if arguments.values.get("out") is None and not isinstance(state, State | Result):
        arguments |= {"out": Path(state, PROJECTION)}
    with open_command_session(arguments) as session:
        return run_projection(session, request, guide)


def load_guide(source: StateSource) -> State:
    guide = load_state(source)
    check_guide(guide)
    return guide


def run_projection(session: Session, request: ProjectRequest, state: State) -> Result:
    settings, model = request.projection, state.model
    request.check_observables(model, settings.renyi, settings, is_ground_state=True)
    compute_result = functools.partial(_compute_result, state)
    return run_calculation(session, request, compute_result, model, state.compute_digest())


def _compute_result(state: State, request: ProjectRequest, job: Job) -> Result:
    settings, seed, model = request.projection, request.resolved_seed, state.model
    stage = job.create_stage("project")
    projection = project_state(state, settings, stage, seed)
    goal = Goal(
        settings.targets,
        {RENYI_ENTROPY: DEFAULT_RENYI_TARGET},
        max(_BUDGET, projection.cost),
        _PATH_COST_RATIO * projection.cost,
    )
    task = PathTask(
        goal.omit_targets([ENERGY]),
        settings.observables,
        settings.renyi,
        request.user_observables,
        # The walk may have shortened an excessive time.
        settings.projection_time and projection.settings.get("projection_time"),
        projection.energy,
    )
    observables, diagnostics = {}, projection.diagnostics
    if not projection.guide:
        observables = measure_without_hopping(model, task, job)
    elif task.has_observables:
        paths = sample_ground_state(projection.guide, task, stage.create_stage("paths"), seed)
        observables, diagnostics = paths.observables, diagnostics | paths.diagnostics
    return Solution(
        model=model,
        guide=state,
        energy=projection.energy,
        observables=observables,
        resolved_settings=projection.settings,
        details=describe_projection(
            model, projection.energy, projection.variational_energy, diagnostics
        ),
    ).build_result(request, job)
