"""Runs the stages of path sampling: built-in observables, the user's, and the Rényi entropy."""

from dataclasses import dataclass, field
from typing import Any

from bhnqs.estimate import Estimate
from bhnqs.measurement.goal import Goal
from bhnqs.observables.names import ENERGY_NAMES, RENYI_ENTROPY, SUPERFLUID_NAMES
from bhnqs.observables.user import UserObservables
from bhnqs.paths.chains import PathChains
from bhnqs.paths.ground_state import GroundStateSeries
from bhnqs.paths.plan import build_plan, choose_projection_time
from bhnqs.paths.renyi import RenyiSeries
from bhnqs.paths.user_observables import UserPathSeries
from bhnqs.projection.guiding_function import Guide
from bhnqs.projection.populations import count_workers
from bhnqs.runtime import Job
from bhnqs.runtime.tree import compute_tree_digest

# Each chain is one bin of the jackknife, but also needs its own burn-in.
_CHAIN_COUNT = 32
_LARGE_SITE_COUNT = 128  # above it, the chain count is halved


@dataclass(frozen=True)
class PathTask:
    """What to measure, and how accurately."""

    goal: Goal
    observables: bool = True
    region: tuple[int, ...] | None = None  # of the Rényi entropy
    user_observables: UserObservables = field(default_factory=UserObservables)
    projection_time: float | None = None
    energy: Estimate | None = None  # the total energy, if it is already known

    @property
    def has_observables(self) -> bool:
        return bool(self.observables or self.region or self.user_observables.names)


@dataclass(frozen=True)
class PathSolution:
    energy: Estimate
    observables: dict[str, Estimate]
    diagnostics: dict[str, Any]


def sample_ground_state(guide: Guide, task: PathTask, job: Job, seed: int) -> PathSolution:
    """Sample paths with `guide` at their ends. The later stages continue from the first one's
    paths, so they can be added to a finished calculation."""
    model, stage = (
        guide.state.model,
        job.create_stage("observables" if task.observables else "energy"),
    )
    chain_count = max(_CHAIN_COUNT // (1 + (model.sites > _LARGE_SITE_COUNT)), count_workers(job))
    plan = build_plan(guide, task.projection_time or choose_projection_time(guide))
    chains = PathChains.from_guide(guide, plan, chain_count, stage, seed)
    series = GroundStateSeries(
        chains, stage, task.observables, task.energy, task.projection_time is not None
    )
    other_names = {RENYI_ENTROPY, *task.user_observables.names}
    observables = series.sample_to_goal(task.goal.omit_targets(other_names))
    energy, _ = (observables.pop(name) for name in ENERGY_NAMES)
    for warning in series.warnings:
        job.add_note(warning)
    if series.has_slow_mode and model.hamiltonian.scales.has_attraction:
        _omit_superfluid_fraction(observables, job)
    diagnostics = {
        "path_projection_time": chains.plan.projection_time,
        "path_chains": chains.count,
        "path_sweeps": series.sweep_count,
        "path_autocorrelation_time": series.correlated_sweep_count,
    }
    later_stages = job.create_stage(f"T={chains.plan.projection_time:.4g}")
    if (definitions := task.user_observables).names:
        stage = later_stages.create_stage(definitions.compute_stage_name(model))
        user_series = UserPathSeries(
            chains.branch_chains(stage, seed),
            definitions,
            stage,
            series.independent_samples_per_sweep,
        )
        observables |= user_series.sample_to_goal(task.goal.select_targets(definitions.names))
    if task.region and len(task.region) == model.sites:
        observables[RENYI_ENTROPY] = Estimate.exact(0)
    elif task.region:
        stage = later_stages.create_stage(f"renyi-{compute_tree_digest({'sites': task.region})}")
        renyi_series = RenyiSeries(chains.branch_chains(stage, seed, 2), task.region, stage)
        observables |= renyi_series.sample_to_goal(task.goal.select_targets([RENYI_ENTROPY]))
    return PathSolution(energy, observables, diagnostics)


def _omit_superfluid_fraction(observables: dict[str, Estimate], job: Job) -> None:
    """A bound cluster carries its current by tunnelling as a whole. Worms move one boson at a time,
    so they sample that too rarely, and would give a fraction near 0 with a small error."""
    if [observables.pop(name) for name in SUPERFLUID_NAMES if name in observables]:
        job.add_note(
            "The superfluid fraction is omitted, because a bound cluster moves too slowly to be "
            "sampled. For a small system, use exact diagonalisation."
        )
