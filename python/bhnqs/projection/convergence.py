"""Decides from the sums of a walk whether to restart it with another plan, continue or stop."""

import dataclasses
import math
from dataclasses import dataclass

from bhnqs.estimate import Estimate
from bhnqs.measurement.energy import RELATIVE_ROUNDING_ERROR
from bhnqs.observables.moments import build_jackknife_estimate
from bhnqs.projection.diagnostics import (
    MIN_BIN_COUNT,
    estimate_energy_bias,
    estimate_max_autocorrelation,
    estimate_slow_mode_bias,
    has_unrelaxed_diagonal_energy,
)
from bhnqs.projection.guiding_function import Guide
from bhnqs.projection.plan import Plan
from bhnqs.projection.sums import Sums
from bhnqs.projection.tuning import MAX_AUTOCORRELATION, PlanTuner
from bhnqs.settings.projection import ProjectionSettings

_MIN_HOP_COUNT = 50_000
_MIN_DEFAULT_COST = 1.5  # minimum cost without `target_error`, in the units of `CostModel`
_MAX_LOG_CORRECTION = 50.0  # limit on |mean log G| (G: see plan.py); the core clamps at ±100


@dataclass(frozen=True)
class ConvergenceDecision:
    """Restart with `restart_plan`, if any; else continue if `step_count_factor` exceeds 1."""

    energy: Estimate  # when the run stops, the error includes rounding and residual biases
    restart_plan: Plan | None = None
    step_count_factor: float = 1.0  # required step count / current step count
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class ConvergenceMonitor:
    guide: Guide
    settings: ProjectionSettings
    tolerance: float  # the target error of the total energy
    budget: float = math.inf  # for reaching it, in the units of `CostModel`

    @property
    def _rounding_error(self) -> float:
        return RELATIVE_ROUNDING_ERROR * self.guide.hop_rate

    def assess_convergence(self, sums: Sums, step_count: int) -> ConvergenceDecision:
        """Decide after `step_count` steps of each population."""
        plan, tuner = sums.plan, PlanTuner(self.guide, self.settings, sums, self.tolerance)
        if sums.bin_count < 2:
            return ConvergenceDecision(
                Estimate(plan.reference_energy, math.inf), step_count_factor=2
            )
        if abs(sums.mean_log_correction) > _MAX_LOG_CORRECTION:
            growth_rate = sums.mean_log_correction / (2 * plan.projection_time)
            reference = plan.reference_energy - growth_rate
            plan = dataclasses.replace(tuner.limit_projection_time(), reference_energy=reference)
            return ConvergenceDecision(Estimate(reference, math.inf), plan)
        energy = build_jackknife_estimate(sums.compute_energy()[:, -1])
        # This test is first, because all others are invalid if the variance of log G is large.
        if restart_plan := tuner.reduce_correction_variance():
            return ConvergenceDecision(energy, restart_plan)

        cost = step_count * plan.population_count * plan.estimate_step_cost(self.guide)
        step_count_factor = self._compute_step_count_factor(sums, energy.error, step_count, cost)
        error_factor = 1 / math.sqrt(max(step_count_factor, 1))  # final error / current error
        bias = estimate_energy_bias(sums)
        final_error = max(error_factor * energy.error, self._rounding_error)
        if tuner.can_double_time and bias > 0.5 * final_error:
            return ConvergenceDecision(energy, tuner.revise_plan(2))
        budget = 2 * cost * step_count_factor
        slow_mode_bias = estimate_slow_mode_bias(self.guide.state.model, plan.projection_time)
        is_unrelaxed = bool(slow_mode_bias) and has_unrelaxed_diagonal_energy(sums, error_factor)
        time_factor = tuner.choose_time_factor(budget)
        if is_unrelaxed and tuner.can_double_time and tuner.is_within_budget(2, budget):
            time_factor = max(time_factor, 2)
        if time_factor > 1 or tuner.needs_more_substeps:
            return ConvergenceDecision(energy, tuner.revise_plan(time_factor))
        if restart_plan := tuner.enlarge_populations(step_count, step_count_factor):
            return ConvergenceDecision(energy, restart_plan)

        if is_unrelaxed or estimate_max_autocorrelation(sums) > MAX_AUTOCORRELATION:
            bias = max(bias, slow_mode_bias)
        warnings = []
        if plan.projection_time < (self.settings.projection_time or 0):
            warnings.append(
                f"`projection_time={self.settings.projection_time:g}` was reduced to "
                f"{plan.projection_time:.3g}; a longer projection time needs more `walkers`."
            )
        if math.hypot(bias, self.guide.undersampling_bias) > max(energy.error, self.tolerance / 2):
            is_time_bias = bias > self.guide.undersampling_bias
            cause = "too short a projection time" if is_time_bias else "undersampled configurations"
            warnings.append(f"The energy's error includes the guide's possible bias from {cause}.")
        energy = Estimate(energy.mean, self._compute_total_error(sums, energy.error, bias))
        return ConvergenceDecision(energy, None, max(step_count_factor, 1), tuple(warnings))

    def _compute_step_count_factor(
        self, sums: Sums, error: float, step_count: int, cost: float
    ) -> float:
        """Return the multiplier of `step_count` that is needed to reduce `error` to `tolerance`,
        and to reach the minimum bin count, hop count and cost."""
        tolerance, rounding = self.tolerance, self._rounding_error
        allowed_variance = tolerance**2 - rounding**2 - self.guide.undersampling_bias**2
        allowed_variance = max(allowed_variance, tolerance**2 / 4, rounding**2 / 4)
        factor = max(
            min(error**2 / allowed_variance, self.budget / cost), MIN_BIN_COUNT / sums.bin_count
        )
        # At a low `hop_rate`, `_MIN_HOP_COUNT` may be unreachable.
        if self.guide.hop_rate * sums.plan.projection_time > 1:
            factor = max(factor, min(_MIN_HOP_COUNT / max(sums.hop_count, 1), 1e4 / step_count))
        if self.settings.energy_target is None and error > rounding:
            factor = max(factor, _MIN_DEFAULT_COST / cost)
        return factor

    def _compute_total_error(self, sums: Sums, statistical_error: float, bias: float) -> float:
        unvisited_energy = min(
            self.guide.estimate_unvisited_energy(sums.hop_count), self.tolerance / 2
        )
        biases = self._rounding_error, bias, max(self.guide.undersampling_bias, unvisited_energy)
        # A nearly exact guide differs from the ground state only on rare configurations, which
        # may be unsampled. So the error bar is at least the kinetic energy / the hop count.
        min_error = min(self.guide.hop_rate / max(sums.hop_count, 1), self.tolerance)
        return max(math.hypot(statistical_error, *biases), min_error)
