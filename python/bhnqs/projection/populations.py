"""Independent populations of walkers, distributed over threads and ranks, and their binned sums."""

import math

import numpy as np
from numpy.typing import NDArray

from bhnqs.kernel import load_kernel
from bhnqs.lattice.arrays import Floats
from bhnqs.projection.density_modes import build_density_modes
from bhnqs.projection.guiding_function import Guide
from bhnqs.projection.plan import BURN_IN_STEP_COUNT, CORRECTION_LENGTHS, MAX_LAG, Plan
from bhnqs.projection.sums import Sums, get_scalar_row_size, select_last_scalars
from bhnqs.runtime import Job, Tree, check_memory
from bhnqs.sampling import create_random_streams, derive_seed

_MAX_BIN_COUNT = 64  # over all populations; when it is reached, consecutive bins are merged
_COST_PER_CALL = 0.2  # in the units of `CostModel`; a run can stop only between calls of the core
_CHECKPOINT_KEYS = {  # by attribute
    "_occupations": "lines",
    "_path_scalars": "traces",
    "_weights": "weights",
    "_log_growth": "growth",
    "_random_streams": "streams",
    "_scalar_bins": "scalars",
}


def count_workers(job: Job) -> int:
    """Count the threads of all ranks."""
    return int(job.communicator.allreduce_sum(np.array([job.threads]))[0])


class Populations:
    """The populations of this rank. The trajectory of population k depends only on `seed` and k.

    The first axis of each array is the population; cpp/projection/ defines the other axes.
    `step_count` is negative during the burn-in.
    """

    def __init__(self, guide: Guide, plan: Plan, job: Job, seed: int) -> None:
        model = guide.state.model
        self._worker_count = count_workers(job)
        self._guide, self._job, self._compiled = guide, job, guide.corrected_state.compile()
        self._density_modes = build_density_modes(model)
        self._path_scalar_count = 1 + len(self._density_modes)
        count = plan.population_count
        local = job.communicator.get_local_slice(count)
        self._random_streams = create_random_streams(derive_seed(seed, "walk"), count)[local]
        indices = np.arange(count)[local, None] * 8 + np.arange(plan.walker_count)
        self._initialise_arrays(plan, guide.configurations[indices % len(guide.configurations)])

    @property
    def _full_bin_count(self) -> int:
        """Per population."""
        return max(self.step_count, 0) // self._steps_per_bin

    def round_up_to_bin_end(self, step_count: float) -> int:
        """Round `step_count` up to a multiple of the bin length that applies at that step."""
        length = self._steps_per_bin
        while step_count > length * self._scalar_bins.shape[1]:
            length *= 2
        return length * math.ceil(step_count / length)

    def restart_walk(self, plan: Plan) -> None:
        """Discard all sums, and start from the current configurations with `plan`."""
        walkers = np.arange(plan.walker_count) % self.plan.walker_count
        self._initialise_arrays(plan, self._occupations[:, walkers])

    def advance_walkers(self, end_step: int) -> None:
        """Advance by one call of the core, at most to `end_step`.

        The results do not depend on how the steps are divided into calls.
        """
        plan, job = self.plan, self._job
        if self._full_bin_count == self._scalar_bins.shape[1]:
            self._merge_bins()
        populations_per_worker = math.ceil(plan.population_count / self._worker_count)
        step_cost = populations_per_worker * plan.estimate_step_cost(self._guide)
        steps_to_bin_end = self._steps_per_bin - self.step_count % self._steps_per_bin
        steps_per_call = math.ceil(_COST_PER_CALL / step_cost)
        steps = min(steps_per_call, end_step - self.step_count, steps_to_bin_end)
        row = np.s_[:, self._full_bin_count] if self.step_count >= 0 else np.s_[:, 0, :0]
        scalars = self._scalar_bins[row].copy()
        load_kernel().advance_populations(
            self._compiled.wavefunction,
            self._compiled.energy_estimator.core,
            *(
                self._occupations,
                self._path_scalars,
                self._weights,
                self._log_growth,
                self._random_streams,
            ),
            scalars,
            *(steps, plan.substep_count, plan.time_step, plan.reference_energy),
            self._density_modes,
            thread_count=job.threads,
        )
        self._scalar_bins[row] = scalars
        self.step_count += steps

    def gather_sums(self) -> Sums:
        return Sums(self._gather_bins(self._scalar_bins), self.plan)

    def to_tree(self) -> Tree:
        allgather = self._job.communicator.allgather
        tree: Tree = {key: allgather(getattr(self, name)) for name, key in _CHECKPOINT_KEYS.items()}
        counters = {"steps": self.step_count, "bin_steps": self._steps_per_bin}
        return tree | {"plan": self.plan.to_tree()} | counters

    def restore_from_tree(self, tree: Tree) -> None:
        self.plan = Plan.from_tree(tree["plan"])
        self.step_count, self._steps_per_bin = tree["steps"], tree["bin_steps"]
        local = self._job.communicator.get_local_slice(self.plan.population_count)
        if "observables" in tree:
            tree = _migrate_forward_walking(tree, self._path_scalar_count)
        for name, key in _CHECKPOINT_KEYS.items():
            setattr(self, name, tree[key][local].copy())

    def _initialise_arrays(self, plan: Plan, configurations: NDArray[np.uint8]) -> None:
        local_count, walker_count, site_count = configurations.shape
        bin_count = 2 * math.ceil(_MAX_BIN_COUNT / 2 / plan.population_count)  # even, for merging
        walker_bytes = walker_count * (site_count + 8 * (MAX_LAG + 1) * self._path_scalar_count)
        check_memory(
            # The factor 3 allows for the copies that a checkpoint makes.
            3 * plan.population_count * walker_bytes,
            f"{plan.population_count} populations of {walker_count} walkers",
            "use fewer `walkers` or `populations`",
        )
        self.plan, self.step_count, self._steps_per_bin = (
            plan,
            -BURN_IN_STEP_COUNT,
            BURN_IN_STEP_COUNT,
        )
        self._occupations = np.ascontiguousarray(configurations)
        self._path_scalars = np.zeros(
            (local_count, walker_count, MAX_LAG + 1, self._path_scalar_count)
        )
        self._weights = np.ones((local_count, walker_count))
        self._log_growth = np.zeros((local_count, CORRECTION_LENGTHS[-1]))
        scalar_count = get_scalar_row_size(self._path_scalar_count)
        self._scalar_bins = np.zeros((local_count, bin_count, scalar_count))

    def _merge_bins(self) -> None:
        bins, half = self._scalar_bins, self._scalar_bins.shape[1] // 2
        bins[:, :half] = bins[:, 0::2] + bins[:, 1::2]
        bins[:, half:] = 0
        self._steps_per_bin *= 2

    def _gather_bins(self, bins: Floats) -> Floats:
        """Return the full bins of all ranks as [time, group, column].

        Each population is its own group, unless there are more than `_MAX_BIN_COUNT` / 2.
        """
        communicator, population_count = self._job.communicator, self.plan.population_count
        group_count = min(population_count, _MAX_BIN_COUNT // 2)
        grouped = np.zeros((self._full_bin_count, group_count, bins.shape[2]))
        for index, rows in enumerate(bins, communicator.get_local_slice(population_count).start):
            grouped[:, index % group_count] += rows[: self._full_bin_count]
        return communicator.allreduce_sum(grouped)


def _migrate_forward_walking(tree: Tree, path_scalar_count: int) -> Tree:
    """Convert a checkpoint that also holds the walkers' ancestors and windings, as in format 1."""
    return tree | {
        "lines": tree["lines"][:, :, 0],
        "traces": tree["traces"][..., -path_scalar_count:],
        "scalars": select_last_scalars(tree["scalars"], path_scalar_count),
    }
