"""The Rényi-2 entropy of the ground state, from two replicas; see cpp/paths/swap_ladder.hpp."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from bhnqs.estimate import Estimate
from bhnqs.measurement.binning import compute_jackknife_sums
from bhnqs.measurement.goal import Goal
from bhnqs.measurement.series import Series
from bhnqs.model import BoseHubbard
from bhnqs.observables.moments import Rows, build_jackknife_estimate
from bhnqs.observables.names import RENYI_ENTROPY
from bhnqs.paths.chains import PathChains
from bhnqs.runtime import Job, Tree

_MIN_SWEEP_COUNT = 32  # per chain, both for the burn-in and for the measurement
# The level does a random walk, so a chain needs a multiple of (level count)² updates.
_UPDATES_PER_SQUARED_LEVEL = 200
_SHORT_WORM_STEP_COUNT = 8  # the typical cost of a short worm and an update of the level


class RenyiSeries(Series):
    """The burn-in flattens the histogram of the levels, and lets the replicas decorrelate."""

    def __init__(self, chains: PathChains, region: Sequence[int], job: Job) -> None:
        super().__init__(job, chains.count)
        model, plan = chains.guide.state.model, chains.plan
        self._chains = chains
        self._sites, self._region_size = _order_sites(model, region)
        is_cyclic = len(self._sites) == model.sites
        self._log_weights = np.zeros(len(self._sites) + (not is_cyclic))
        self._states = np.tile(np.array([0, 1], np.int32), (len(chains.paths), 1))
        self._burn_in_round_count = 0
        update_count = plan.step_count / _SHORT_WORM_STEP_COUNT / plan.worm_count
        chains.plan = dataclasses.replace(plan, short_worm_count=max(1, round(update_count)))

    @property
    def _min_round_count(self) -> float:
        plan = self._chains.plan
        update_count = _UPDATES_PER_SQUARED_LEVEL * len(self._log_weights) ** 2
        sweep_count = update_count / (plan.worm_count * plan.short_worm_count)
        return max(sweep_count, _MIN_SWEEP_COUNT) / plan.sweeps_per_round

    def _add_round(self) -> None:
        chains, count = self._chains, len(self._chains.paths)
        scalars, counts = np.zeros((count, 4)), np.zeros((count, len(self._log_weights), 3))
        chains.run_core(
            "measure_swaps",
            *(scalars, self._states, counts, self._sites, self._log_weights),
            chains.plan.sweeps_per_round,
        )
        ratio_count, step_count = chains.average_over_chains(scalars[:, 2:])
        self.cost += chains.count * chains.estimate_cost(step_count, ratio_count)
        self._add_sums(counts=counts)
        self.round_count += 1
        if self._burn_in_round_count < self._min_round_count:
            self._log_weights = np.r_[0, -self._compute_log_ratios()[0].cumsum()][
                : len(self._log_weights)
            ]
            self._burn_in_round_count += 1
            if self._burn_in_round_count >= self._min_round_count:
                self._discard_sums()

    def _compute_log_ratios(self) -> Rows:
        """[row, level]: log Z_(k+1) / Z_k. The added 1 keeps unvisited levels finite."""
        counts = compute_jackknife_sums(self._gather_sums("counts")) + 1
        visits, next_matches, previous_matches = np.moveaxis(counts, -1, 0)
        ratios = next_matches / visits / np.roll(previous_matches / visits, -1, axis=1)
        return np.asarray(np.log(ratios))

    def _has_enough_samples(self) -> bool:
        return min(self._burn_in_round_count, self.round_count) >= self._min_round_count

    def _compute_estimates(self, goal: Goal | None) -> dict[str, Estimate]:
        rows = -self._compute_log_ratios()[:, : self._region_size].sum(axis=1)
        entropy = build_jackknife_estimate(rows)
        # The second term allows for one more mismatch, which matters for nearly product states.
        visit_count = self._chains.plan.sweeps_per_round * self.round_count * self.chain_count
        return {RENYI_ENTROPY: Estimate(entropy.mean, np.hypot(entropy.error, 0.1 / visit_count))}

    def _describe_progress(self) -> str:
        return "Rényi entropy"

    def _to_tree(self) -> Tree:
        return super()._to_tree() | {
            "chains": self._chains.to_tree(),
            "states": self._job.communicator.allgather(self._states),
            "log_weights": self._log_weights,
            "burn_in_round_count": self._burn_in_round_count,
        }

    def _restore_from_tree(self, tree: Tree) -> None:
        self._chains.restore_from_tree(tree["chains"])
        self._states = tree["states"][self._job.communicator.get_local_slice(self.chain_count)]
        self._log_weights = tree["log_weights"]
        self._burn_in_round_count = tree["burn_in_round_count"]
        super()._restore_from_tree(tree)


def _order_sites(model: BoseHubbard, region: Sequence[int]) -> tuple[list[int], int]:
    """Return the sites of the ladder, and how many of them lead to the entropy.

    A region and its complement have the same entropy, so the smaller is used. With attraction the
    ladder continues through all sites.
    """
    complement = sorted(set(range(model.sites)) - set(region))
    small, large = sorted([list(region), complement], key=len)
    return small + large * model.hamiltonian.scales.has_attraction, len(small)
