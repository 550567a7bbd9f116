"""The bias from configurations whose amplitude a guide underestimates, and its correction.

If the guide's amplitude of a configuration is ρ times too small, the weight that a walker gains
there has a distribution with the tail x^(-ρ/(ρ-1)). For ρ > 2 its variance is infinite, and the
weights that dominate its mean are never sampled. The energy is then too high, while its error bar
is small. Blurred sampling reaches these configurations, so it can estimate the bias.
"""

import numpy as np
from numpy.typing import NDArray

from bhnqs.errors import CalculationError
from bhnqs.lattice.arrays import Floats
from bhnqs.projection.guiding_function import (
    TAIL_PROBABILITIES,
    Guide,
    apply_log_corrections,
    compute_excitation_energy,
)
from bhnqs.runtime import Job
from bhnqs.sampling import Distribution, Sampler, derive_seed, evaluate_samples
from bhnqs.settings import SamplingSettings
from bhnqs.variational import State
from bhnqs.variational.cost import CostModel

_CHAIN_COUNT = 32
_SAMPLES_PER_CHAIN_RANGE = (128, 1024)
_SAMPLING_BUDGET = 2.0  # in the units of `CostModel`
_BLUR = 0.5
_VISIT_COUNT = 1000.0  # the typical number of visits to a class of rare configurations in one run
_MAX_RARE_PROBABILITY = 0.2  # an occupation is rare if fewer configurations contain it
_MAX_FIT_STEP_COUNT = 12
_MIN_LOG_INCREMENT = 0.3
_NEGLIGIBLE_VARIANCE = 1e-3  # in units of the kinetic energy times the excitation energy


def build_guides(
    state: State, max_corrections: int, max_bias: float, job: Job, seed: int
) -> list[Guide]:
    """Sample `state`, and increase the amplitudes of its rare occupations up to `max_corrections`
    times, until the undersampling bias is at most `max_bias`. Return the guide of each round."""
    model = state.model
    sampling = SamplingSettings(chains=_CHAIN_COUNT, blur=_BLUR)
    sampler = Sampler(model, sampling, job, derive_seed(seed, "guide"))
    sampler.equilibrate_chains(state.compile())
    # Blurring selects each hop less often on a larger lattice, which therefore needs more samples.
    affordable_count = _SAMPLING_BUDGET / CostModel.from_state(state).evaluation_cost / _CHAIN_COUNT
    samples_per_chain = min(max(4 * len(model.hamiltonian.hopping), 512), affordable_count)
    samples_per_chain = int(np.clip(samples_per_chain, *_SAMPLES_PER_CHAIN_RANGE))
    guides: list[Guide] = []
    corrections = np.zeros(model.n_max + 1)
    while True:
        guide, samples, weights = _sample_guide(state, corrections, sampler, samples_per_chain, job)
        guides.append(guide)
        if len(guides) > max_corrections or guide.undersampling_bias <= max_bias:
            return guides
        corrections = _fit_log_corrections(guide, samples, weights, max_bias, job)


def select_guide(guides: list[Guide], tolerance: float) -> Guide:
    """Return the least biased of `guides`, the first of which is uncorrected.

    The cost of a projection is proportional to the guide's variance. So a correction that
    multiplies the variance is used only if no other guide has a bias below `tolerance`.
    """
    first = guides[0]
    excitation = compute_excitation_energy(first.state.model)
    max_variance = 2 * first.variance + _NEGLIGIBLE_VARIANCE * first.hop_rate * excitation
    efficient = [
        guide
        for guide in guides
        if guide.variance <= max_variance and guide.undersampling_bias <= tolerance
    ]
    return min(efficient or guides, key=lambda guide: guide.undersampling_bias)


def _sample_guide(
    state: State, log_corrections: Floats, sampler: Sampler, samples_per_chain: int, job: Job
) -> tuple[Guide, NDArray[np.uint8], Floats]:
    """Return the guide, the samples [sample, site] of all ranks and their normalised weights."""
    compiled = apply_log_corrections(state, log_corrections).compile()
    local_samples = sampler.draw_samples(compiled, samples_per_chain).reshape(-1, state.model.sites)
    batch = evaluate_samples(compiled, local_samples, sampler.distribution, job.threads)
    columns = np.stack([batch.weight, batch.energy, batch.kinetic, batch.max_kinetic_term], axis=1)
    columns = job.communicator.allgather(columns[batch.inverse_indices])
    weights, local_energies, kinetic_energies, max_kinetic_terms = columns.T
    if not np.isfinite(weights @ local_energies):
        raise CalculationError(
            "This state cannot guide a projection, because its amplitude ratios overflow. "
            "Use a state that `run` has optimised."
        )
    weights = weights / weights.sum()
    energy, excitation = float(weights @ local_energies), compute_excitation_energy(state.model)
    biases = _estimate_sample_biases(energy - local_energies, max_kinetic_terms, excitation)
    samples = job.communicator.allgather(local_samples)
    # Systematic resampling gives the walkers' initial configurations the distribution |ψ|².
    selected = np.searchsorted(weights.cumsum(), (np.arange(_CHAIN_COUNT) + 0.5) / _CHAIN_COUNT)
    guide = Guide(
        state,
        log_corrections,
        "the state with its rare occupations raised" if log_corrections.any() else None,
        configurations=samples[selected],
        energy=energy,
        hop_rate=float(-weights @ kinetic_energies),
        variance=float(weights @ (local_energies - energy) ** 2),
        undersampling_bias=float(weights @ biases),
        density=weights @ samples,
        tail_energies=_sum_tail_energies(energy - local_energies, weights, excitation),
    )
    return guide, samples, weights


def _sum_tail_energies(deficits: Floats, weights: Floats, excitation_energy: float) -> Floats:
    """Sum D² / Δ (see below) over the largest deficits D, up to each of `TAIL_PROBABILITIES`."""
    order = np.argsort(-deficits)
    energies = np.r_[0, np.cumsum((weights * deficits.clip(0) ** 2)[order])] / excitation_energy
    return energies[np.searchsorted(weights[order].cumsum(), TAIL_PROBABILITIES)]


def _estimate_sample_biases(
    deficits: Floats, max_kinetic_terms: Floats, excitation_energy: float
) -> Floats:
    """Estimate each sample's contribution to the bias, per unit of its probability.

    If the local energy is a deficit D below the mean, then ρ ≈ 1 + D / Δ with Δ the
    `excitation_energy`, and the exact amplitude would lower the energy by D² / Δ. The fraction
    `_VISIT_COUNT`^(-1/(ρ-1)) of this lies in the unsampled tail. D is limited by the largest
    kinetic term, because a sum of many small terms causes no heavy tail.
    """
    max_deficits = 2 * (max_kinetic_terms - excitation_energy)
    deficits = np.minimum(deficits, max_deficits).clip(1e-3 * excitation_energy)
    return deficits**2 / excitation_energy * _VISIT_COUNT ** (-excitation_energy / deficits)


def _fit_log_corrections(
    guide: Guide, samples: NDArray[np.uint8], weights: Floats, max_bias: float, job: Job
) -> Floats:
    """Increase the amplitude of each rare occupation, and of all more extreme occupations, until
    the samples that contain it have the guide's mean local energy.

    The increase continues while these samples contribute at least half of `max_bias`, because an
    overestimated amplitude adds variance but no bias. It ends once the occupation is common.
    """
    corrections = guide.log_corrections.copy()
    excitation = compute_excitation_energy(guide.state.model)
    for sign, extremes in ((1, samples.max(axis=1)), (-1, samples.min(axis=1))):
        for occupation in np.unique(extremes)[::sign]:
            selected = extremes == occupation
            is_in_tail = sign * np.arange(len(corrections)) >= sign * int(occupation)
            selected_weights = weights[selected]
            is_common = weights[is_in_tail[extremes]].sum() > _MAX_RARE_PROBABILITY
            if is_common or not selected_weights.any():
                continue
            for _ in range(_MAX_FIT_STEP_COUNT):
                compiled = apply_log_corrections(guide.state, corrections).compile()
                batch = evaluate_samples(compiled, samples[selected], Distribution(), job.threads)
                deficits = (guide.energy - batch.energy)[batch.inverse_indices]
                max_terms = batch.max_kinetic_term[batch.inverse_indices]
                bias = selected_weights @ _estimate_sample_biases(deficits, max_terms, excitation)
                deficit = np.average(deficits, weights=selected_weights)
                is_sufficient = deficit < (0.1 * excitation if bias < max_bias / 2 else -excitation)
                if is_sufficient or selected_weights.sum() > _MAX_RARE_PROBABILITY:
                    break
                # Walkers leave a configuration of excitation energy ε at the rate ε + D. The exact
                # rate is ε, which is about 3Δ for a multiply occupied site.
                increment = max(np.log1p(max(deficit, 0) / (3 * excitation)), _MIN_LOG_INCREMENT)
                corrections[is_in_tail] += increment
                selected_weights = selected_weights * np.exp(2 * increment)
    return corrections
