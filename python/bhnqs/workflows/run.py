"""`run`: optimise a state, then measure it."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bhnqs.cutoff_check import (
    replace_default_cutoff,
    report_insufficient_cutoff,
    report_raised_cutoff,
)
from bhnqs.errors import InputError
from bhnqs.model import BoseHubbard
from bhnqs.optimisation import optimise_state
from bhnqs.results.result import Result
from bhnqs.results.storage import StateSource, load_state
from bhnqs.runtime import Job
from bhnqs.runtime.session import Session
from bhnqs.settings import Ansatz
from bhnqs.settings.commands import RunKeywords
from bhnqs.settings.signature import declare_signature
from bhnqs.variational import State
from bhnqs.variational.transfer import inherit_ansatz
from bhnqs.workflows.analysis.comparison import ExactComparison
from bhnqs.workflows.analysis.evaluation import evaluate_state, find_required_cutoff
from bhnqs.workflows.analysis.sectors import choose_sector
from bhnqs.workflows.analysis.site_sampler import average_last_steps
from bhnqs.workflows.calculation.driver import run_calculation
from bhnqs.workflows.calculation.session import open_command_session
from bhnqs.workflows.calculation.solution import Solution
from bhnqs.workflows.request import collect_arguments
from bhnqs.workflows.request.base import VariationalRequest


@dataclass(frozen=True)
class RunSignature(RunKeywords):
    model: BoseHubbard | None = None
    ansatz: Ansatz | str | None = None
    _: dataclasses.KW_ONLY
    init: StateSource | None = None  # type: ignore[assignment]


@dataclass(frozen=True, kw_only=True)
class RunRequest(VariationalRequest):
    keywords = RunKeywords

    init: str | None


@declare_signature(RunSignature)
def run(
    model: BoseHubbard | None = None,
    ansatz: Ansatz | str | None = None,
    *,
    init: StateSource | None = None,
    **settings: Any,
) -> Result:
    """Optimise `ansatz` for `model`, and measure the optimised state.

    Keywords can replace `model` and `ansatz`, or override their settings. `init` is a `State`, a
    `Result` or a run directory. Nothing is written without `out`, and nothing is printed without
    `progress=True`.
    """
    arguments = collect_arguments(RunKeywords, settings | {"ansatz": ansatz, "init": init}, model)
    with open_command_session(arguments) as session:
        if not isinstance(init, State | Result):
            return run_optimisation(session, RunRequest.from_arguments(arguments))
        request = RunRequest.from_arguments(arguments | {"init": None})
        return run_optimisation(session, request, init, load_state(init).compute_digest())


def run_optimisation(
    session: Session,
    request: RunRequest,
    initial_source: StateSource | None = None,
    state_digest: str | None = None,
) -> Result:
    """Perform `run` in `session`. `initial_source` takes precedence over `request.init`."""
    if request.init:
        request = dataclasses.replace(request, init=str(Path(request.init).expanduser().resolve()))
    compute_result = functools.partial(_compute_result, initial_source or request.init)
    return run_calculation(session, request, compute_result, request.model, state_digest)


def _compute_result(initial_source: StateSource | None, request: RunRequest, job: Job) -> Result:
    initial_state, init = _load_initial_state(initial_source, job.create_stage("initial"))
    model, search_details = request.model, dict[str, Any]()
    comparison = ExactComparison(model, job, request.compare_exact)
    if model.is_grand_canonical and request.sampling.sampler != "site":
        if initial_state:  # reject an incompatible state before the search
            inherit_ansatz(initial_state, model, request.ansatz)
        model, search_details = choose_sector(
            model, request.optimisation, request.settle, job, request.resolved_seed
        )
    solution = _optimise_model(model, request, job, initial_state, comparison)
    solution = _converge_cutoff(solution, request, job, comparison)
    solution.details = search_details | solution.details
    return solution.build_result(dataclasses.replace(request, init=init), job)


def _optimise_model(
    model: BoseHubbard,
    request: RunRequest,
    job: Job,
    initial_state: State | None,
    comparison: ExactComparison,
) -> Solution:
    """Optimise and measure a state at the cutoff of `model`."""
    settings, seed = request.optimisation, request.resolved_seed
    optimised = optimise_state(
        model, request.ansatz, settings, request.sampling, job, seed, initial_state
    )
    if settings.steps is not None and optimised.step_count > settings.steps:
        raise InputError(
            f"The run in {job.directory} has already taken {optimised.step_count} steps, more than "
            f"`steps={settings.steps}`; request at least as many, or give another `out`."
        )
    job.flush()
    # The stage name includes the step count, so that an extended run is measured again.
    stage = job.create_stage(f"measure-{optimised.step_count}")
    solution = evaluate_state(optimised.state, request, stage, comparison)
    if model.is_grand_canonical:
        solution.details["analysis"] |= average_last_steps(job.history, model.sites)
    return dataclasses.replace(
        solution,
        resolved_settings={
            **solution.resolved_settings,
            **optimised.settings,
            "steps": optimised.step_count,
        },
        reference_energy=optimised.reference_energy,
        steps=optimised.step_count,
        converged=optimised.is_converged,
    )


def _converge_cutoff(
    solution: Solution, request: RunRequest, job: Job, comparison: ExactComparison
) -> Solution:
    """Raise a default cutoff and continue optimising, until the truncation error is negligible."""
    while (cutoff := find_required_cutoff(solution, request, job)) > solution.model.n_max:
        if not solution.steps:  # `steps=0` must not change the state
            report_insufficient_cutoff(job, solution.model.n_max, cutoff)
            break
        report_raised_cutoff(job, solution.model.n_max, cutoff)
        job = job.create_stage(f"n_max={cutoff}-after-{solution.steps}")
        comparison = comparison.raise_cutoff(cutoff)
        model, previous = replace_default_cutoff(solution.model, cutoff), solution
        solution = _optimise_model(model, request, job, previous.state, comparison)
        solution.reference_energy = solution.reference_energy or previous.reference_energy
    return solution


def _load_initial_state(source: StateSource | None, job: Job) -> tuple[State | None, str | None]:
    """Return the initial state and its directory, from the checkpoint if the run is resumed."""
    tree = job.load_state()
    if tree is None:
        directory = source.directory if isinstance(source, Result) else source
        tree = {
            "state": load_state(source).to_tree() if source else None,
            "init": str(Path(directory).resolve()) if isinstance(directory, str | Path) else None,
        }
        job.save_state(tree)
    return tree["state"] and State.from_tree(tree["state"]), tree["init"]
