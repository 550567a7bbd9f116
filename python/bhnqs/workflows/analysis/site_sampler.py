"""The analysis of Vargas-Calderón et al., for the grand-canonical states of `sampler='site'`."""

from dataclasses import dataclass
from typing import Any

from bhnqs.diagonalisation import GroundState, Summed, configurations
from bhnqs.grand_canonical import SparseState, build_truncated_states
from bhnqs.optimisation.batch_statistics import BatchStatistics
from bhnqs.runtime import Job
from bhnqs.runtime.history import Columns
from bhnqs.sampling import Sampler, derive_seed, evaluate_samples
from bhnqs.settings import SamplingSettings
from bhnqs.variational import State
from bhnqs.workflows.analysis.comparison import list_rungs

_SAMPLE_COUNT = 8192
_MAX_AVERAGED_STEP_COUNT = 500


@dataclass(frozen=True)
class SampleAverage:
    energy: float
    variance: float
    acceptance: float
    settings: dict[str, Any]


def compute_sample_average(
    state: State, sampling: SamplingSettings, job: Job, seed: int
) -> SampleAverage:
    """Average the local energy over new chains, without testing whether they mix."""
    compiled_state = state.compile()
    sampler = Sampler(state.model, sampling, job, derive_seed(seed, "plain"))
    sampler.equilibrate_chains(compiled_state)
    samples = sampler.draw_samples(compiled_state, -(-_SAMPLE_COUNT // sampler.chain_count))
    batch = evaluate_samples(compiled_state, samples, sampler.distribution, job.threads)
    statistics = BatchStatistics.from_batch(batch, job)
    energy, settings = float(statistics.energy.real), sampler.settings.to_dict()
    return SampleAverage(energy, statistics.variance, sampler.acceptance, settings)


def average_last_steps(history: Columns, site_count: int) -> dict[str, Any]:
    """Average the sampled energy over the second half of the steps, or at most the last 500."""
    if "energy_per_site" not in history:
        return {}
    is_final_ansatz = (history["stage"] == "ansatz") | (history["stage"] == "grown")
    energies = site_count * history["energy_per_site"][is_final_ansatz]
    if not (step_count := min(_MAX_AVERAGED_STEP_COUNT, len(energies) // 2)):
        return {}
    return {
        "last_steps": step_count,
        "last_steps_energy": float(energies[-step_count:].mean()),
        "last_steps_variance": float(energies[-step_count:].var()),
    }


def analyse_state(
    state: State, summed: Summed | None, exact: GroundState | None, seed: int, threads: int
) -> dict[str, Any]:
    """Return the order parameters of site 0 in `state` and in its truncations.

    If `exact` is given, add the overlaps of the truncations with it.
    """
    truncated = build_truncated_states(state, seed, threads)
    states = {f"cleaned_{rule}": sparse_state for rule, sparse_state in truncated.items()}
    analysis: dict[str, Any] = {f"{name}_states": len(states[name].amplitudes) for name in states}
    details: dict[str, Any] = {"analysis": analysis}
    if exact:
        observables = exact.observables()
        details["comparison"] = {f"{name}_overlap": states[name].overlap(exact) for name in states}
        for name in ("number_variance", "linear_entropy", "von_neumann_entropy"):
            details["comparison"][f"exact_{name}"] = float(observables[name].mean[0])
    if summed:
        basis = configurations(state.model)
        states["summed"] = SparseState(state.model, basis, summed.amplitude(basis))
        details["rungs"] = list_rungs(states["summed"].rungs())
    for name, sparse_state in states.items():
        for key, value in sparse_state.compute_order_parameters().items():
            analysis[f"{name}_{key}"] = value
    return details
