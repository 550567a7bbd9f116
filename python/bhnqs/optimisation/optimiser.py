"""The optimisation loop of one state: steps, their validation, and rollbacks."""

import copy
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.errors import CalculationError
from bhnqs.optimisation import defaults
from bhnqs.optimisation.batch_statistics import BatchStatistics
from bhnqs.optimisation.bounds import limit_weight_change
from bhnqs.optimisation.convergence import Convergence
from bhnqs.optimisation.divergence import DivergenceDetector
from bhnqs.optimisation.long_wavelength import find_long_wavelength_modes
from bhnqs.optimisation.slow_modes import compute_newton_step, has_slow_modes
from bhnqs.optimisation.step import Stepper
from bhnqs.optimisation.tempered import TemperedSampler, discard_overflowing_samples
from bhnqs.runtime import Job, Tree
from bhnqs.sampling import SampleBatch, Sampler, evaluate_samples
from bhnqs.settings.method import OptimisationSettings, SamplingSettings
from bhnqs.variational import State
from bhnqs.variational.cost import CostModel

# The returned parameters are a moving average over an eighth of the steps so far, up to this
# limit. Their trajectory is curved, so a longer average would have a higher energy.
_MAX_AVERAGED_STEP_COUNT = 16
_FINAL_STEP_FACTOR = 0.3  # multiplies the learning rate of the last steps, to reduce noise
_MAX_ROLLBACK_COUNT = 12
_ROLLBACK_STEP_FACTOR = 0.75
_FIRST_VALIDATION_STEP = 8
_VALIDATION_INTERVAL = 32  # steps; grows to a quarter of the steps so far while validation passes
_VALIDATION_SAMPLE_COUNT = 1024
_MAX_FAILED_VALIDATION_COUNT = 3  # consecutive; one more causes a rollback


class Optimiser:
    """Minimises the energy of `state`. No step depends on how many will follow.

    At growing intervals the parameters are validated: chains with overdispersed initial
    configurations must relax to the moving average of the energy. Valid parameters are stored as a
    snapshot. If they are invalid, the tempered sampler continues from those chains, which
    suppresses their spurious mode. If validation keeps failing, or if a step diverges, the loop
    rolls back to a snapshot, shortens the steps and increases the shift.
    """

    def __init__(
        self,
        state: State,
        settings: OptimisationSettings,
        sampling: SamplingSettings,
        job: Job,
        seed: np.random.SeedSequence,
        convergence: Convergence,
        is_trained: bool = False,
    ) -> None:
        if tree := job.load_state():
            state = state.with_stored_structure(tree["structure"])
        self._state, self._job, self.convergence = state, job, convergence
        self._parameter_count = defaults.count_free_parameters(state)
        self.settings = defaults.resolve_optimisation(settings, state, job.threads)
        self._compiled, self._cost_model = state.compile(), CostModel.from_state(state)
        self._stepper = Stepper(state, self._compiled, self._parameter_count, self.settings, job)
        if settings.samples and not sampling.chains:
            sampling = sampling.replace(chains=Sampler.choose_chain_count(settings.samples, job))
        seeds = seed.spawn(2)
        self.sampler = Sampler(state.model, sampling, job, seeds[0])
        self._tempered = TemperedSampler(state.model, self.sampler, job, seeds[1])
        self._modes = find_long_wavelength_modes(state)
        self._detector = DivergenceDetector(convergence.energy_scale)
        self._parameters, self._average = state.parameters.copy(), state.parameters.copy()
        self._jacobian_buffer = np.empty((0, self._parameter_count), self._compiled.dtype)
        self._step_offset = defaults.get_trained_step_offset(state) * is_trained
        self.step_count = self.rollback_count = self._failed_validation_count = 0
        self._learning_rate_scale = 1.0  # lowered while the steps overshoot
        self._adapts_learning_rate = settings.learning_rate is None
        self._validation_step = _FIRST_VALIDATION_STEP
        if tree:
            self._restore_from_tree(tree)
        else:
            self.sampler.equilibrate_chains(self._compiled)
            self._snapshots = [self._take_snapshot(self._parameters)]

    def minimise_energy(self) -> State:
        """Step until `convergence` or `settings.steps` ends the loop, and return a valid state."""
        with np.errstate(all="ignore"):  # a step that overflows is rolled back
            while True:
                while not self._is_finished:
                    self._job.save_checkpoint(self._to_tree)
                    self.take_step()
                self._job.save_state(self._to_tree())
                is_valid = self._snapshots[-1]["step"] == self.step_count
                is_valid = is_valid or self._validate_and_snapshot()
                if is_valid or self.settings.steps is not None:
                    return self._get_last_valid_state()
                if self.convergence.steps_left == 0:
                    self.convergence.steps_left = _VALIDATION_INTERVAL - 1

    def take_step(self) -> None:
        job, sampler, settings, compiled = self._job, self.sampler, self.settings, self._compiled
        sample_count = settings.samples or defaults.compute_sample_count(
            self._state, self._parameter_count, self.step_count + self._step_offset
        )
        samples_per_chain = -(-sample_count // sampler.chain_count)
        compiled.wavefunction.set_parameters(self._parameters)
        samples = sampler.draw_samples(compiled, samples_per_chain, tune=True)
        samples = samples.reshape(-1, self._state.model.sites)
        main_count, tempered_weight = len(samples), settings.probe_weight or 0.0
        if tempered_weight and self._needs_tempered_samples:
            tempered, count = self._tempered.draw_step_samples(
                compiled, samples_per_chain, self.step_count
            )
            samples = np.concatenate([samples, tempered])
            weight_factor = min(2**self.rollback_count * 4**self._failed_validation_count, 256)
            tempered_weight *= weight_factor / count
        if len(self._jacobian_buffer) < len(samples):
            self._jacobian_buffer = np.empty((len(samples), self._parameter_count), compiled.dtype)
        buffer = self._jacobian_buffer
        batch = evaluate_samples(
            compiled, samples, sampler.distribution, job.threads, self._parameter_count, buffer
        )
        counts = discard_overflowing_samples(batch, main_count)
        statistics = BatchStatistics.from_batch(batch, job, main_count)
        self.step_count += 1
        self._report_step(statistics, samples_per_chain * sampler.chain_count)
        if self._detector.detect_divergence(statistics):
            return self._roll_back()

        change = self._stepper.compute_change(
            self._parameters,
            batch,
            statistics,
            tempered_weight * counts,
            self._learning_rate,
            max_change=_ROLLBACK_STEP_FACTOR**self.rollback_count * (settings.max_change or 0.0),
            shift_factor=2.0**self.rollback_count,
        )
        # Other CPUs may round differently.
        change, drift_gain = job.communicator.broadcast((change, self._stepper.drift_gain))
        if not np.isfinite(change).all():
            return self._roll_back()
        if self._adapts_learning_rate:
            factor = 0.9 if self._stepper.is_overshooting else 1.01
            self._learning_rate_scale = min(1.0, self._learning_rate_scale * factor)
        change = limit_weight_change(self._state, self._parameters, change)
        self._parameters[: self._parameter_count] += change
        max_window = _MAX_AVERAGED_STEP_COUNT / math.sqrt(self._final_step_factor)
        window = min(1 + self.step_count / 8, max_window)
        self._average += (self._parameters - self._average) / window
        cost = self._estimate_cost(statistics.distinct_count)
        mode_error = 0.0
        if self._modes:
            mode_error = self._modes.add_step(batch, statistics, job.communicator, window)
        self.convergence.add_step(statistics, cost, drift_gain, mode_error)
        if self.step_count >= self._validation_step:
            self._validate_and_snapshot()
        return None

    @property
    def running_energy(self) -> float:
        """The moving average of the total energy over the last steps; infinite before the first."""
        return math.inf if self._detector.energy is None else self._detector.energy

    @property
    def _needs_tempered_samples(self) -> bool:
        """With backflow, only to remove a mode that validation has found. A tempered sample has
        many defects and large derivatives, so it would divert the network from the main samples."""
        return not self._compiled.has_backflow or self._failed_validation_count > 0

    @property
    def _is_finished(self) -> bool:
        if self.settings.steps is None:
            return self.convergence.steps_left == 0
        return self.step_count >= self.settings.steps

    @property
    def _final_step_factor(self) -> float:
        is_final = self.settings.steps is None and self.convergence.steps_left is not None
        return _FINAL_STEP_FACTOR if is_final else 1.0

    @property
    def _learning_rate(self) -> float:
        factor = _ROLLBACK_STEP_FACTOR**self.rollback_count * self._final_step_factor
        return factor * self._learning_rate_scale * (self.settings.learning_rate or 0.0)

    def _estimate_cost(self, distinct_count: int) -> float:
        """The cost of the last step, in the units of `CostModel`."""
        solver, dense_size = self.settings.solver, distinct_count
        if solver != "minsr":
            dense_size = min(self._parameter_count, defaults.MAX_DENSE_PARAMETER_COUNT)
        per_sample = self._cost_model.evaluation_cost + 8e-12 * self._parameter_count * dense_size
        solver_cost = 5e-4 + 5e-12 * dense_size**3 * (solver != "iterative")
        sampling_cost = self.sampler.move_count * self._cost_model.move_cost
        return distinct_count * per_sample + sampling_cost + solver_cost

    def _report_step(self, statistics: BatchStatistics, sample_count: int) -> None:
        sites = self._state.model.sites
        energy = float(statistics.energy.real) / sites
        self._job.record_step(
            {
                "step": self.step_count,
                "energy_per_site": energy,
                "error": math.sqrt(statistics.variance / sample_count) / sites,
                "variance_per_site": statistics.variance / sites,
                "acceptance": self.sampler.acceptance,
                "samples": sample_count,
                "learning_rate": self._learning_rate,
            }
        )
        average = energy if self._detector.energy is None else self._detector.energy / sites
        self._job.report_progress(self.step_count, self.settings.steps, f"E/site {average:.5f}")

    def _validate_and_snapshot(self) -> bool:
        """Snapshot the averaged or else the latest parameters. Return False if both are invalid."""
        steps = self.step_count
        correction = self._modes.compute_correction() if self._modes else 0.0
        correction = self._job.communicator.broadcast(correction)
        for parameters in (self._average + correction, self._parameters):
            sampler = self.sampler.copy()
            if batch := self._validate_parameters(parameters, sampler):
                self.sampler.adapt_exponent(self._compiled)
                self._snapshots = [*self._snapshots[-2:], self._take_snapshot(parameters)]
                self._validation_step = steps + max(min(steps, _VALIDATION_INTERVAL), steps // 4)
                self._failed_validation_count = 0
                if has_slow_modes(self._state) and self.convergence.steps_left is None:
                    self._relax_slow_modes(batch)
                return True
        self._tempered.positions = sampler.positions
        self._validation_step = steps + _VALIDATION_INTERVAL
        self._failed_validation_count += 1
        if self._failed_validation_count > _MAX_FAILED_VALIDATION_COUNT:
            self._roll_back()
        return False

    def _validate_parameters(
        self, parameters: NDArray[Any], sampler: Sampler
    ) -> SampleBatch | None:
        """Samples of overdispersed chains, if they relax to within the divergence thresholds."""
        compiled = self._compiled
        compiled.wavefunction.set_parameters(parameters)
        if self.settings.probe_weight:
            self._tempered.initialise_overdispersed_chains(sampler)
        for samples_per_chain in sampler.list_equilibration_lengths():
            sampler.draw_burn_in_samples(compiled, samples_per_chain)
            samples = sampler.draw_samples(
                compiled, -(-_VALIDATION_SAMPLE_COUNT // sampler.chain_count)
            )
            batch = evaluate_samples(compiled, samples, sampler.distribution, self._job.threads)
            if self._detector.is_within_thresholds(BatchStatistics.from_batch(batch, self._job)):
                return batch
        return None

    def _relax_slow_modes(self, batch: SampleBatch) -> None:
        change = compute_newton_step(self._state, self._compiled, batch, self._job, self.step_count)
        if (change := self._job.communicator.broadcast(change)) is not None:
            self._parameters += change
            self._average += change
            self._validation_step = self.step_count + _FIRST_VALIDATION_STEP

    def _get_last_valid_state(self) -> State:
        step = self._snapshots[-1]["step"]
        if self.step_count and not step:
            raise self._build_divergence_error()
        if step < self.step_count:
            self._job.add_note(
                f"The last steps gave a spurious mode; the state is that of step {step}."
            )
        return self._state.with_parameters(self._snapshots[-1]["parameters"])

    def _take_snapshot(self, parameters: NDArray[Any]) -> Tree:
        positions = self._job.communicator.allgather(self.sampler.positions)
        tree = {"parameters": parameters, "positions": positions, "step": self.step_count}
        return copy.deepcopy(tree | {"detector": self._detector.to_tree(), "is_used": False})

    def _roll_back(self) -> None:
        """Restore the latest snapshot, or the previous one if the latest was restored before."""
        self.rollback_count += 1
        self._failed_validation_count = 0
        if self.rollback_count > _MAX_ROLLBACK_COUNT:
            raise self._build_divergence_error()
        if self._snapshots[-1]["is_used"] and len(self._snapshots) > 1:
            self._snapshots.pop()
        snapshot = self._snapshots[-1]
        snapshot["is_used"] = True
        self._parameters, self._average = (snapshot["parameters"].copy() for _ in range(2))
        self._detector.restore_from_tree(snapshot["detector"])
        self.sampler.positions = snapshot["positions"][self.sampler.local_slice].copy()
        self._stepper.reset_accumulators()
        self.convergence.discard_epochs()
        if self._modes:
            self._modes.averages[0] = 0

    def _build_divergence_error(self) -> CalculationError:
        rate, shift = self.settings.learning_rate or 0.0, self.settings.diagonal_shift or 0.0
        safe_rate = min(rate, defaults.compute_learning_rate(self._state)) / 3
        safe_shift = max(10 * shift, 0.01)
        return CalculationError(
            f"The optimisation diverged at step {self.step_count} of the stage '{self._job.name}'. "
            f"Restart with `learning_rate={safe_rate:.2g}` and `diagonal_shift={safe_shift:g}`, "
            "and omit `max_change`, `samples` and `init`."
        )

    def _to_tree(self) -> Tree:
        return {
            "structure": self._state.layout.structure.to_tree(),
            "parameters": self._parameters,
            "average": self._average,
            "chains": self.sampler.to_tree(),
            "tempered": self._tempered.to_tree(),
            "stepper": self._stepper.to_tree(),
            "detector": self._detector.to_tree(),
            "convergence": self.convergence.to_tree(),
            "mode_averages": self._modes and self._modes.averages,
            "snapshots": self._snapshots,
            "learning_rate_scale": self._learning_rate_scale,
            "steps": self.step_count,
            "rollbacks": self.rollback_count,
            "validation_step": self._validation_step,
            "failed_validations": self._failed_validation_count,
        }

    def _restore_from_tree(self, tree: Tree) -> None:
        self._parameters, self._average = tree["parameters"], tree["average"]
        self.sampler.restore_from_tree(tree["chains"])
        self._tempered.restore_from_tree(tree["tempered"])
        if tree["stepper"]:  # empty in a checkpoint of format 1
            self._stepper.restore_from_tree(tree["stepper"])
        self._detector.restore_from_tree(tree["detector"])
        self.convergence.restore_from_tree(tree["convergence"])
        if self._modes:
            self._modes.averages = tree.get("mode_averages", self._modes.averages)
        self._snapshots, self._learning_rate_scale = tree["snapshots"], tree["learning_rate_scale"]
        self.step_count, self.rollback_count = tree["steps"], tree["rollbacks"]
        self._validation_step = tree["validation_step"]
        self._failed_validation_count = tree["failed_validations"]
