"""The Rényi-2 entropy of a region, by swapping it between two copies of the state."""

from collections.abc import Sequence

import numpy as np

from bhnqs.errors import CalculationError
from bhnqs.estimate import Estimate
from bhnqs.measurement.binning import compute_jackknife_sums
from bhnqs.measurement.goal import Goal
from bhnqs.observables.names import RENYI_ENTROPY
from bhnqs.runtime import Job, Tree
from bhnqs.sampling import Sampler, derive_seed
from bhnqs.settings.method import SamplingSettings
from bhnqs.settings.targets import Target
from bhnqs.variational import State

_CHAIN_COUNT = 64  # per copy; each pair of chains is one independent bin
_SAMPLES_PER_CHAIN = 64  # per round
_MIN_ROUND_COUNT, _MAX_ROUND_COUNT = 8, 256
DEFAULT_RENYI_TARGET = Target(0.005)
_MAX_ERROR = 0.2


def estimate_renyi_entropy(
    state: State, region: Sequence[int], sampling: SamplingSettings, goal: Goal, job: Job, seed: int
) -> Estimate:
    """-log Tr ρ_A², where A is `region`.

    Exchanging A between independent samples a and b gives a' and b'. The purity Tr ρ_A² is the mean
    of r = ψ(a')ψ(b') / (ψ(a)ψ(b)). The bounded estimator 2 Re r / (1 + |r|²) has the same mean.
    """
    compiled = state.compile()
    settings = sampling.replace(chains=_CHAIN_COUNT, blur=0, exponent=2)
    samplers = [Sampler(state.model, settings, job, derive_seed(seed, f"copy {k}")) for k in (0, 1)]
    is_in_region = np.isin(np.arange(state.model.sites), region)
    sums, round_count = np.zeros(_CHAIN_COUNT), 0
    if tree := job.load_state():
        sums, round_count = tree["sums"], tree["rounds"]
    for k, sampler in enumerate(samplers):
        sampler.restore_from_tree(tree["copies"][k]) if tree else sampler.equilibrate_chains(
            compiled
        )

    def build_tree() -> Tree:
        copies = [sampler.to_tree() for sampler in samplers]
        return {"sums": sums, "rounds": round_count, "copies": copies}

    def compute_entropy() -> Estimate:
        counts = np.full(_CHAIN_COUNT, round_count * _SAMPLES_PER_CHAIN)
        purity = (compute_jackknife_sums(sums) / compute_jackknife_sums(counts)).clip(1e-300)
        return Estimate.from_jackknife(-np.log(purity[0]), -np.log(purity[1:]))

    def is_usable() -> bool:
        return bool(sums.sum() > 0 and compute_entropy().error <= _MAX_ERROR)

    def is_finished() -> bool:
        if round_count < _MIN_ROUND_COUNT or not is_usable():
            return round_count >= _MAX_ROUND_COUNT
        return goal.compute_cost_factor({RENYI_ENTROPY: compute_entropy()}, round_count) <= 1

    goal = Goal(goal.required, {RENYI_ENTROPY: DEFAULT_RENYI_TARGET}, budget=_MAX_ROUND_COUNT)
    while not is_finished():
        job.save_checkpoint(build_tree)
        a, b = (sampler.draw_samples(compiled, _SAMPLES_PER_CHAIN) for sampler in samplers)
        has_equal_counts = a[..., is_in_region].sum(axis=-1) == b[..., is_in_region].sum(axis=-1)
        can_swap = has_equal_counts | state.model.is_grand_canonical
        a, b = a[can_swap], b[can_swap]
        swapped = np.where(is_in_region, b, a), np.where(is_in_region, a, b)
        logs = state.log_amplitude([*swapped, a, b], job.threads)
        log_ratio = logs[0] + logs[1] - logs[2] - logs[3]
        purity_terms = np.zeros(can_swap.shape)
        purity_terms[can_swap] = np.cos(log_ratio.imag) / np.cosh(log_ratio.real.clip(-700, 700))
        sums = sums + job.communicator.allgather(purity_terms.sum(axis=1))
        round_count += 1
        job.report_progress(round_count, None, "Rényi entropy")
    job.save_state(build_tree())
    if not is_usable():
        raise CalculationError(
            f"The Rényi entropy of these {len(region)} sites is too large for the swap estimator; "
            "use a smaller region for `renyi`."
        )
    return compute_entropy()
