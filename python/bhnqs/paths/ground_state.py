"""Samples the energy and the built-in observables, and adapts the paths until they are unbiased."""

import dataclasses
import math

import numpy as np

from bhnqs.estimate import Estimate
from bhnqs.measurement.correlations import Correlations
from bhnqs.measurement.goal import Goal
from bhnqs.measurement.series import Series
from bhnqs.model.twist import compute_winding_displacements
from bhnqs.observables import add_rare_event_errors, derive_observables
from bhnqs.observables.derive import compute_diagonal_rows
from bhnqs.observables.moments import Rows, build_jackknife_estimate
from bhnqs.observables.names import ENERGY_NAMES, SUPERFLUID_NAMES
from bhnqs.observables.rare_events import add_one_body_event_errors
from bhnqs.paths import diagnostics
from bhnqs.paths.chains import PathChains
from bhnqs.paths.plan import build_plan
from bhnqs.paths.superfluid import compute_slopes, select_converged_slope
from bhnqs.paths.sweeps import run_sweeps
from bhnqs.projection.guiding_function import compute_excitation_energy
from bhnqs.projection.tuning import MAX_AUTOCORRELATION, estimate_crossing_time
from bhnqs.runtime import Job, Tree, check_memory

_TUNING_ROUND_COUNT = 8
_MIN_SWEEP_COUNT = 16  # per chain, before the first check
_BURN_IN_FACTOR = 3.0  # discarded sweeps / sweeps per independent sample
_BURN_IN_WITHOUT_BUDGET = 64  # sweeps per chain that may be discarded at any cost
_COUNTERS = ("_tuning_round_count", "_sweep_count", "_discarded_sweep_count")


class GroundStateSeries(Series):
    """A run tunes the worms, samples, and restarts whenever a test finds its sums biased."""

    def __init__(
        self,
        chains: PathChains,
        job: Job,
        with_observables: bool,
        known_energy: Estimate | None,
        is_time_fixed: bool,
    ) -> None:
        super().__init__(job, chains.count)
        self.chains, self._model = chains, chains.guide.state.model
        self._known_energy, self._is_time_fixed = known_energy, is_time_fixed
        self._correlations = Correlations(self._model) if with_observables else None
        self._probes = diagnostics.Probes(self._model, chains.guide.configurations.mean(axis=0))
        self._displacements = compute_winding_displacements(self._model)
        self._tuning_round_count = 0
        # Per chain, since the projection time last changed.
        self._sweep_count = self._discarded_sweep_count = 0
        self.warnings: list[str] = []  # of the latest check
        self.has_slow_mode = False  # at the latest check
        if self._correlations:
            byte_count = 64 * chains.count * self._correlations.column_count
            check_memory(byte_count, "The observables", "use `observables=False`")

    @property
    def correlated_sweep_count(self) -> float:
        moments = self._compute_rows("probes", "sweeps")[..., : self._probes.global_count]
        sweep_count = self._sweep_count * self.chain_count
        return diagnostics.estimate_correlated_sweep_count(moments, sweep_count)

    @property
    def sweep_count(self) -> int:
        """The measured sweeps of all chains."""
        return self._sweep_count * self.chain_count

    @property
    def independent_samples_per_sweep(self) -> float:
        plan = self.chains.plan
        # A local excitation lasts about the inverse of its energy.
        count = plan.projection_time * compute_excitation_energy(self._model)
        return min(plan.slice_count, max(count, 1)) / self.correlated_sweep_count

    def _add_round(self) -> None:
        chains, plan = self.chains, self.chains.plan
        if self._tuning_round_count < _TUNING_ROUND_COUNT:
            self._tune_worms()
            return
        count, correlations = plan.sweeps_per_round, self._correlations
        data = run_sweeps(
            chains, count, with_one_body=bool(correlations), displacements=self._displacements
        )
        self._add_sums(
            sweeps=np.full(len(chains.paths), float(count)),
            energy=data.energies,
            kink_rate=data.kink_rates,
            displacements=data.squared_displacements,
            probes=self._probes.compute_sums(data.snapshots),
        )
        if correlations:
            sums = correlations.compute_path_sums(
                chains.compiled,
                data.snapshots,
                data.one_body,
                count * plan.worm_count / 2,
                self._job.threads,
            )
            self._add_sums(correlations=sums)
        self._sweep_count += count
        self.round_count += 1
        self.cost += data.cost

    def _tune_worms(self) -> None:
        chains = self.chains
        count = max(2, chains.plan.sweeps_per_round // 4)
        data = run_sweeps(chains, count, is_tuning=True)
        *rates, step_count = chains.average_over_chains(
            np.c_[data.sector_rates, data.sweep_step_counts]
        ).tolist()
        plan = chains.plan.tune_worm_count(step_count / count)
        chains.plan = dataclasses.replace(plan, sector_rates=rates)
        self._tuning_round_count += 1
        self._discarded_sweep_count += count
        self.cost += data.cost

    def _has_enough_samples(self) -> bool:
        return self._sweep_count >= _MIN_SWEEP_COUNT

    def _restart_if_biased(self, budget: float) -> bool:
        plan, moments = self.chains.plan, self._compute_rows("probes", "sweeps")
        # The cost of the tuning and of the sweeps that are needed for a result.
        min_sweep_count = (
            2 * _TUNING_ROUND_COUNT + (1 + _BURN_IN_FACTOR) * self.correlated_sweep_count
        )
        min_cost = max(min_sweep_count, 2 * _MIN_SWEEP_COUNT) * plan.sweep_cost * self.chain_count
        self.warnings = []
        is_unrelaxed = diagnostics.depends_on_position(moments[..., : self._probes.global_count])
        if self._displacements.size:
            slopes = self._compute_slopes().mean(axis=2)
            is_unrelaxed |= diagnostics.differs_from_zero(slopes[:, -1] - slopes[:, -2])
        is_slow = diagnostics.estimate_max_autocorrelation(moments) > MAX_AUTOCORRELATION
        self.has_slow_mode = is_unrelaxed or is_slow
        if self.has_slow_mode:
            can_double = not self._is_time_fixed and self.cost + 2 * min_cost <= budget
            max_time = math.inf if is_unrelaxed else estimate_crossing_time(self._model)
            if can_double and 2 * plan.projection_time <= max_time:
                self._double_projection_time()
                return True
            self.warnings.append(
                "A slow mode does not relax within the projection time of "
                f"{plan.projection_time:.3g}, so the observables may keep part of the guide's "
                "bias; check them with a longer `projection_time`."
            )
        if self._discarded_sweep_count < _BURN_IN_FACTOR * self.correlated_sweep_count:
            is_short = self._discarded_sweep_count < _BURN_IN_WITHOUT_BUDGET
            if is_short or self.cost + min_cost <= budget:
                self._discarded_sweep_count += self._sweep_count
                self._sweep_count = 0
                self._discard_sums()
                return True
            self.warnings.append(
                "The paths change slowly, and may still depend on their start; check the "
                "observables with a lower `target_error`."
            )
        return False

    def _double_projection_time(self) -> None:
        chains = self.chains
        chains.double_paths()
        chains.plan = build_plan(chains.guide, 2 * chains.plan.projection_time, chains.plan)
        self._tuning_round_count = self._sweep_count = self._discarded_sweep_count = 0
        self._discard_sums()

    def _compute_slopes(self) -> Rows:
        squares = self._compute_rows("displacements", "sweeps")
        return compute_slopes(squares, self.chains.plan.projection_time)

    def _compute_estimates(self, goal: Goal | None) -> dict[str, Estimate]:
        model, energy = self._model, self._known_energy or self._compute_energy()
        estimates = dict(zip(ENERGY_NAMES, (energy, energy / model.sites), strict=True))
        if not self._correlations:
            return estimates
        if self._displacements.size:
            by_axis = select_converged_slope(self._compute_slopes())
            fractions = map(build_jackknife_estimate, (by_axis.mean(axis=1), by_axis))
            estimates |= zip(SUPERFLUID_NAMES, fractions, strict=True)
        if goal and {*goal.required, *goal.optional} <= estimates.keys():
            return estimates
        moments = self._correlations.compute_moments(self._gather_sums("correlations"))
        assert moments.one_body is not None
        self._normalise_one_body(moments.one_body)
        observables = derive_observables(model, moments)
        sample_count = self.sweep_count * self.independent_samples_per_sweep
        observables = add_rare_event_errors(model, observables, sample_count)
        worm_count = self.sweep_count * self.chains.plan.worm_count / 2
        observables = add_one_body_event_errors(model, observables, worm_count)
        diagonal = build_jackknife_estimate(
            compute_diagonal_rows(model, model.hamiltonian, moments)
        )
        event = model.hamiltonian.scales.contact / sample_count
        observables["kinetic_energy"] = energy - Estimate(
            diagonal.mean, math.hypot(diagonal.error, event)
        )
        return observables | estimates

    def _compute_energy(self) -> Estimate:
        energy = build_jackknife_estimate(self._compute_rows("energy", "sweeps"))
        kink_error = 1 / (self.sweep_count * self.chains.plan.length)  # allows for one more kink
        return Estimate(energy.mean, math.hypot(energy.error, kink_error))

    def _normalise_one_body(self, rows: Rows) -> None:
        """Scale the off-diagonal entries of `rows` [row, pair orbit] to the kinetic energy that
        the kinks give. This cancels the noise that the worms' lengths add to all entries."""
        orbit, hopping = self._model.symmetry.pair_orbit, self._model.hamiltonian.hopping
        worm_rates = -2 * rows[:, orbit[*hopping.pairs.T]] @ hopping.coefficients
        kink_rates = self._compute_rows("kink_rate", "sweeps")
        if min(worm_rates.min(), kink_rates.min()) > 0:
            is_off_diagonal = ~np.isin(np.arange(rows.shape[1]), orbit.diagonal())
            rows *= np.where(is_off_diagonal, (kink_rates / worm_rates)[:, None], 1)

    def _describe_progress(self) -> str:
        return f"projection time {self.chains.plan.projection_time:.3g}"

    def _to_tree(self) -> Tree:
        counters = [getattr(self, name) for name in _COUNTERS]
        return super()._to_tree() | {"chains": self.chains.to_tree(), "counters": counters}

    def _restore_from_tree(self, tree: Tree) -> None:
        self.chains.restore_from_tree(tree["chains"])
        self.chain_count = self.chains.count
        self._tuning_round_count, self._sweep_count, self._discarded_sweep_count = tree["counters"]
        super()._restore_from_tree(tree)
