"""`exact`: the ground state of a small system, by Lanczos diagonalisation."""

from dataclasses import dataclass
from typing import Any

from bhnqs.cutoff_check import diagonalise_with_cutoff_check
from bhnqs.diagonalisation import GroundState
from bhnqs.diagonalisation.response import compute_superfluid_fractions
from bhnqs.errors import CalculationError, InputError
from bhnqs.estimate import Estimate
from bhnqs.model import BoseHubbard
from bhnqs.observables.names import SUPERFLUID_NAMES
from bhnqs.observables.user import UserObservables
from bhnqs.results.result import Result
from bhnqs.runtime import Job
from bhnqs.settings.commands import ExactKeywords
from bhnqs.settings.signature import declare_signature
from bhnqs.workflows.analysis.comparison import list_rungs
from bhnqs.workflows.calculation.driver import run_calculation
from bhnqs.workflows.calculation.session import open_command_session
from bhnqs.workflows.calculation.solution import Solution
from bhnqs.workflows.request import collect_arguments
from bhnqs.workflows.request.base import Request

_MAX_RUNG_COUNT = 1000


@dataclass(frozen=True)
class ExactSignature(ExactKeywords):
    model: BoseHubbard | None = None


@dataclass(frozen=True, kw_only=True)
class ExactRequest(Request):
    keywords = ExactKeywords

    model: BoseHubbard
    renyi: tuple[int, ...] | None
    rungs: bool

    def check_input(self) -> None:
        self.check_observables(self.model, self.renyi)


@declare_signature(ExactSignature)
def exact(model: BoseHubbard | None = None, **settings: Any) -> Result:
    """Compute the exact ground state of `model`, with the observables of `run` and errors of 0.

    Keywords can replace `model` or override its settings.
    """
    arguments = collect_arguments(ExactKeywords, settings, model)
    with open_command_session(arguments) as session:
        request = ExactRequest.from_arguments(arguments)
        return run_calculation(session, request, _compute_result, request.model)


def build_exact_solution(
    ground_state: GroundState, observables: dict[str, Estimate], region: tuple[int, ...] | None
) -> Solution:
    if region:
        observables["renyi_entropy"] = Estimate.exact(ground_state.renyi_entropy(region))
    return Solution(
        model=ground_state.model,
        energy=Estimate.exact(ground_state.energy),
        observables=observables,
        variance=0.0,
        v_score=0.0,
        details={"dimension": ground_state.dimension, "sector_gap": ground_state.sector_gap},
    )


def _compute_result(request: ExactRequest, job: Job) -> Result:
    stage = job.create_stage("exact")
    return job.communicator.run_on_root(
        lambda: _analyse_model(request, stage).build_result(request, job)
    )


def diagonalise_model(
    model: BoseHubbard,
    job: Job,
    region: tuple[int, ...] | None,
    user_observables: UserObservables,
    with_observables: bool = True,
) -> tuple[Solution, GroundState]:
    job.report_progress(0, None, "diagonalising")
    ground_state, observables = diagonalise_with_cutoff_check(model, job)
    if not with_observables:
        observables = {}
    elif model.lattice.periodic_axes:
        one_body = observables["one_body_density_matrix"].mean
        try:
            by_axis = compute_superfluid_fractions(ground_state, one_body, job.threads)
            observables |= zip(
                SUPERFLUID_NAMES,
                (Estimate.exact(by_axis.mean()), Estimate.exact(by_axis)),
                strict=True,
            )
        except (InputError, CalculationError) as error:
            job.add_note(f"The superfluid fraction is omitted. {error}")
    observables |= ground_state.evaluate_user_observables(user_observables)
    return build_exact_solution(ground_state, observables, region), ground_state


def _analyse_model(request: ExactRequest, job: Job) -> Solution:
    solution, ground_state = diagonalise_model(
        request.model, job, request.renyi, request.user_observables
    )
    if request.rungs:
        rungs = ground_state.rungs()
        solution.details["rungs"] = list_rungs(rungs, _MAX_RUNG_COUNT)
        if len(rungs.sizes) > _MAX_RUNG_COUNT:
            job.add_note(
                f"The first {_MAX_RUNG_COUNT} of {len(rungs.sizes)} rungs are listed; their total "
                f"probability is {rungs.probabilities[:_MAX_RUNG_COUNT].sum():.6f}."
            )
    return solution
