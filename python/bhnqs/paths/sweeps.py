"""One round of sweeps of single paths, and what the core measures during it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bhnqs.lattice.arrays import Floats
from bhnqs.paths.chains import PathChains

WINDING_LAG_COUNT = 7  # the lags are T / 64, T / 32, ..., T, where T is the projection time

# The nodes, weights and occupations of `HopSamples` in cpp/paths/hop_products.hpp.
type HopSamples = tuple[NDArray[np.int32], Floats, NDArray[np.uint8]]


@dataclass(frozen=True)
class Round:
    """The first axis of each array is the chain of this rank. Sums are over the sweeps."""

    sector_rates: Floats  # [chain, 2], after the round
    sweep_step_counts: Floats
    energies: Floats  # sums of the diagonal energy - kinks / length
    kink_rates: Floats  # sums, in the measured part; the mean is minus the kinetic energy
    squared_displacements: Floats  # [chain, lag, axis]: sums
    one_body: Floats  # [chain, pair orbit]; see `sweep_path` in cpp/paths/path_chain.hpp
    snapshots: NDArray[np.uint8]  # [chain, sweep, slice, site]
    hop_samples: list[HopSamples]
    cost: float  # of all chains


def run_sweeps(
    chains: PathChains,
    sweep_count: int,
    *,
    is_tuning: bool = False,
    with_one_body: bool = False,
    displacements: Floats | None = None,
    hop_tree: NDArray[np.int32] | None = None,
    hop_round_count: int = 0,
) -> Round:
    """`displacements` is [bond, axis], and `hop_tree` has a row for each `HopNode`."""
    model, plan, count = chains.guide.state.model, chains.plan, len(chains.paths)
    if displacements is None:
        displacements = np.empty((len(model.hamiltonian.hopping), 0))
    scalars = np.zeros((count, 7 + WINDING_LAG_COUNT * displacements.shape[1]))
    snapshots = np.empty((count, sweep_count, plan.slice_count, model.sites), np.uint8)
    one_body = np.zeros((count, model.symmetry.pair_orbit_count if with_one_body else 0))
    hop_samples = chains.run_core(
        "measure_paths",
        *(scalars, snapshots, one_body, model.symmetry.pair_orbit if with_one_body else []),
        *(displacements, np.empty((0, 5)) if hop_tree is None else hop_tree),
        is_tuning=is_tuning,
        hop_round_count=hop_round_count,
    )
    ratios, sweep_steps, hop_steps, energies, kink_rates = scalars[:, 2:7].T
    counts = chains.average_over_chains(np.c_[sweep_steps + hop_steps, ratios])
    cost = chains.estimate_cost(*counts)
    cost += sweep_count * (plan.sweep_cost - chains.estimate_cost(plan.step_count, 0))
    return Round(
        sector_rates=scalars[:, :2],
        sweep_step_counts=sweep_steps,
        energies=energies,
        kink_rates=kink_rates,
        squared_displacements=scalars[:, 7:].reshape(
            count, WINDING_LAG_COUNT, displacements.shape[1]
        ),
        one_body=one_body,
        snapshots=snapshots,
        hop_samples=hop_samples,
        cost=cost * chains.count,
    )
