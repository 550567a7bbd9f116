"""Sums of the one- and two-site observables over samples, and their conversion to moments."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.kernel import load_kernel
from bhnqs.measurement.binning import Sums, compute_jackknife_sums
from bhnqs.model import BoseHubbard
from bhnqs.observables import Moments
from bhnqs.sampling import CompiledState, SampleBatch
from bhnqs.wavefunction.features import compute_filling

_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Correlations:
    """A row of sums holds: the weight, the kinetic energy, and the core's `CorrelationSums`."""

    def __init__(self, model: BoseHubbard) -> None:
        self._model, self._symmetry = model, model.symmetry
        self._filling = compute_filling(model)
        sites, pairs = self._symmetry.site_orbit_count, self._symmetry.pair_orbit_count
        column_counts = [1, 1, sites, sites * (model.n_max + 1), pairs, pairs, pairs]
        self._column_ends = np.cumsum(column_counts)
        # Every `samples_per_source`-th sample gives one row i (the source site) of ⟨b†_i b_j⟩.
        self.samples_per_source = min(1 + model.sites // 20, 6)
        self.column_count = int(self._column_ends[-1])

    def compute_sums(
        self,
        compiled: CompiledState,
        samples: NDArray[np.uint8],
        batch: SampleBatch,
        sample_indices: NDArray[Any],
        bin_indices: NDArray[Any],
        bin_count: int,
        threads: int,
    ) -> Sums:
        """Return the sums [bin, column]. `sample_indices` count from the start of the measurement,
        and select the source sites through a low-discrepancy sequence."""
        weights = batch.weight[batch.inverse_indices]
        source_index, remainder = np.divmod(sample_indices, self.samples_per_source)
        source_quantiles = np.where(remainder == 0, source_index * _GOLDEN_RATIO % 1, -1)
        kinetic = weights * batch.kinetic.real[batch.inverse_indices]
        scalar_sums = [np.bincount(bin_indices, column, bin_count) for column in (weights, kinetic)]
        core_sums = self._accumulate_sums(
            compiled, samples, weights, bin_indices, source_quantiles, bin_count, threads
        )
        return np.column_stack([*scalar_sums, core_sums])

    def compute_path_sums(
        self,
        compiled: CompiledState,
        snapshots: NDArray[np.uint8],
        one_body: Sums,
        worm_count: float,
        threads: int,
    ) -> Sums:
        """Return the sums [chain, column] of `snapshots` [chain, ..., site]. `one_body` [chain,
        pair orbit] is from `worm_count` worms per chain. The kinetic energy is left at 0."""
        chain_count, count = len(snapshots), math.prod(snapshots.shape[1:-1])
        bins, ones = np.arange(chain_count).repeat(count), np.ones(chain_count * count)
        sums = self._accumulate_sums(compiled, snapshots, ones, bins, -ones, chain_count, threads)
        source_weights = worm_count * np.bincount(self._symmetry.site_orbit) / self._model.sites
        sums[:, : len(source_weights)] = source_weights
        sums[:, -one_body.shape[1] :] = one_body
        return np.c_[np.full(chain_count, count), np.zeros(chain_count), sums]

    def _accumulate_sums(
        self,
        compiled: CompiledState,
        samples: NDArray[np.uint8],
        weights: Sums,
        bin_indices: NDArray[Any],
        source_quantiles: Sums,
        bin_count: int,
        threads: int,
    ) -> Sums:
        symmetry, core_sums = self._symmetry, np.zeros((bin_count, self.column_count - 2))
        load_kernel().accumulate_correlations(
            compiled.wavefunction,
            samples.reshape(-1, self._model.sites),
            weights,
            bin_indices,
            source_quantiles,
            symmetry.site_orbit,
            symmetry.pair_orbit,
            symmetry.pair_orbit_count,
            self._filling,
            core_sums,
            threads,
        )
        return core_sums

    def compute_moments(self, bins: Sums) -> Moments:
        symmetry, filling = self._symmetry, self._filling
        weight, kinetic, source_weight, occupation, charge, doublon_holon, hopping = np.split(
            compute_jackknife_sums(bins), self._column_ends[:-1], axis=1
        )
        site_counts = np.bincount(symmetry.site_orbit)
        _, first_pairs, pair_counts = np.unique(
            symmetry.pair_orbit, return_index=True, return_counts=True
        )
        i, j = np.divmod(first_pairs, self._model.sites)
        orbit_i, orbit_j = symmetry.site_orbit[i], symmetry.site_orbit[j]
        occupation = (occupation / weight).reshape(len(weight), len(site_counts), -1)
        occupation /= site_counts[:, None]
        density = occupation @ np.arange(occupation.shape[-1])
        density_i, density_j = density[:, orbit_i], density[:, orbit_j]
        hopping *= site_counts[orbit_i] / pair_counts / source_weight[:, orbit_i]
        charge_correlation = charge / weight / pair_counts
        return Moments(
            kinetic_energy=(kinetic / weight)[:, 0],
            occupation=occupation,
            density_density=charge_correlation + filling * (density_i + density_j - filling),
            doublon_holon=doublon_holon / weight / pair_counts,
            one_body=np.where(i == j, density_i, hopping + hopping[:, symmetry.pair_orbit[j, i]]),
        )
