"""Adapts the walker count, the projection time and the substep count to the sums of a walk."""

import dataclasses
import math
from functools import cached_property

import numpy as np

from bhnqs.errors import CalculationError
from bhnqs.model import BoseHubbard
from bhnqs.projection.diagnostics import (
    MIN_BIN_COUNT,
    estimate_correction_variance,
    estimate_max_autocorrelation,
    estimate_slow_mode_bias,
)
from bhnqs.projection.guiding_function import Guide
from bhnqs.projection.plan import (
    BURN_IN_STEP_COUNT,
    MIN_WALKER_COUNT,
    TARGET_CORRECTION_VARIANCE,
    TARGET_SUBSTEP_VARIANCE,
    Plan,
    choose_substep_count,
)
from bhnqs.projection.sums import Sums
from bhnqs.settings.projection import ProjectionSettings

MAX_AUTOCORRELATION = 0.12  # limit at a lag of half the projection time

_RELAXATION_TIME_COUNT = 6.0  # projection time / relaxation time of the slowest mode
_MIN_TIME_FACTOR = 1.3  # a smaller increase of the projection time does not justify a restart
_MIN_BUDGET = 50.0  # lower bound on `budget` in `is_within_budget`, in the units of `CostModel`
_MAX_WALKER_COUNT = 20_000
_SUFFICIENT_STEP_COUNT = 500  # a run that needs many more steps uses more walkers instead
# Thresholds on the variance of log G, where G is the population-control correction (see plan.py).
_NEGLIGIBLE_VARIANCE = 0.01  # below it, more walkers have no benefit
_RESTART_VARIANCE = 3 * TARGET_CORRECTION_VARIANCE
_MAX_VARIANCE = 1.5  # above it, the error estimates are invalid


def estimate_crossing_time(model: BoseHubbard) -> float:
    """An upper bound on the time in which a sound wave, or a single boson, crosses the lattice."""
    diameter = float(model.lattice.distances.max())
    terms, max_by_site = abs(model.hamiltonian.hopping), np.zeros(model.sites)
    np.maximum.at(max_by_site, terms.pairs, terms.coefficients[:, None])
    hopping = float(np.median(max_by_site[max_by_site > 0]))
    return (30 + 2 * diameter + diameter**2 / (2 * model.particles)) / hopping


class PlanTuner:
    """Proposes replacements for `sums.plan`. A `time_factor` multiplies its projection time."""

    def __init__(
        self, guide: Guide, settings: ProjectionSettings, sums: Sums, tolerance: float
    ) -> None:
        self._tolerance = tolerance  # the target error of the total energy
        self._guide, self._settings, self._sums, self._plan = guide, settings, sums, sums.plan

    @cached_property
    def _correction_variance(self) -> float:
        return estimate_correction_variance(self._sums)

    @cached_property
    def _max_projection_time(self) -> float:
        """Processes slower than a crossing of the lattice, such as the diffusion of a bound
        cluster, get only the time that reduces their bias to half the tolerance."""
        model = self._guide.state.model
        return max(
            estimate_crossing_time(model), 2 * estimate_slow_mode_bias(model, 1) / self._tolerance
        )

    @property
    def can_double_time(self) -> bool:
        is_automatic = self._settings.projection_time is None
        return is_automatic and 2 * self._plan.projection_time <= self._max_projection_time

    @property
    def needs_more_substeps(self) -> bool:
        limit = 3 * TARGET_SUBSTEP_VARIANCE * self._plan.substep_count
        return not self._settings.resampling_interval and self._sums.log_weight_variance > limit

    def limit_projection_time(self) -> Plan:
        """Cap the projection time at `_max_projection_time` if log G has too large a variance."""
        plan, time = self._plan, self._max_projection_time
        if plan.projection_time <= time or self._correction_variance <= _RESTART_VARIANCE:
            return plan
        variance = self._sums.log_weight_variance * time / plan.projection_time
        substep_count = choose_substep_count(time, variance, self._settings)
        return dataclasses.replace(plan, projection_time=time, substep_count=substep_count)

    def reduce_correction_variance(self) -> Plan | None:
        """If the variance of log G is too large, return a plan that reduces it."""
        if (limited := self.limit_projection_time()) != self._plan:
            return limited
        if self._settings.walkers is None and self._correction_variance > _RESTART_VARIANCE:
            return self.revise_plan(self.choose_time_factor(budget=0))
        if self._sums.bin_count >= MIN_BIN_COUNT and self._correction_variance > _MAX_VARIANCE:
            raise CalculationError(
                f"`walkers={self._plan.walker_count}` is too few for this guide: the population "
                f"control bias cannot be removed. Use about {self._estimate_walker_count(1)} "
                "walkers, or omit `walkers`."
            )
        return None

    def enlarge_populations(self, step_count: int, step_count_factor: float) -> Plan | None:
        """Return a plan with more walkers, or None. It is None unless the predicted step count,
        `step_count_factor` × `step_count`, exceeds twice `_SUFFICIENT_STEP_COUNT`. With more
        walkers, a single walker is less likely to dominate the correction G."""
        current_count = self._plan.walker_count
        length_ratio = step_count * step_count_factor / _SUFFICIENT_STEP_COUNT
        factor = min(length_ratio, self._correction_variance / _NEGLIGIBLE_VARIANCE, 16.0)
        walker_count = min(int(current_count * factor), _MAX_WALKER_COUNT // 4)
        is_early = step_count_factor > 5 and self._sums.bin_count >= MIN_BIN_COUNT // 2
        if self._settings.walkers is None and is_early and walker_count > 2 * current_count:
            return dataclasses.replace(self._plan, walker_count=walker_count)
        return None

    def choose_time_factor(self, budget: float) -> float:
        """Return the `time_factor` at which the slowest mode relaxes, limited by `budget`."""
        autocorrelation = estimate_max_autocorrelation(self._sums)
        if self._settings.projection_time or autocorrelation <= MAX_AUTOCORRELATION:
            return 1.0
        factor = min(_RELAXATION_TIME_COUNT / (-2 * math.log(min(autocorrelation, 0.99))), 4.0)
        factor = min(factor, self._max_projection_time / self._plan.projection_time)
        while factor > _MIN_TIME_FACTOR and not self.is_within_budget(factor, budget):
            factor /= _MIN_TIME_FACTOR
        return factor if factor > _MIN_TIME_FACTOR else 1.0

    def is_within_budget(self, time_factor: float, budget: float) -> bool:
        """Whether the burn-in and the minimum number of bins would cost at most `budget`."""
        plan = self._scale_plan(time_factor)
        bin_count = max(MIN_BIN_COUNT, plan.population_count)
        step_count = BURN_IN_STEP_COUNT * (plan.population_count + bin_count)
        return step_count * plan.estimate_step_cost(self._guide) <= max(budget, _MIN_BUDGET)

    def revise_plan(self, time_factor: float) -> Plan:
        """Scale the projection time, and recompute the walker and substep counts for it."""
        plan, site_count = self._scale_plan(time_factor), self._guide.state.model.sites
        if self._settings.walkers is None and plan.walker_count > _MAX_WALKER_COUNT:
            raise CalculationError(
                f"This state is too inaccurate to guide a projection on {site_count} sites: with a "
                f"variance of {self._guide.variance / site_count:.2g} per site it needs over "
                f"{_MAX_WALKER_COUNT} walkers per population. Optimise a state with "
                "`ansatz='conv'` and project that, or set `walkers` to override the limit."
            )
        return plan

    def _scale_plan(self, time_factor: float) -> Plan:
        walker_count = min(self._estimate_walker_count(time_factor), 8 * self._plan.walker_count)
        time = self._plan.projection_time * time_factor
        variance = self._sums.log_weight_variance * time_factor
        return dataclasses.replace(
            self._plan,
            walker_count=self._settings.walkers or walker_count,
            projection_time=time,
            substep_count=choose_substep_count(time, variance, self._settings),
            reference_energy=float(self._sums.compute_energy()[0, 0]),
        )

    def _estimate_walker_count(self, time_factor: float) -> int:
        """Return the walker count at which log G has the variance `TARGET_CORRECTION_VARIANCE`.

        The variance is proportional to the projection time divided by the walker count.
        """
        variance = self._correction_variance * time_factor
        count = math.ceil(self._plan.walker_count * variance / TARGET_CORRECTION_VARIANCE)
        return max(MIN_WALKER_COUNT, count)
