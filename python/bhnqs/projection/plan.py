"""The numerical parameters of a projection, their cost and their initial values."""

import math
from dataclasses import dataclass

from bhnqs.projection.guiding_function import Guide, compute_excitation_energy
from bhnqs.runtime import Tree
from bhnqs.settings.projection import ProjectionSettings

MAX_LAG = 8  # the steps per projection time; the core stores one ancestor per step and walker
# G corrects the bias of population control. It is the product of the weights' normalisation factors
# of the last k steps, for each k in CORRECTION_LENGTHS.
CORRECTION_LENGTHS: tuple[int, ...] = (MAX_LAG // 2, MAX_LAG, 2 * MAX_LAG)
BURN_IN_STEP_COUNT = 2 * MAX_LAG
MIN_WALKER_COUNT = 16
TARGET_CORRECTION_VARIANCE = 0.12  # the variance of log G
TARGET_SUBSTEP_VARIANCE = 0.3  # the variance that a walker's log weight gains per substep

_MIN_POPULATION_COUNT = 4
_MAX_INITIAL_WALKER_COUNT = 128
_CHECKPOINT_KEYS = {  # by field
    "population_count": "populations",
    "walker_count": "walkers",
    "projection_time": "time",
    "substep_count": "substeps",
    "reference_energy": "reference",
}


@dataclass(frozen=True)
class Plan:
    """The parameters that stay fixed between two restarts of the walk."""

    population_count: int
    walker_count: int  # per population
    projection_time: float
    substep_count: int  # per step; a population may be resampled before each substep
    reference_energy: float  # an estimate of the total ground-state energy

    @property
    def time_step(self) -> float:
        return self.projection_time / MAX_LAG

    def estimate_step_cost(self, guide: Guide) -> float:
        """The cost of one step of one population, in the units of `CostModel` (about seconds)."""
        evaluation_count = guide.hop_rate * self.time_step + 2 * self.substep_count
        return self.walker_count * evaluation_count * guide.hop_cost

    def to_tree(self) -> Tree:
        return {key: getattr(self, name) for name, key in _CHECKPOINT_KEYS.items()}

    @classmethod
    def from_tree(cls, tree: Tree) -> Plan:
        return cls(**{name: tree[key] for name, key in _CHECKPOINT_KEYS.items()})


def choose_initial_plan(guide: Guide, settings: ProjectionSettings, worker_count: int) -> Plan:
    """Start with few walkers and a short projection time, so that a restart discards few steps."""
    excitation_energy = compute_excitation_energy(guide.state.model)
    hop_rate = max(guide.hop_rate, 1e-12 * excitation_energy)
    # By default, `time_step` is the larger of 1 / `excitation_energy` and 1 / `hop_rate`.
    time = settings.projection_time or max(MAX_LAG / excitation_energy, MAX_LAG / hop_rate)
    # Log-weight variance per step.
    variance = 2 * guide.variance / excitation_energy * time / MAX_LAG
    walker_count = math.ceil(2 * MAX_LAG * variance / TARGET_CORRECTION_VARIANCE)
    return Plan(
        settings.populations or worker_count * math.ceil(_MIN_POPULATION_COUNT / worker_count),
        settings.walkers or min(max(MIN_WALKER_COUNT, walker_count), _MAX_INITIAL_WALKER_COUNT),
        time,
        choose_substep_count(time, min(variance, 100 * TARGET_SUBSTEP_VARIANCE), settings),
        guide.energy,
    )


def choose_substep_count(
    projection_time: float, log_weight_variance: float, settings: ProjectionSettings
) -> int:
    """`log_weight_variance` is the variance of the change of a walker's log weight in one step."""
    if settings.resampling_interval:
        return math.ceil(min(projection_time / MAX_LAG / settings.resampling_interval, 1e6))
    return max(1, math.ceil(log_weight_variance / TARGET_SUBSTEP_VARIANCE))
