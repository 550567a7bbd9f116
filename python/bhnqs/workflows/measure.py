"""`measure`: the energy and observables of an existing state, from new samples."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bhnqs.cutoff_check import report_insufficient_cutoff
from bhnqs.results.result import Result
from bhnqs.results.storage import RESULT, StateSource, load_state
from bhnqs.runtime import Job
from bhnqs.runtime.files import convert_to_json_types
from bhnqs.runtime.tree import compute_tree_digest
from bhnqs.settings.commands import MeasureKeywords
from bhnqs.settings.declaration import Location
from bhnqs.settings.signature import declare_signature
from bhnqs.workflows.analysis.comparison import ExactComparison
from bhnqs.workflows.analysis.evaluation import evaluate_state, find_required_cutoff
from bhnqs.workflows.calculation.driver import run_calculation
from bhnqs.workflows.calculation.session import open_command_session
from bhnqs.workflows.request import collect_arguments
from bhnqs.workflows.request.base import SamplingRequest


@dataclass(frozen=True)
class MeasureSignature(MeasureKeywords):
    state: StateSource


class MeasureRequest(SamplingRequest):
    keywords = MeasureKeywords


@declare_signature(MeasureSignature)
def measure(state: StateSource, **settings: Any) -> Result:
    """Measure `state` with new samples. It is a `State`, a `Result` or a run directory.

    The run that produced the state is not modified.
    """
    arguments = collect_arguments(MeasureKeywords, settings)
    with open_command_session(arguments) as session:
        request = MeasureRequest.from_arguments(arguments)
        loaded_state = load_state(state)
        model = loaded_state.model
        request.check_observables(model, request.measurement.renyi, request.measurement)

        def compute_result(request: MeasureRequest, job: Job) -> Result:
            comparison = ExactComparison(model, job, request.compare_exact)
            solution = evaluate_state(
                loaded_state, request, job.create_stage("measure"), comparison
            )
            if (required_cutoff := find_required_cutoff(solution, request, job)) > model.n_max:
                report_insufficient_cutoff(job, model.n_max, required_cutoff)
            return solution.build_result(request, job)

        return run_calculation(
            session, request, compute_result, model, loaded_state.compute_digest()
        )


def find_measurement_directory(run_directory: Location, settings: dict[str, Any]) -> Path:
    """Return the unfinished directory in `measurements/` with these `settings`, or a new one."""
    request = MeasureRequest.from_arguments(collect_arguments(MeasureKeywords, settings))
    declarations = MeasureKeywords.collect_declarations()
    fixed = {
        key: value for key, value in request.to_dict().items() if not declarations[key].may_change
    }
    if fixed["exponent"] is None:  # the directories of format 1 are named without it
        del fixed["exponent"]
    state = load_state(run_directory).describe_identity()
    prefix = compute_tree_digest({"settings": convert_to_json_types(fixed), "state": state})[:6]
    paths = (Path(run_directory, "measurements", f"{prefix}-{n}") for n in itertools.count(1))
    return next(path for path in paths if not (path / RESULT).exists())
