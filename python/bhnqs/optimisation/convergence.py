"""Decides when an optimisation ends, and whether it has converged or only exhausted its budget."""

import math
from dataclasses import dataclass, field

import numpy as np

from bhnqs.optimisation.batch_statistics import BatchStatistics
from bhnqs.runtime import Tree

_EPOCH_FRACTION = 0.3  # epoch length / steps so far; two epochs about double the total cost
_FINAL_FRACTION = 0.2  # final steps, at a lower learning rate, / steps so far
# Gains are relative to the kinetic energy.
_MIN_GAIN = 2e-5
_CONVERGED_GAIN = 1e-4
_GAIN_AT_BUDGET = 3e-4
_MAX_GAIN = 1.5e-3
_MAX_COST_TO_BUDGET = 4  # beyond this ratio the loop ends regardless of the gain
_MIN_STEPS_AT_COST_LIMIT = 120
_MAX_STEP_COUNT = 100_000
# Limits on the relative error of S(q) at the smallest q, and on the statistical error of that.
_MAX_MODE_ERROR, _MAX_MODE_NOISE = 0.05, 0.01


@dataclass
class Convergence:
    """Compares epochs of steps.

    The gain is the decrease over two epochs of the energy or of variance / `energy_scale`,
    whichever is larger. The latter estimates the distance from the ground state with less noise.

    If `tolerance` is None, the loop ends at a gain of 3e-4 × (`cost` / `budget`)³ of the kinetic
    energy, clipped to the range from 2e-5 to 1.5e-3. It has converged only if the gain is
    significantly below 1e-4. With `is_linear` (log ψ is linear in the parameters), the minimum is
    reached quickly, so a gain within the statistical error counts as zero.

    A low-energy mode, such as the balance between two wells, can lower the energy by less than its
    noise, with a negligible effect on the variance. So convergence also requires a small drift
    gain: the force along the mean of the preceding steps, summed over two epochs.

    The loop also continues until the error of S(q) at the smallest q, averaged over an epoch, is
    small and precise enough for `LongWavelengthModes` to remove it.
    """

    energy_scale: float
    budget: float  # in the units of CostModel
    tolerance: float | None = None
    is_linear: bool = False
    cost: float = 0.0
    min_epoch_length: int = 20
    step_count: int = 0
    epoch: list[list[float]] = field(default_factory=list)  # energy, variance and |kinetic| by step
    past_epochs: list[list[float]] = field(default_factory=list)  # energy, variance, their errors
    drift_gains: list[float] = field(default_factory=lambda: [0.0, 0.0])  # last and current epoch
    mode_errors: list[float] = field(default_factory=list)  # by step of the current epoch
    is_converged: bool = False
    steps_left: int | None = None  # set once the final steps have begun

    def add_step(
        self,
        statistics: BatchStatistics,
        cost: float,
        drift_gain: float = 0.0,
        mode_error: float = 0.0,
    ) -> None:
        self.cost += cost
        self.step_count += 1
        if self.steps_left is not None:
            self.steps_left = max(0, self.steps_left - 1)
            return
        self.drift_gains[1] += drift_gain
        self.mode_errors.append(mode_error)
        energy = float(statistics.energy.real)
        self.epoch.append([energy, statistics.variance, abs(statistics.kinetic)])
        length = max(self.min_epoch_length, _EPOCH_FRACTION * (self.step_count - len(self.epoch)))
        is_gain_small = len(self.epoch) >= length and self._close_epoch()
        is_cost_limit_exceeded = (
            not self.tolerance and self.cost > _MAX_COST_TO_BUDGET * self.budget
        )
        max_steps = _MIN_STEPS_AT_COST_LIMIT if is_cost_limit_exceeded else _MAX_STEP_COUNT
        if is_gain_small or self.step_count >= max_steps:
            self.steps_left = round(_FINAL_FRACTION * self.step_count)

    def discard_epochs(self) -> None:
        """Restart the convergence test, after a rollback or an increase of the budget."""
        self.epoch, self.past_epochs, self.steps_left, self.is_converged = [], [], None, False
        self.drift_gains, self.mode_errors = [0.0, 0.0], []

    def to_tree(self) -> Tree:
        return {
            "budget": self.budget,
            "cost": self.cost,
            "steps": self.step_count,
            "epoch": self.epoch,
            "past": self.past_epochs,
            "drift_gains": self.drift_gains,
            "mode_errors": self.mode_errors,
            "converged": self.is_converged,
            "steps_left": self.steps_left,
        }

    def restore_from_tree(self, tree: Tree) -> None:
        """Continue from `tree`. A finished loop resumes if `budget` exceeds the stored one."""
        self.cost, self.step_count = tree["cost"], tree["steps"]
        self.epoch, self.past_epochs = tree["epoch"], tree["past"]
        self.drift_gains = tree.get("drift_gains", self.drift_gains)
        self.mode_errors = tree.get("mode_errors", [])
        self.is_converged, self.steps_left = tree["converged"], tree["steps_left"]
        if self.budget > tree["budget"] and self.steps_left is not None:
            self.discard_epochs()
        self.budget = max(self.budget, tree["budget"])

    def _close_epoch(self) -> bool:
        """Update `is_converged`, and return whether the loop should end."""
        energies, variances, kinetic = np.array(self.epoch).T
        variance = np.median(variances)
        # The error of a median is 1.86 median absolute deviations / √count.
        deviations = energies.std(), 1.86 * np.median(abs(variances - variance))
        errors = np.array(deviations) / math.sqrt(len(energies) - 1)
        drift_gain = sum(self.drift_gains)
        is_mode_relaxed = _is_mode_relaxed(self.mode_errors)
        self.epoch, self.drift_gains, self.mode_errors = [], [self.drift_gains[1], 0.0], []
        summary = np.r_[energies.mean(), variance, errors].tolist()
        self.past_epochs = [*self.past_epochs[-2:], summary]
        if len(self.past_epochs) < 3 or not is_mode_relaxed:
            self.is_converged = False
            return False
        old, _, new = np.array(self.past_epochs) / np.tile([1, self.energy_scale], 2)
        decreases, noise = old[:2] - new[:2], 2 * np.hypot(old[2:], new[2:])
        kinetic_scale = max(float(kinetic.mean()), 1e-4 * self.energy_scale)
        gain = max(decreases[0] - noise[0], decreases[1]) / kinetic_scale
        if self.tolerance:
            self.is_converged = bool(max(gain, drift_gain / kinetic_scale) <= self.tolerance)
            return self.is_converged
        is_nearly_exact = new[1] <= _CONVERGED_GAIN * kinetic_scale
        gain_bound = max(decreases + noise * [-1, -1 if self.is_linear else 1])
        remaining_gain = max(drift_gain, 0 if is_nearly_exact else gain_bound)
        self.is_converged = bool(remaining_gain <= _CONVERGED_GAIN * kinetic_scale)
        cost_ratio = self.cost / self.budget
        tolerance = min(max(_MIN_GAIN, _GAIN_AT_BUDGET * cost_ratio**3), _MAX_GAIN)
        # Noise can mask a slow decrease, so only a nearly exact state may stop below its budget.
        may_stop = cost_ratio >= 1 or (is_nearly_exact and self.is_converged)
        return bool(gain <= tolerance and may_stop)


def _is_mode_relaxed(errors: list[float]) -> bool:
    noise = np.std(errors) / math.sqrt(len(errors))
    return bool(noise <= _MAX_MODE_NOISE and abs(np.mean(errors)) <= _MAX_MODE_ERROR)
