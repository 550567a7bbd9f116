"""Computes the energy and observables of a variational state, by sampling or full summation."""

import math
from typing import Any

from bhnqs.cutoff_check import estimate_required_cutoff
from bhnqs.diagonalisation import Summed
from bhnqs.errors import CalculationError, StorageError
from bhnqs.estimate import Estimate
from bhnqs.measurement import Measurement, measure_state
from bhnqs.measurement.goal import Goal
from bhnqs.measurement.user_observables import DEFAULT_USER_TARGET, UserStateSeries
from bhnqs.runtime import Job
from bhnqs.variational import State
from bhnqs.workflows.analysis.comparison import ExactComparison, list_rungs, sum_state
from bhnqs.workflows.analysis.site_sampler import analyse_state, compute_sample_average
from bhnqs.workflows.calculation.solution import Solution
from bhnqs.workflows.request.base import SamplingRequest

_MAX_SUMMED_DIMENSION = 2**22
_MAX_SAMPLING_BIAS = 0.1  # relative to the excitation energy
_MIN_USER_COST, _USER_BUDGET = 0.5, 15.0  # for the user's observables, in the units of `CostModel`


def evaluate_state(
    state: State, request: SamplingRequest, job: Job, comparison: ExactComparison
) -> Solution:
    if state.model.is_grand_canonical:
        return _evaluate_grand_canonical_state(state, request, job, comparison)

    def compare_state() -> dict[str, Any]:
        summed = sum_state(state, job.threads)
        details = comparison.build_details(summed)
        return details | ({"rungs": list_rungs(summed.rungs())} if "exact_rungs" in details else {})

    solution = _sample_solution(state, request, job)
    if comparison.is_enabled:
        solution.details = job.communicator.run_on_root(compare_state)
    return solution


def build_measured_solution(state: State, measurement: Measurement) -> Solution:
    solution = _build_solution(state, measurement.energy, measurement.variance)
    solution.observables, solution.resolved_settings = measurement.observables, measurement.settings
    solution.acceptance, solution.samples = measurement.acceptance, measurement.samples
    solution.autocorrelation_time = measurement.autocorrelation_time
    solution.r_hat = measurement.r_hat
    return solution


def find_required_cutoff(solution: Solution, request: SamplingRequest, job: Job) -> int:
    assert solution.state and solution.variance is not None
    return estimate_required_cutoff(
        solution.state,
        solution.observables,
        solution.variance,
        request.sampling,
        job,
        request.resolved_seed,
    )


def _sample_solution(state: State, request: SamplingRequest, job: Job) -> Solution:
    settings = request.measurement
    measurement = measure_state(state, request.sampling, settings, job, request.resolved_seed)
    target, energy = settings.energy_target, measurement.energy / state.model.sites
    if target and energy.error > target.compute_limit(energy.mean):
        job.add_note("The error cannot reach `target_error`: single-precision rounding limits it.")
    solution, definitions = build_measured_solution(state, measurement), request.user_observables
    if names := definitions.names:
        stage = job.create_stage(definitions.compute_stage_name(state.model))
        series = UserStateSeries(state, definitions, request.sampling, stage, request.resolved_seed)
        goal = Goal(
            settings.targets,
            dict.fromkeys(names, DEFAULT_USER_TARGET),
            _USER_BUDGET,
            _MIN_USER_COST,
        )
        solution.observables |= series.sample_to_goal(goal.select_targets(names))
    return solution


def _evaluate_grand_canonical_state(
    state: State, request: SamplingRequest, job: Job, comparison: ExactComparison
) -> Solution:
    """Sum over the basis if possible: the chains mix poorly once N is nearly definite."""
    model, seed = state.model, request.resolved_seed
    average = compute_sample_average(state, request.sampling, job, seed)
    is_summed = comparison.is_enabled or model.space.dimension <= _MAX_SUMMED_DIMENSION
    summed: Summed | None = None  # on rank 0

    def build_details() -> dict[str, Any]:
        nonlocal summed
        summed = sum_state(state, job.threads) if is_summed else None
        details = analyse_state(state, summed, comparison.ground_state, seed, job.threads)
        details["analysis"] = {"sampled_energy": average.energy} | details["analysis"]
        if summed and (exact_details := comparison.build_details(summed)):
            exact_details["comparison"] |= details["comparison"]
            details |= exact_details
        return details

    def evaluate_sum() -> tuple[float, float, dict[str, Estimate]]:
        assert summed
        return summed.energy, summed.variance, _sum_observables(summed, request)

    details = job.communicator.run_on_root(build_details)
    if is_summed:
        energy, variance, observables = job.communicator.run_on_root(evaluate_sum)
        job.add_note("The energy and observables are summed over all configurations, not sampled.")
        if energy - average.energy > _MAX_SAMPLING_BIAS * model.hamiltonian.scales.excitation:
            job.add_note(
                f"The summed energy is {energy:.4g}, but the sampled energy is "
                f"{average.energy:.4g}: the state has weight on configurations that the chains "
                "do not reach. Omit `sampler='site'` to obtain the ground state."
            )
        solution = _build_solution(state, Estimate.exact(energy), variance)
        solution.observables = observables
    else:
        try:
            solution = _sample_solution(state, request, job)
            solution.details = details
            return solution
        except StorageError:
            raise
        except CalculationError as error:
            job.add_note(f"The energy has no error estimate, and there are no observables. {error}")
        solution = _build_solution(state, Estimate(average.energy, math.nan), average.variance)
    solution.acceptance, solution.resolved_settings = average.acceptance, average.settings
    solution.details = details
    return solution


def _sum_observables(summed: Summed, request: SamplingRequest) -> dict[str, Estimate]:
    settings = request.measurement
    observables = summed.observables() if settings.observables else {}
    if settings.renyi:
        observables["renyi_entropy"] = Estimate.exact(summed.renyi_entropy(settings.renyi))
    return observables | summed.evaluate_user_observables(request.user_observables)


def _build_solution(state: State, energy: Estimate, variance: float) -> Solution:
    model = state.model
    solution = Solution(model=model, state=state, energy=energy, variance=variance, observables={})
    # The V-score is sites × Var(H) / (E - E₀)². It is undefined if the condensate's E₀ is exact.
    baseline = model.mean_field.condensate_energy
    if baseline is not None and abs(energy.mean - baseline) > 1e-6 * abs(baseline):
        solution.v_score = float(model.sites * variance / (energy.mean - baseline) ** 2)
    return solution
