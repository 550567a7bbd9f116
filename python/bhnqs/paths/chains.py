"""The paths of this rank's Markov chains, and the calls of the core that advance them."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.kernel import load_kernel
from bhnqs.lattice.arrays import Floats
from bhnqs.paths.plan import STEP_COST, Plan
from bhnqs.projection.guiding_function import Guide
from bhnqs.runtime import Job, Tree
from bhnqs.sampling import create_random_streams, derive_seed
from bhnqs.variational.cost import CostModel

# The occupations [replica, site] at time 0, and the events [event, column] sorted by line and time.
# The columns are the line (site + replica × sites), the time, the hop's other site and the change.
type Path = tuple[NDArray[np.uint8], NDArray[np.int64]]

_MAX_PERMUTATION_COUNT = 2048
_TUNING_STEP = 0.3  # in units of the inverse range of a worm


class PathChains:
    """The trajectory of chain k depends only on the seed and on k."""

    def __init__(
        self, guide: Guide, plan: Plan, paths: list[Path], count: int, job: Job, seed: int
    ) -> None:
        """`paths` are those of this rank, out of `count`. The job's name selects the streams."""
        self.guide, self.plan, self.paths, self.count, self._job = guide, plan, paths, count, job
        self.compiled = guide.corrected_state.compile()
        self._costs = CostModel.from_state(guide.state)
        self._permutations = guide.state.model.symmetry.list_permutations(_MAX_PERMUTATION_COUNT)
        local = job.communicator.get_local_slice(count)
        self._random_streams = create_random_streams(derive_seed(seed, job.name), count)[local]

    @classmethod
    def from_guide(cls, guide: Guide, plan: Plan, count: int, job: Job, seed: int) -> PathChains:
        """Start from constant paths through samples of the guide."""
        indices = np.arange(count)[job.communicator.get_local_slice(count)]
        configurations = guide.configurations[indices % len(guide.configurations)]
        paths = [(n[None], np.empty((0, 4), np.int64)) for n in configurations]
        return cls(guide, plan, paths, count, job, seed)

    def branch_chains(self, job: Job, seed: int, replica_count: int = 1) -> PathChains:
        """Return chains that continue from these paths, with the random streams of `job`."""
        offset = np.array([self.guide.state.model.sites, 0, 0, 0])
        paths = [
            (
                occupations.repeat(replica_count, axis=0),
                np.concatenate([events + replica * offset for replica in range(replica_count)]),
            )
            for occupations, events in self.paths
        ]
        return PathChains(self.guide, self.plan, paths, self.count, job, seed)

    def run_core(
        self, method: str, *arguments: Any, is_tuning: bool = False, hop_round_count: int = 0
    ) -> Any:
        """Call `method` of the core's `PathSampler`, and keep the new paths."""
        plan = self.plan
        settings = dataclasses.asdict(plan) | {
            "length": plan.length,
            "permutations": self._permutations,
            "hop_round_count": hop_round_count,
            "tuning_step": is_tuning * _TUNING_STEP / plan.worm_range,
        }
        hamiltonian = self.compiled.energy_estimator.core
        sampler = load_kernel().PathSampler(
            self.compiled.wavefunction, hamiltonian, self.paths, self._random_streams, settings
        )
        output = getattr(sampler, method)(*arguments, self._job.threads)
        self.paths = sampler.get_paths()
        return output

    def estimate_cost(self, step_count: float, ratio_count: float) -> float:
        """The cost of the steps of worms, and of amplitude ratios of the guide."""
        return float(step_count * STEP_COST + ratio_count * self._costs.move_cost)

    def average_over_chains(self, values: Floats) -> Floats:
        return np.asarray(self._job.communicator.allgather(values).mean(axis=0))

    def double_paths(self) -> None:
        """Append to each path its mirror image. The caller doubles the projection time."""
        for index, (occupations, events) in enumerate(self.paths):
            first = events // [1, 2, 1, 1]
            second = first * [1, -1, 1, -1] + [0, load_kernel().END_TICK, 0, 0]
            doubled = np.concatenate([first, second])
            self.paths[index] = occupations, doubled[np.lexsort((doubled[:, 1], doubled[:, 0]))]

    def to_tree(self) -> Tree:
        allgather, site_count = self._job.communicator.allgather, self.guide.state.model.sites
        rows = [np.empty((0, site_count), np.uint8), *(n for n, _ in self.paths)]
        events = [np.empty((0, 4), np.int64), *(events for _, events in self.paths)]
        return {
            "plan": dataclasses.asdict(self.plan),
            "streams": allgather(self._random_streams),
            "occupations": allgather(np.concatenate(rows)).reshape(self.count, -1, site_count),
            "events": allgather(np.concatenate(events)),
            "event_counts": allgather(np.array([len(part) for part in events[1:]], np.int64)),
        }

    def restore_from_tree(self, tree: Tree) -> None:
        self.plan, self.count = Plan(**tree["plan"]), len(tree["streams"])
        local = self._job.communicator.get_local_slice(self.count)
        events = np.split(tree["events"], tree["event_counts"].cumsum()[:-1])
        self.paths = list(zip(tree["occupations"], events, strict=True))[local]
        self._random_streams = tree["streams"][local].copy()
