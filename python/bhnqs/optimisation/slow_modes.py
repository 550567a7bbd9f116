"""Newton steps for the density modes that imaginary time relaxes too slowly.

A mode with the excitation energy Δ needs 1 / (Δ τ) steps. If it is a tunnelling process, such as
the motion of a bound cluster or the exchange between two wells, these are many thousands.

The on-site terms of conv can represent such a mode. Their curvature near the ground state is
A = ½ ⟨Σ_hops |H_n'n| (ψ' / ψ) ΔO ΔOᵀ⟩, so the modes solve A v = Δ S v, and the Newton step of a
mode is its force / Δ.
"""

import numpy as np

from bhnqs.model import BoseHubbard
from bhnqs.optimisation.batch_statistics import BatchStatistics
from bhnqs.runtime import Job
from bhnqs.sampling import CompiledState, SampleBatch
from bhnqs.variational import State
from bhnqs.variational.geometric_tensor import Vector

_MAX_PARAMETER_COUNT = 1000
_MIN_FIDELITY = 0.05
_HOPS_PER_SAMPLE = 8
_MAX_ENERGY_FRACTION = 0.03  # the limit on Δ / the scale of the excitations
_SIGNIFICANCE = 4.0  # the force on a mode, in standard errors
_MIN_LOG_CHANGE, _MAX_LOG_CHANGE = 0.1, 1.0  # limits on the largest change of log ψ


def has_slow_modes(state: State) -> bool:
    model = state.model
    if not state.layout.family.is_convolutional or model.is_grand_canonical:
        return False
    is_small = state.layout.index["visible_bias"].size <= _MAX_PARAMETER_COUNT
    return bool(is_small and model.symmetry.site_orbit.any() and not model.hamiltonian.is_diagonal)


def has_inequivalent_minima(model: BoseHubbard) -> bool:
    """Whether a cluster or a density wave can lie on inequivalent sites. An optimisation can then
    end in a local minimum from a spread or from a localised density, but rarely from both."""
    scales = model.hamiltonian.scales
    return bool(
        (scales.contact_attraction or scales.pair_repulsion) and model.symmetry.site_orbit.any()
    )


def covers_state(spread: State, localised: State) -> bool:
    """Whether `spread` has an appreciable weight on the mode of `localised`. Their fidelity is the
    product of the mean amplitude ratios on the samples of each."""
    log_fidelity = 0.0
    for sampled, other in (spread, localised), (localised, spread):
        samples = sampled.sample(512, seed=0, threads=1)
        log_ratios = other.log_amplitude(samples, 1) - sampled.log_amplitude(samples, 1)
        log_fidelity += np.logaddexp.reduce(log_ratios) - np.log(len(samples))
    return bool(log_fidelity > np.log(_MIN_FIDELITY))


def compute_newton_step(
    state: State, compiled: CompiledState, batch: SampleBatch, job: Job, seed: int
) -> Vector | None:
    """The change of the parameters, or None if no slow mode has a significant force."""
    statistics, allgather = BatchStatistics.from_batch(batch, job), job.communicator.allgather
    counts = np.bincount(batch.inverse_indices)
    samples, weights, residuals, counts = map(
        allgather, (batch.samples, statistics.weight, batch.energy - statistics.energy, counts)
    )
    derivatives = _compute_derivatives(state, samples)
    derivatives -= weights @ derivatives
    variances, basis = np.linalg.eigh(derivatives.T * weights @ derivatives)
    is_sampled = variances > 1e-9 * max(variances[-1], 1e-9)
    basis = basis[:, is_sampled] / np.sqrt(variances[is_sampled])
    curvature = _estimate_curvature(state, compiled, samples, weights, np.random.default_rng(seed))
    energies, modes = np.linalg.eigh(basis.T @ curvature @ basis)
    modes = basis @ modes
    terms = -(weights * residuals)[:, None] * (derivatives @ modes)
    forces, errors = terms.sum(axis=0), np.sqrt((1 / counts) @ terms**2)
    is_slow = energies < _MAX_ENERGY_FRACTION * state.model.hamiltonian.scales.excitation
    is_used = is_slow & (abs(forces) > _SIGNIFICANCE * errors)
    # The force's error limits the step if the samples underestimate Δ.
    step = modes[:, is_used] @ (forces[is_used] / (abs(energies) + errors)[is_used])
    max_log_change = abs(derivatives @ step).max()
    if max_log_change < _MIN_LOG_CHANGE:
        return None
    step *= min(1, _MAX_LOG_CHANGE / max_log_change)
    index = state.layout.index["visible_bias"]
    return state.layout.pack_blocks({"visible_bias": step.reshape(index.shape)})


def _compute_derivatives(state: State, samples: Vector) -> Vector:
    """[sample, parameter]: ∂ log ψ / ∂ visible_bias."""
    features, site_class = state.layout.structure.visible_features, state.layout.site_class
    assert features is not None
    sums = np.zeros((len(features), len(samples), features.shape[1]))
    for site, label in enumerate(site_class):
        sums[label] += features[label].T[samples[:, site]]
    return np.hstack(list(sums))


def _estimate_curvature(
    state: State,
    compiled: CompiledState,
    samples: Vector,
    weights: Vector,
    random: np.random.Generator,
) -> Vector:
    """A, from a few hops per sample, drawn in proportion to their matrix elements."""
    hopping, rows = state.model.hamiltonian.hopping, np.arange(len(samples))
    sources, targets = np.r_[hopping.pairs, hopping.pairs[:, ::-1]].T
    n = samples.astype(float)
    elements = np.sqrt(n[:, sources] * (n[:, targets] + 1) * (n[:, targets] < state.model.n_max))
    cumulative = np.cumsum(elements * np.tile(abs(hopping.coefficients), 2), axis=1)
    logs = compiled.wavefunction.compute_log_amplitudes(samples, 1)
    derivatives = _compute_derivatives(state, samples)
    curvature = np.zeros((derivatives.shape[1],) * 2)
    for stratum in range(_HOPS_PER_SAMPLE):
        fractions = (stratum + random.random((len(samples), 1))) / _HOPS_PER_SAMPLE
        bonds = (cumulative > fractions * cumulative[:, -1:]).argmax(axis=1)
        moved, can_move = samples.copy(), cumulative[:, -1] > 0
        moved[rows, sources[bonds]] -= can_move
        moved[rows, targets[bonds]] += can_move
        # 1 / cosh log r = 2r / (1 + r²) has the same mean as the ratio r, and is bounded.
        log_ratios = compiled.wavefunction.compute_log_amplitudes(moved, 1) - logs
        rates = weights * cumulative[:, -1] / np.cosh(log_ratios) / _HOPS_PER_SAMPLE
        differences = _compute_derivatives(state, moved) - derivatives
        curvature += differences.T * rates @ differences / 2
    return curvature
