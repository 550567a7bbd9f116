"""Samples the user's operators and functions on equilibrated paths."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bhnqs.measurement.user_observables import UserSeries
from bhnqs.observables.user import UserObservables
from bhnqs.operators import Expression, Transition, list_transitions
from bhnqs.operators.transitions import Shift
from bhnqs.paths.chains import PathChains
from bhnqs.paths.sweeps import HopSamples, run_sweeps
from bhnqs.runtime import Job, Tree

type Hops = tuple[tuple[int, int], ...]  # (from, to)

_MIN_SWEEP_COUNT = 32  # per chain


class _Term(NamedTuple):
    name: str  # of the operator
    transition: Transition
    hop_product: Transition  # the bare hops with the same shift


class UserPathSeries(UserSeries):
    """Diagonal terms are averaged over snapshots. A term that moves k bosons is k hops times a
    function of the occupations; see cpp/paths/hop_products.hpp."""

    def __init__(
        self, chains: PathChains, definitions: UserObservables, job: Job, samples_per_sweep: float
    ) -> None:
        """`samples_per_sweep` is the number of independent configurations."""
        super().__init__(chains.guide.state.model, definitions, job, chains.count)
        self._chains, self._samples_per_sweep = chains, samples_per_sweep
        terms: dict[Hops, list[_Term]] = defaultdict(list)
        for name, transitions in self._off_diagonal_transitions.items():
            for transition in transitions:
                hops = _split_shift(transition.shift)
                product = tuple(
                    (site, k) for hop in hops for site, k in zip(hop, (-1, 1), strict=True)
                )
                bare = Expression({tuple(sorted(product)): 1})
                bare_transition = list_transitions(bare, self._model.space, is_truncated=True)[0]
                terms[hops].append(_Term(name, transition, bare_transition))
        self._tree, node_hops = _build_hop_tree(list(terms))
        self._terms_by_node = [terms.get(hops, []) for hops in node_hops]
        source_count = len({hops[0][0] for hops in terms})
        self._hop_round_count = math.ceil(chains.plan.worm_count / source_count) if terms else 0

    def _add_round(self) -> None:
        chains, count = self._chains, self._chains.plan.sweeps_per_round
        data = run_sweeps(chains, count, hop_tree=self._tree, hop_round_count=self._hop_round_count)
        snapshots = data.snapshots.reshape(
            len(chains.paths), count * chains.plan.slice_count, self._model.sites
        )
        sums = self._sum_diagonal_values(
            snapshots, np.full(snapshots.shape[:2], 1 / chains.plan.slice_count)
        )
        for index, samples in enumerate(data.hop_samples):
            for name, value in self._sum_hop_samples(samples).items():
                sums[name][index] += value / self._hop_round_count
        self._add_values(sums, np.full(len(chains.paths), float(count)))
        self.cost += data.cost

    def _sum_hop_samples(self, samples: HopSamples) -> dict[str, float]:
        nodes, weights, occupations = samples
        order = nodes.argsort()
        distinct, starts = np.unique(nodes[order], return_index=True)
        sums: dict[str, float] = defaultdict(float)
        for node, rows in zip(distinct, np.split(order, starts)[1:], strict=True):
            n = occupations[rows]
            for name, transition, hop_product in self._terms_by_node[node]:
                factors = transition.compute_elements(n).real / hop_product.compute_elements(n)
                sums[name] += weights[rows] @ factors
        return sums

    def _has_enough_samples(self) -> bool:
        return self._sweep_count >= _MIN_SWEEP_COUNT

    @property
    def _sweep_count(self) -> int:
        return self.round_count * self._chains.plan.sweeps_per_round

    def _count_independent_samples(self, name: str) -> float:
        per_sweep = self._samples_per_sweep
        if self._off_diagonal_transitions.get(name):
            per_sweep = min(per_sweep, self._hop_round_count)
        return self._sweep_count * self.chain_count * per_sweep

    def _to_tree(self) -> Tree:
        return super()._to_tree() | {
            "chains": self._chains.to_tree(),
            "hop_rounds": self._hop_round_count,
        }

    def _restore_from_tree(self, tree: Tree) -> None:
        self._chains.restore_from_tree(tree["chains"])
        self._hop_round_count = tree["hop_rounds"]
        super()._restore_from_tree(tree)


def _split_shift(shift: Shift) -> Hops:
    sources, targets = (
        [site for site, change in shift for _ in range(sign * change)] for sign in (-1, 1)
    )
    return tuple(zip(sources, targets, strict=True))


def _build_hop_tree(products: list[Hops]) -> tuple[NDArray[np.int32], list[Hops]]:
    """Return the rows of `HopNode` for the prefix tree of `products`, and each node's hops."""
    prefixes = {hops[:length] for hops in products for length in range(len(hops) + 1)} | {()}
    node_hops = sorted(prefixes, key=lambda hops: (len(hops), hops))
    indices, measured = {hops: index for index, hops in enumerate(node_hops)}, set(products)
    tree = np.zeros((len(node_hops), 5), np.int32)
    for index, hops in enumerate(node_hops[1:], 1):
        tree[index, [0, 1, 4]] = *hops[-1], hops in measured
        parent = tree[indices[hops[:-1]]]
        parent[2:4] = parent[2] or index, index + 1
    return tree, node_hops
