"""Tests whether the default `n_max` biases the energy, and computes a sufficient value.

An explicit `n_max` is part of the model, and is not tested.
"""

import math

import numpy as np

from bhnqs.diagonalisation import GroundState, ground_state
from bhnqs.errors import InputError
from bhnqs.estimate import Estimate
from bhnqs.lattice.limits import MAX_OCCUPATION
from bhnqs.model import BoseHubbard
from bhnqs.runtime import Job
from bhnqs.sampling import Sampler, derive_seed, evaluate_samples
from bhnqs.settings import SamplingSettings
from bhnqs.variational import State

type Observables = dict[str, Estimate]

# A truncation error is accepted up to the larger of these fractions of the kinetic energy and of
# the state's estimated variational error.
_MAX_ERROR_PER_KINETIC = 1e-5
_MAX_ERROR_PER_VARIATIONAL = 0.01
_MAX_PROBABILITY_WITHOUT_HOPPING = 1e-3  # limit on the probability of the occupation `n_max`
_SAMPLED_OCCUPATION_COUNT = 2**18  # samples times sites


def compute_required_cutoff(
    model: BoseHubbard, observables: Observables, variance: float = 0.0
) -> int:
    """Return a sufficient cutoff, at least `model.n_max`, for a state with Var(H) = `variance`.

    The truncation error is the energy of the hops from the occupation m = `n_max` to m + 1. If the
    probabilities P keep decreasing by the factor r = P(m) / P(m - 1), it is about
    z t √((m + 1) n) P(m) √r / 2 per site at the density n. On small systems the exact error is
    mostly 0.3 to 1 times this estimate.
    """
    cutoff = model.n_max
    max_cutoff = min(2 * cutoff, model.particles, MAX_OCCUPATION)
    probabilities = observables["occupation_probabilities"]
    # Subtracting two standard errors prevents a single sample from raising the cutoff.
    last_probability = probabilities.mean[-1] - 2 * probabilities.error[-1]
    if model.hamiltonian.is_diagonal:
        is_truncated = last_probability > _MAX_PROBABILITY_WITHOUT_HOPPING
        return max(max_cutoff, cutoff) if is_truncated else cutoff
    if not last_probability > 0:
        return cutoff
    ratio = last_probability / max(probabilities.mean[-2], last_probability)
    hopping_energy = model.hamiltonian.scales.band * math.sqrt((cutoff + 1) * model.particles)
    error = hopping_energy * math.sqrt(model.sites * ratio) * last_probability / 2
    max_error = max(
        _MAX_ERROR_PER_KINETIC * abs(observables["kinetic_energy"].mean),
        _MAX_ERROR_PER_VARIATIONAL * variance / model.hamiltonian.scales.excitation,
    )
    while error > max_error and cutoff < max_cutoff:
        error, cutoff = error * ratio, cutoff + 1
    return cutoff


def estimate_required_cutoff(
    state: State,
    observables: Observables,
    variance: float,
    sampling: SamplingSettings,
    job: Job,
    seed: int,
) -> int:
    """Apply `compute_required_cutoff` to `state`. If `observables` is empty, sample the state."""
    model = state.model
    if model.has_explicit_cutoff or model.is_grand_canonical or model.n_max >= model.particles:
        return model.n_max
    if "occupation_probabilities" not in observables:
        observables = _sample_observables(state, sampling, job, seed)
    return compute_required_cutoff(model, observables, variance)


def replace_default_cutoff(model: BoseHubbard, cutoff: int) -> BoseHubbard:
    """Return `model` with `cutoff` as its default `n_max`, so that it may be raised again."""
    return BoseHubbard.from_tree(model.to_tree() | {"cutoff": cutoff})


def report_raised_cutoff(job: Job, cutoff: int, required: int) -> None:
    job.add_note(f"The default cutoff of {cutoff} biases the energy, and is raised to {required}.")


def report_insufficient_cutoff(job: Job, cutoff: int, required: int) -> None:
    job.add_note(
        f"The default cutoff of {cutoff} may bias the energy; check the result with "
        f"`n_max={required}`."
    )


def diagonalise_with_cutoff_check(model: BoseHubbard, job: Job) -> tuple[GroundState, Observables]:
    """Return the ground state and its observables. Raise a default cutoff until it suffices."""
    ground = ground_state(model, threads=job.threads)
    while True:
        observables, cutoff = ground.observables(), ground.model.n_max
        if model.has_explicit_cutoff:
            return ground, observables
        if (required := compute_required_cutoff(ground.model, observables)) <= cutoff:
            return ground, observables
        # In a grand-canonical model, the explicit cutoff applies to all sectors.
        required = max(required, model.n_max)
        try:
            ground = ground_state(model.replace(n_max=required), threads=job.threads)
        except InputError:  # the larger basis exceeds the resource limits
            report_insufficient_cutoff(job, cutoff, required)
            return ground, observables
        report_raised_cutoff(job, cutoff, required)


def _sample_observables(
    state: State, sampling: SamplingSettings, job: Job, seed: int
) -> Observables:
    model, compiled = state.model, state.compile()
    sampler = Sampler(model, sampling, job, derive_seed(seed, "cutoff"))
    sampler.equilibrate_chains(compiled)
    samples_per_chain = math.ceil(_SAMPLED_OCCUPATION_COUNT / (model.sites * sampler.chain_count))
    samples = sampler.draw_samples(compiled, samples_per_chain).reshape(-1, model.sites)
    batch = evaluate_samples(compiled, samples, sampler.distribution, job.threads)
    weights = batch.weight[batch.inverse_indices]
    counts = np.bincount(samples.ravel(), weights.repeat(model.sites), model.n_max + 1)
    kinetic = weights @ batch.kinetic[batch.inverse_indices].real
    sums = job.communicator.allreduce_sum(np.r_[kinetic, counts])
    kinetic, counts, total = sums[0], sums[1:], sums[1:].sum()
    return {
        "kinetic_energy": Estimate(kinetic * model.sites / total, math.nan),
        "occupation_probabilities": Estimate(counts / total, np.sqrt(counts) / total),
    }
