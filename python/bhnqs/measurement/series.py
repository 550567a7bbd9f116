"""The loop of a measurement that adds rounds of samples until it reaches its `Goal`."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.estimate import Estimate
from bhnqs.measurement.binning import compute_jackknife_sums
from bhnqs.measurement.goal import Goal, is_check_due
from bhnqs.observables.moments import Rows
from bhnqs.runtime import Job, Tree


class Series(ABC):
    """Sums by Markov chain. The chains are independent, so each is one bin of the jackknife."""

    def __init__(self, job: Job, chain_count: int) -> None:
        self._job, self.chain_count = job, chain_count
        self._sums: dict[str, NDArray[Any]] = {}  # [chain of this rank, ...]
        self.round_count = 0  # of the rounds in the sums
        self.cost = 0.0  # of all rounds, in the units of `CostModel`

    def sample_to_goal(self, goal: Goal) -> dict[str, Estimate]:
        """Resume from the job's state if it has one. Return the estimates."""
        job = self._job
        if stored := job.load_state():
            self._restore_from_tree(stored)
        expected_cost = None
        while True:
            if is_check_due(self.round_count) and self._has_enough_samples():
                estimates = self._compute_estimates(goal)
                factor = goal.compute_cost_factor(estimates, self.cost)
                expected_cost = self.cost * max(factor, 1)
                if self._restart_if_biased(max(goal.budget, 2 * expected_cost)):
                    expected_cost = None
                elif factor <= 1:
                    break
            self._add_round()
            job.report_progress(round(self.cost), expected_cost, self._describe_progress())
            job.save_checkpoint(self._to_tree)
        job.save_state(self._to_tree())
        for note in goal.describe_missed_targets(estimates):
            job.add_note(note)
        return self._compute_estimates(None)

    @abstractmethod
    def _add_round(self) -> None:
        """Advance the chains, and update the sums, `round_count` and `cost`."""

    @abstractmethod
    def _has_enough_samples(self) -> bool:
        """Whether the errors are reliable."""

    @abstractmethod
    def _compute_estimates(self, goal: Goal | None) -> dict[str, Estimate]:
        """Estimates that `goal` does not name may be omitted."""

    def _restart_if_biased(self, budget: float) -> bool:
        """Discard the sums if they are biased, and if `budget` allows for new ones."""
        return False

    def _describe_progress(self) -> str:
        return ""

    def _add_sums(self, **terms: NDArray[Any]) -> None:
        for name, term in terms.items():
            self._sums[name] = self._sums[name] + term if name in self._sums else term

    def _discard_sums(self) -> None:
        self._sums, self.round_count = {}, 0

    def _gather_sums(self, name: str) -> NDArray[Any]:
        return self._job.communicator.allgather(self._sums[name])

    def _compute_rows(self, name: str, weight_name: str) -> Rows:
        """The jackknife rows of the ratio of two sums."""
        sums, weights = (
            compute_jackknife_sums(self._gather_sums(key)) for key in (name, weight_name)
        )
        return np.asarray((sums.T / weights).T)

    def _to_tree(self) -> Tree:
        sums = {name: self._gather_sums(name) for name in self._sums}
        return {"sums": sums, "round_count": self.round_count, "cost": self.cost}

    def _restore_from_tree(self, tree: Tree) -> None:
        self.round_count, self.cost = tree["round_count"], tree["cost"]
        local = self._job.communicator.get_local_slice(self.chain_count)
        self._sums = {name: sums[local] for name, sums in tree["sums"].items()}
