"""Samples a state until the error of its energy reaches the target."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bhnqs.errors import CalculationError
from bhnqs.estimate import Estimate
from bhnqs.measurement.binning import BinnedSums
from bhnqs.measurement.correlations import Correlations
from bhnqs.measurement.energy import EnergyStatistics, compute_chain_sums
from bhnqs.measurement.goal import Goal, is_check_due
from bhnqs.measurement.renyi import estimate_renyi_entropy
from bhnqs.observables import add_rare_event_errors, compute_jastrow_observables, derive_observables
from bhnqs.observables.names import RENYI_ENTROPY, list_sampled_observables
from bhnqs.runtime import Job, Tree, check_memory
from bhnqs.sampling import Sampler, derive_seed, evaluate_samples
from bhnqs.settings.method import MeasurementSettings, SamplingSettings
from bhnqs.variational import State
from bhnqs.variational.cost import CostModel

# The default target error per site is this fraction of the energy's standard deviation per √site,
# clipped to a range in units of t. It is small compared with the state's variational error.
_DEFAULT_ERROR_FRACTION = 2.8e-4
_DEFAULT_ERROR_RANGE = (2e-5, 1.8e-4)
DEFAULT_BUDGET = 30.0  # per 100 sites, in the units of CostModel
_MAX_COST_TO_BUDGET = 4  # beyond this ratio, chains that have not mixed raise an error

_MIN_ENERGY_BIN_COUNT = 128
_MIN_OBSERVABLE_BIN_COUNT = 16
_MIN_SAMPLE_COUNT = 8192
_MIN_CHUNK_LENGTH = 16  # samples per chain
_MIN_BIN_LENGTH = 12  # in autocorrelation times
_MAX_R_HAT = 1.02
_MIN_ACCEPTED_MOVE_COUNT = 200  # per chain; not required after _MIXING_TIMEOUT_SWEEPS
_MIXING_TIMEOUT_SWEEPS = 1000


@dataclass(frozen=True)
class Measurement:
    energy: Estimate
    variance: float
    acceptance: float
    autocorrelation_time: float
    r_hat: float
    samples: int
    observables: dict[str, Estimate]
    settings: dict[str, Any]


def measure_state(
    state: State,
    sampling: SamplingSettings,
    settings: MeasurementSettings,
    job: Job,
    seed: int,
    budget: float = DEFAULT_BUDGET,
) -> Measurement:
    """Measure with new chains. Without `target_error`, `budget` limits the cost per 100 sites."""
    series = _SampleSeries(state, sampling, settings, job, seed, budget)
    with np.errstate(all="ignore"):  # an energy that overflows is reported as a failure
        statistics = series.sample_to_target()
    observables = series.compute_observables(statistics.autocorrelation_time)
    for note in Goal(settings.targets).describe_missed_targets(observables):
        job.add_note(note)
    if settings.renyi:
        stage = job.create_stage("renyi")
        goal = Goal(settings.targets).select_targets([RENYI_ENTROPY])
        observables[RENYI_ENTROPY] = estimate_renyi_entropy(
            state, settings.renyi, sampling, goal, stage, seed
        )
    return Measurement(
        energy=Estimate(series.origin + statistics.mean, statistics.error),
        variance=statistics.variance,
        acceptance=series.accepted_count / max(series.proposed_count, 1),
        autocorrelation_time=statistics.autocorrelation_time,
        r_hat=statistics.r_hat,
        samples=series.sample_count,
        observables=observables,
        settings=series.sampler.settings.to_dict(),
    )


class _SampleSeries:
    """Chunks of samples, summed by chain for the energy and by group of chains for observables."""

    def __init__(
        self,
        state: State,
        sampling: SamplingSettings,
        settings: MeasurementSettings,
        job: Job,
        seed: int,
        budget: float,
    ) -> None:
        model = state.model
        self._state, self._settings, self._job = state, settings, job
        self._compiled, self._cost_model = state.compile(), CostModel.from_state(state)
        self._budget = budget * max(model.sites / 100, 0.1)
        self._correlations = Correlations(model) if settings.observables else None
        self.sampler = Sampler(model, sampling, job, derive_seed(seed, "measure"))
        self.origin = 0.0  # the mean energy of the first chunk, subtracted from all energies
        self.proposed_count = self.accepted_count = 0
        if tree := job.load_state():
            self.sampler.restore_from_tree(tree["chains"])
        chain_count = self.sampler.chain_count
        column_count = self._correlations.column_count if self._correlations else 0
        max_group_count = _MIN_OBSERVABLE_BIN_COUNT * (2 if column_count < 20_000 else 1)
        self._group_count = min(chain_count, max_group_count)
        self._energy_sums = BinnedSums(max(4, -(-_MIN_ENERGY_BIN_COUNT // chain_count)))
        self._observable_sums = BinnedSums(-(-_MIN_OBSERVABLE_BIN_COUNT // self._group_count))
        byte_count = 64 * column_count * self._group_count * self._observable_sums.min_bin_count
        check_memory(byte_count, "The observables", "Use `observables=False`.")
        max_chunk_size = min(2**16, 8 * _MIN_SAMPLE_COUNT / self._energy_sums.min_bin_count)
        chunk_size = min(0.1 / self._cost_model.evaluation_cost, max_chunk_size)
        self._chunk_length = max(_MIN_CHUNK_LENGTH, int(chunk_size / chain_count))
        if tree:
            self._energy_sums = BinnedSums.from_tree(tree["energies"])
            self._observable_sums = BinnedSums.from_tree(tree["sums"])
            self.origin, self.proposed_count, self.accepted_count = tree["counts"]
        else:
            self.sampler.equilibrate_chains(self._compiled)

    @property
    def sample_count(self) -> int:
        return self._energy_sums.term_count * self._chunk_length * self.sampler.chain_count

    def sample_to_target(self) -> EnergyStatistics:
        while not (statistics := self._compute_final_statistics()):
            self._job.save_checkpoint(self._to_tree)
            self._add_chunk()
        self._job.save_state(self._to_tree())
        return statistics

    def compute_observables(self, autocorrelation_time: float) -> dict[str, Estimate]:
        if not self._correlations:
            return {}
        model, sums = self._state.model, self._observable_sums.bins
        # Whole groups of chains are independent, regardless of an observable's autocorrelation.
        has_enough_groups = self._group_count >= _MIN_OBSERVABLE_BIN_COUNT
        bins = np.sum(sums, axis=0) if has_enough_groups else np.concatenate(sums)
        observables = derive_observables(model, self._correlations.compute_moments(bins))
        independent_count = self.sample_count / max(autocorrelation_time, 1)
        observables = add_rare_event_errors(model, observables, independent_count)
        if (potential := self._state.jastrow_potential()) is not None:
            observables |= compute_jastrow_observables(model, potential)
        return observables

    def _add_chunk(self) -> None:
        sampler, communicator, threads = self.sampler, self._job.communicator, self._job.threads
        length, group_count = self._chunk_length, self._group_count
        samples = sampler.draw_samples(self._compiled, length)
        batch = evaluate_samples(self._compiled, samples, sampler.distribution, threads)
        self.proposed_count += sampler.proposal_count
        self.accepted_count += sampler.move_count
        if not self.sample_count:
            totals = communicator.allgather(compute_chain_sums(batch, 0.0, length)).sum(axis=0)
            self.origin = float(totals[1] / totals[0])
        if self._correlations:
            groups = (
                np.arange(sampler.chain_count)[sampler.local_slice].repeat(length) % group_count
            )
            indices = (
                self.sample_count + sampler.local_slice.start * length + np.arange(len(groups))
            )
            sums = self._correlations.compute_sums(
                self._compiled, samples, batch, indices, groups, group_count, threads
            )
            self._observable_sums.add_term(communicator.allreduce_sum(sums))
        chain_sums = compute_chain_sums(batch, self.origin, length)
        self._energy_sums.add_term(communicator.allgather(chain_sums))

    def _compute_final_statistics(self) -> EnergyStatistics | None:
        """None until the chains have mixed and the target error or the budget is reached."""
        if not self._has_enough_samples():
            return None
        statistics = EnergyStatistics.from_chain_sums(np.array(self._energy_sums.bins))
        if not math.isfinite(self.origin + statistics.mean + statistics.error):
            raise CalculationError(
                "The state's local energies overflow; optimise it again with a smaller "
                "`learning_rate`."
            )
        sample_count, target_error = self.sample_count, self._compute_target_error(statistics)
        energy = Estimate(self.origin + statistics.mean, statistics.error) / self._state.model.sites
        required_count = sample_count * max(1, (statistics.error / target_error) ** 2)
        self._job.report_progress(sample_count, required_count, f"E/site {energy}")

        move_cost = self.accepted_count * self._cost_model.move_cost
        cost_ratio = (sample_count * self._cost_model.evaluation_cost + move_cost) / self._budget
        sweep_count = sample_count // self.sampler.chain_count * self.sampler.sweeps
        has_enough_moves = (
            self.accepted_count >= _MIN_ACCEPTED_MOVE_COUNT * self.sampler.chain_count
        )
        if (
            statistics.r_hat <= _MAX_R_HAT
            and statistics.samples_per_bin >= _MIN_BIN_LENGTH * statistics.autocorrelation_time
            and (has_enough_moves or sweep_count >= _MIXING_TIMEOUT_SWEEPS)
        ):
            is_budget_exhausted = cost_ratio >= 1 and not self._settings.energy_target
            is_done = statistics.error <= target_error or is_budget_exhausted
            return statistics if is_done and self._meets_targets(statistics, cost_ratio) else None
        if cost_ratio > _MAX_COST_TO_BUDGET and sweep_count > _MIXING_TIMEOUT_SWEEPS:
            raise CalculationError(
                f"The chains have not mixed after {sample_count} samples (R-hat "
                f"{statistics.r_hat:.3f}, autocorrelation time "
                f"{statistics.autocorrelation_time:.0f} samples), so the error cannot be "
                "estimated; increase `sweeps`, or optimise the state further."
            )
        return None

    def _meets_targets(self, statistics: EnergyStatistics, cost_ratio: float) -> bool:
        """Whether the observables that `target_error` names have reached their errors."""
        names = list_sampled_observables(self._state.model, is_ground_state=False)
        goal = Goal(self._settings.targets, budget=1).select_targets(names)
        if not goal.required:
            return True
        if not is_check_due(self._energy_sums.term_count):
            return False
        observables = self.compute_observables(statistics.autocorrelation_time)
        return goal.compute_cost_factor(observables, cost_ratio) <= 1

    def _has_enough_samples(self) -> bool:
        model, min_sample_count = self._state.model, _MIN_SAMPLE_COUNT
        if self._correlations:
            source_count = int(_MIN_SAMPLE_COUNT * min(1, 200 / model.sites))
            source_count = max(source_count, 32 * model.symmetry.site_orbit_count, model.sites)
            samples_per_source = self._correlations.samples_per_source
            min_sample_count = max(min_sample_count, source_count * samples_per_source)
        bin_count = max(self._energy_sums.min_bin_count, self._observable_sums.min_bin_count)
        return self._energy_sums.term_count >= bin_count and self.sample_count >= min_sample_count

    def _compute_target_error(self, statistics: EnergyStatistics) -> float:
        """The target for the total energy, which is never below the rounding error."""
        model = self._state.model
        hopping = model.hamiltonian.scales.hopping or 1
        min_error, max_error = (limit * hopping for limit in _DEFAULT_ERROR_RANGE)
        default = _DEFAULT_ERROR_FRACTION * math.sqrt(statistics.variance / model.sites)
        per_site = min(max(default, min_error), max_error)
        if target := self._settings.energy_target:
            per_site = target.compute_limit((self.origin + statistics.mean) / model.sites)
        return max(model.sites * per_site, 1.1 * statistics.rounding_error)

    def _to_tree(self) -> Tree:
        return {
            "chains": self.sampler.to_tree(),
            "energies": self._energy_sums.to_tree(),
            "sums": self._observable_sums.to_tree(),
            "counts": [self.origin, self.proposed_count, self.accepted_count],
        }
