"""One step of stochastic reconfiguration, or of plain gradient descent."""

from collections.abc import Callable

import numpy as np

from bhnqs.optimisation.batch_statistics import BatchStatistics
from bhnqs.optimisation.jastrow_tail import JastrowTail, find_jastrow_tail
from bhnqs.optimisation.shifts import build_mask, compute_shifts
from bhnqs.runtime import Job, Tree
from bhnqs.sampling import CompiledState, SampleBatch
from bhnqs.settings.method import OptimisationSettings
from bhnqs.variational import State
from bhnqs.variational.geometric_tensor import GeometricTensor, Vector
from bhnqs.variational.linear_solvers import SOLVERS, Shift

# S is averaged over steps, which raises its rank above the sample count of one step. A slower decay
# is unstable: a rare sample then has its full weight in the force, but only a part of it in S.
_TENSOR_DECAY = 0.5
_MAX_PEAK_TO_RMS = 10.0  # trust-region limit on max |Δ log ψ| / r.m.s. Δ log ψ
_MAX_NONLINEARITY = 0.5  # r.m.s. error of the first-order Δ log ψ / its r.m.s. value
_LOG_ROUNDING_ERROR = 1e-5
_FREEZING_SHIFT = 1e12
_MAX_TEMPERED_INCREASE = 2.0  # limit on the increase of log ψ per step at a tempered sample
_MOMENTUM = 0.8  # conv's momentum in the damped directions (SPRING, Goldshlager et al.)
_OVERSHOOT_RATIO = -0.6  # new force / old force, both projected on the last step
_OVERSHOOT_DECAY = 0.7
_DRIFT_DECAY = 0.95


def compute_implicit_factors(
    batch: SampleBatch, statistics: BatchStatistics, rate: float
) -> Vector:
    """[distinct sample]: multipliers of the weights in S, which leave the fixed point unchanged.

    They turn the explicit Euler step into an implicit one, which cannot overshoot, for a sample
    that has a large kinetic term or is far from solving Hψ = Eψ.
    """
    excess = np.maximum(batch.max_kinetic_term - statistics.max_kinetic_term, 0)
    return 1 + rate * (abs(batch.energy - statistics.energy) + excess)


class Stepper:
    """Computes a change of the first `size` parameters from a batch of samples."""

    def __init__(
        self,
        state: State,
        compiled: CompiledState,
        size: int,
        settings: OptimisationSettings,
        job: Job,
    ) -> None:
        self._compiled, self._job = compiled, job
        # Imaginary weights are i times a real parameter; the other parameters stay real.
        self._phases = None
        if state.ansatz.parameter_type == "imaginary":
            self._phases = 1 + (1j - 1) * build_mask(state, "hidden_bias", "weights")[:size]
        is_complex = state.ansatz.parameter_type == "complex"
        self._shifts = np.array(compute_shifts(state, settings.diagonal_shift or 0.0))[:, :size]
        self._tail = find_jastrow_tail(state) if self._phases is None else None
        if self._tail:
            self._shifts = self._tail.reduce_shifts(self._shifts)
        size, self._solver = self._shifts.shape[1], None
        if settings.optimiser == "sr":
            dtype = np.dtype(np.complex64 if is_complex else np.float32)
            self._solver = SOLVERS[settings.solver or "dense"](size, dtype, _TENSOR_DECAY)
        self._momentum = _MOMENTUM * state.layout.family.is_convolutional
        self._last = np.zeros((2, size), complex if is_complex else float)  # change and force
        self._slopes = np.zeros(2)  # moving sums of the new and the old force along the last step
        self._drift = np.zeros_like(self._last[0])  # the moving average of the changes
        self.drift_gain = 0.0  # the decrease of the energy in a step equal to `_drift`

    @property
    def is_overshooting(self) -> bool:
        """Whether the force keeps opposing the last step, as it does if the steps are too long."""
        return bool(self._slopes[0] < _OVERSHOOT_RATIO * self._slopes[1])

    def compute_change(
        self,
        parameters: Vector,
        batch: SampleBatch,
        statistics: BatchStatistics,
        tempered_weights: Vector,
        rate: float,
        max_change: float,
        shift_factor: float,
    ) -> Vector:
        """Solve (S + shift) δ = -`rate` ⟨(O - Ō)† (E_loc - E)⟩ with O = ∂ log ψ / ∂θ, and scale δ
        down if it changes log ψ by more than `max_change`.

        `tempered_weights` [distinct sample] are added to the weights of `statistics`.
        """
        residuals, tail = batch.energy - statistics.energy, self._tail
        damping = np.maximum(1, -rate * residuals.real / _MAX_TEMPERED_INCREASE)
        weights = statistics.weight + tempered_weights / damping
        jacobian = tail.reduce_jacobian(batch.jacobian) if tail else batch.jacobian
        tensor_weights = weights * compute_implicit_factors(batch, statistics, rate)
        tensor = GeometricTensor(
            jacobian, statistics.weight, self._job, tensor_weights, self._phases
        )
        force = tensor.compute_force(residuals, weights)
        last_change, last_force = self._last
        relative, absolute = shift_factor * self._shifts
        if self._solver:
            self._solver.update_averages(tensor)

        def solve_system(is_frozen: Vector) -> Vector:
            if not self._solver:
                return rate * force
            centre = np.where(is_frozen, 0, self._momentum * last_change)
            shift = Shift(relative, np.where(is_frozen, _FREEZING_SHIFT, absolute), centre)
            return self._solver.solve_system(tensor, -rate * weights * residuals, shift)

        if tail and self._compiled.has_backflow:
            change = self._solve_within_bounds(solve_system, tail, parameters)
        else:
            change = solve_system(np.zeros(len(force), bool))
            if tail:
                change = tail.bound_change(
                    change, parameters, jacobian, statistics.weight, self._job.communicator
                )
        log_change = tensor.predict_log_change(change)
        factor = self._compute_trust_factor(abs(log_change), weights, max_change)
        if self._compiled.has_backflow:
            factor *= self._compute_linearity_factor(
                parameters, factor * change, factor * log_change, batch.samples, statistics.weight
            )
        change = factor * change
        slopes = (np.array([force, last_force]) @ last_change.conj()).real
        self._slopes = _OVERSHOOT_DECAY * self._slopes + slopes / (abs(slopes).max() + 1e-300)
        self._last = np.array([change, force])
        self.drift_gain = 2 * float(np.vdot(self._drift, force).real)
        self._drift = _DRIFT_DECAY * self._drift + (1 - _DRIFT_DECAY) * change
        if tail:
            return tail.expand_change(change)
        return change if self._phases is None else change * self._phases

    def reset_accumulators(self) -> None:
        self._last[:], self._slopes[:], self._drift[:] = 0, 0, 0
        if self._solver:
            self._solver.reset_accumulators()

    def to_tree(self) -> Tree:
        solver = self._solver and self._solver.to_tree()
        return {"last": self._last, "work": self._slopes, "drift": self._drift, "solver": solver}

    def restore_from_tree(self, tree: Tree) -> None:
        self._last, self._slopes = tree["last"], tree["work"]
        self._drift = tree.get("drift", self._drift)
        if self._solver:
            self._solver.restore_from_tree(tree["solver"])

    def _solve_within_bounds(
        self, solve: Callable[[Vector], Vector], tail: JastrowTail, parameters: Vector
    ) -> Vector:
        """Repeat `solve(is_frozen)` until no coefficient of the tail crosses its bound.

        The backflow's potential can offset a change of the tail, so `bound_change` would give a
        step that raises the energy. Without backflow, `bound_change` gives the lower energies.
        """
        is_frozen = np.zeros(self._shifts.shape[1], bool)
        while True:
            change = np.where(is_frozen, 0, solve(is_frozen))
            violations = tail.find_violations(change, parameters)
            if not (violations := self._job.communicator.broadcast(violations)).any():
                return change
            is_frozen |= violations

    def _compute_linearity_factor(
        self,
        parameters: Vector,
        change: Vector,
        predicted: Vector,
        samples: Vector,
        weights: Vector,
    ) -> float:
        """The multiplier of a step that keeps the change of log ψ near the `predicted` one.

        With backflow, log ψ contains products of parameters, so a step that S predicts to be small
        can be large.
        """
        wavefunction, communicator = self._compiled.wavefunction, self._job.communicator
        expanded = self._tail.expand_change(change) if self._tail else change
        logs = []
        for step in (np.pad(expanded, (0, len(parameters) - len(expanded))), 0):
            wavefunction.set_parameters(parameters + step)
            logs.append(wavefunction.compute_log_amplitudes(samples, self._job.threads))
        errors = logs[0] - logs[1] - predicted
        errors -= communicator.allreduce_sum(weights @ errors)
        error, size = np.sqrt(communicator.allreduce_sum(np.square([errors, predicted]) @ weights))
        # The error is of second order in the step, or else the rounding error of log ψ.
        limit = _MAX_NONLINEARITY * size + _LOG_ROUNDING_ERROR
        return 1.0 if error <= limit else float(limit / error)

    def _compute_trust_factor(self, log_change: Vector, weights: Vector, limit: float) -> float:
        """The multiplier of a step that keeps the change of log ψ within the trust region."""
        communicator = self._job.communicator
        rms = np.sqrt(communicator.allreduce_sum(weights @ log_change.astype(float) ** 2))
        peak = communicator.allreduce_max(log_change.max(initial=0))
        size = max(float(rms), float(peak) / _MAX_PEAK_TO_RMS)
        return 1.0 if size <= limit else limit / size
