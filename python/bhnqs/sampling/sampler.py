"""Independent Markov chains with adaptive proposals, distributed over threads and ranks."""

import copy
import dataclasses

import numpy as np
from numpy.typing import NDArray

from bhnqs.errors import InputError
from bhnqs.kernel import load_kernel
from bhnqs.lattice.space_group import build_rigid_motions
from bhnqs.model import BoseHubbard
from bhnqs.runtime import Job, Tree, check_memory
from bhnqs.sampling.batch import Distribution
from bhnqs.sampling.compiled_state import CompiledState
from bhnqs.sampling.initial_configurations import draw_rounded_density, draw_uncorrelated_bosons
from bhnqs.sampling.seeds import create_random_streams
from bhnqs.settings.method import SamplingSettings

_MIN_CHAIN_COUNT = 32
_BLUR = 0.5
_MOVES_PER_SITE = 0.15  # accepted between two samples, if `_SWEEP_LIMITS` allow
_MIN_MOVE_COUNT = 6.0
# Between two samples. The lifetime of a holon-doublon pair is about z sweeps at any large U, so
# more sweeps would not lower the autocorrelation significantly.
_SWEEP_LIMITS = (0.5, 8.0)
_DISTANT_HOPS_PER_MOVE = 0.15  # proposals between any two sites, per accepted hop
# The thinned sampler proposes a class of hops at this multiple of its acceptance probability.
_RATE_FACTOR = 2.0
_MIN_RATE = 1e-3
_COLLECTIVE_MOVES = 0.25  # proposals per sample, if the model can break a symmetry
# A lower exponent reaches rarer configurations.
_EXPONENTS = (2.0, 1.875, 1.75, 1.5, 1.25, 1.0, 0.75, 0.5)
_MIN_EFFECTIVE_FRACTION = 0.3  # effective sample size / sample count, after reweighting to |ψ|²
_TRIAL_SAMPLE_COUNT = 512  # for the test of one exponent
_STATISTICS_DECAY = 0.9  # per tuning draw


def resolve_sampling(model: BoseHubbard, sampling: SamplingSettings, job: Job) -> SamplingSettings:
    """Fill in the defaults, except for `sweeps` and `exponent`, which the sampler adapts."""
    rule = sampling.sampler or ("site" if model.is_grand_canonical else "thinned")
    if (rule == "site") != model.is_grand_canonical:
        raise InputError(
            "`sampler='site'` changes the number of bosons, and the other samplers conserve it; "
            "use it with `mu` and without `particles`."
        )
    if rule == "site":
        if sampling.blur:
            raise InputError(f"`blur={sampling.blur}` needs hops; omit it with `sampler='site'`.")
        sampling = sampling.replace(exponent=sampling.exponent or 2.0, blur=0.0)
    chains = sampling.chains or _compute_default_chain_count(job)
    check_memory(chains * (model.sites + 2000), f"{chains} chains", "Lower `chains`.")
    blur = _BLUR if sampling.blur is None else sampling.blur
    return sampling.replace(sampler=rule, chains=chains, blur=blur)


def _compute_default_chain_count(job: Job) -> int:
    return max(_MIN_CHAIN_COUNT, int(job.communicator.allreduce_sum(job.threads)))


class Sampler:
    """This rank's slice of the chains. Chain k depends on the seed and on k, not on the rank."""

    def __init__(
        self, model: BoseHubbard, sampling: SamplingSettings, job: Job, seed: np.random.SeedSequence
    ) -> None:
        self.settings = resolve_sampling(model, sampling, job)
        self.chain_count = self.settings.chains or 0
        self.distribution = Distribution(self.settings.exponent or 2.0, self.settings.blur or 0.0)
        self._model, self._job = model, job
        self._collective_moves = 0.0
        self._permutations: NDArray[np.integer] = np.empty((0, model.sites), np.int32)
        if model.hamiltonian.scales.can_break_symmetry and not model.is_grand_canonical:
            self._collective_moves = _COLLECTIVE_MOVES
            self._permutations = build_rigid_motions(model.lattice)
        self.local_slice = job.communicator.get_local_slice(self.chain_count)
        self.streams = create_random_streams(seed, self.chain_count)[self.local_slice].copy()
        positions = [draw_rounded_density(model, np.random.default_rng(s)) for s in self.streams]
        self.positions = np.array(positions, np.uint8).reshape(-1, model.sites)
        # A hop's class is the occupations of its two sites. `_statistics` holds moving sums: the
        # proposals by class, their acceptance probabilities by class, the moves, and the sweeps.
        self._class_count = (model.n_max + 1) ** 2
        self._statistics = np.zeros(2 * self._class_count + 2)
        self.proposal_count = self.move_count = 0  # in the last draw, over all ranks
        self._tune_proposals()

    @staticmethod
    def choose_chain_count(sample_count: int, job: Job) -> int:
        """A number of chains near the default, and if possible a divisor of `sample_count`."""
        limit = min(sample_count, _compute_default_chain_count(job))
        return next((n for n in range(limit, limit // 2, -1) if sample_count % n == 0), limit)

    def copy(self) -> Sampler:
        """An independent copy, with the same configurations and random streams."""
        other = copy.copy(self)
        other.positions, other.streams = self.positions.copy(), self.streams.copy()
        other._statistics = self._statistics.copy()
        return other

    @property
    def acceptance(self) -> float:
        return self.move_count / max(self.proposal_count, 1)

    def draw_samples(
        self, compiled: CompiledState, samples_per_chain: int, tune: bool = False
    ) -> NDArray[np.uint8]:
        """Return the occupations [chain, sample, site]. With `tune`, the proposals adapt after the
        draw, so that a series of such draws follows `distribution` only approximately."""
        rule, hamiltonian = self.settings.sampler, compiled.energy_estimator.core
        samples, counts = load_kernel().draw_samples(
            compiled.wavefunction,
            hamiltonian.hop_graph,
            hamiltonian,
            self.positions,
            self.streams,
            rule=rule,
            samples_per_chain=samples_per_chain,
            proposals_per_sample=self.sweeps * self._model.sites,
            distant_hops_per_sample=_DISTANT_HOPS_PER_MOVE * self._moves * (rule == "thinned"),
            blur_probability=self.distribution.blur,
            exponent=self.distribution.exponent,
            rates=self._rates,
            collective_moves_per_sample=self._collective_moves,
            permutations=self._permutations,
            thread_count=self._job.threads,
        )
        counts = self._job.communicator.allreduce_sum(counts)
        self.proposal_count, self.move_count = (
            int(counts[: self._class_count].sum()),
            int(counts[-1]),
        )
        if tune:
            self._statistics *= _STATISTICS_DECAY
            self._statistics[:-1] += counts
            self._statistics[-1] += self.sweeps * samples_per_chain * self.chain_count
            self._tune_proposals()
        return samples

    def reinitialise_chain(self, chain: int) -> None:
        """Give `chain` uncorrelated bosons, which is a rare configuration of a correlated state."""
        if self.local_slice.start <= chain < self.local_slice.stop:
            row = chain - self.local_slice.start
            particle_count = int(self.positions[row].sum())
            random = np.random.default_rng(self.streams[row])
            self.positions[row] = draw_uncorrelated_bosons(self._model, particle_count, random)

    def equilibrate_chains(self, compiled: CompiledState) -> None:
        """Tune the proposals and the exponent, and discard the samples of the burn-in."""
        for samples_per_chain in (1, 2, 4, 8):
            self.draw_burn_in_samples(compiled, samples_per_chain)
        self.adapt_exponent(compiled)
        for samples_per_chain in self.list_equilibration_lengths():
            self.draw_burn_in_samples(compiled, samples_per_chain)

    def list_equilibration_lengths(self) -> list[int]:
        """Doubling sample counts per chain. Their sum lets the longest density wave relax."""
        diameter = int(self._model.lattice.distances[0].max())
        lengths = [16, 16]
        while sum(lengths) < min(diameter**2 // 2, 2000):
            lengths.append(2 * lengths[-1])
        return lengths

    def adapt_exponent(self, compiled: CompiledState) -> None:
        """Unless the settings fix it, take the lowest exponent that keeps enough effective samples.

        If a state has few fluctuations, rare configurations dominate its variance, and a low
        exponent costs few effective samples. So the rule does not depend on the lattice's size.
        """
        exponent = self.distribution.exponent
        fraction = self._test_exponent(compiled, exponent)
        if self.settings.exponent:
            return
        # Without backflow, an exponent between 1.5 and 2 costs more than it gains.
        exponents = [a for a in _EXPONENTS if compiled.has_backflow or not 1.5 < a < 2]
        if fraction < _MIN_EFFECTIVE_FRACTION:
            for higher in reversed([a for a in exponents if a > exponent]):
                if self._test_exponent(compiled, higher) >= _MIN_EFFECTIVE_FRACTION:
                    break
            return
        for lower in [a for a in exponents if a < exponent]:
            trial = self.copy()
            if trial._test_exponent(compiled, lower) < _MIN_EFFECTIVE_FRACTION:
                break
            vars(self).update(vars(trial))

    def _test_exponent(self, compiled: CompiledState, exponent: float) -> float:
        """Switch to `exponent`, and return the effective fraction of the samples."""
        samples_per_chain = max(8, -(-_TRIAL_SAMPLE_COUNT // self.chain_count))
        if exponent != self.distribution.exponent:
            self.distribution = dataclasses.replace(self.distribution, exponent=exponent)
            self.draw_burn_in_samples(compiled, samples_per_chain)
        if exponent == 2:
            return 1.0
        blurred = self.distribution
        self.distribution = dataclasses.replace(blurred, blur=0.0)
        samples = self.draw_burn_in_samples(compiled, samples_per_chain)
        samples = samples.reshape(-1, self._model.sites)
        logs = compiled.wavefunction.compute_log_amplitudes(samples, self._job.threads).real
        logs = self._job.communicator.allgather(logs)
        self.distribution = dataclasses.replace(blurred, log_origin=float(logs.max()))
        weights = np.exp((2 - exponent) * (logs - logs.max()))
        return float(weights.mean() ** 2 / (weights**2).mean())

    def draw_burn_in_samples(
        self, compiled: CompiledState, samples_per_chain: int
    ) -> NDArray[np.uint8]:
        """A tuning draw with the adapted number of sweeps per sample, even if `sweeps` is set."""
        self.sweeps = self._adapted_sweeps
        return self.draw_samples(compiled, samples_per_chain, tune=True)

    def to_tree(self) -> Tree:
        allgather = self._job.communicator.allgather
        return {
            "positions": allgather(self.positions),
            "streams": allgather(self.streams),
            "tally": self._statistics,
            "exponent": self.distribution.exponent,
            "log_origin": self.distribution.log_origin,
        }

    def restore_from_tree(self, tree: Tree) -> None:
        self.chain_count = len(tree["streams"])  # the default depends on the ranks and threads
        self.settings = self.settings.replace(chains=self.chain_count)
        self.local_slice = self._job.communicator.get_local_slice(self.chain_count)
        self.positions = tree["positions"][self.local_slice].copy()
        self.streams = tree["streams"][self.local_slice].copy()
        self._statistics = tree["tally"].copy()
        blur = self.distribution.blur
        self.distribution = Distribution(tree["exponent"], blur, tree["log_origin"])
        self._tune_proposals()

    def _tune_proposals(self) -> None:
        """Set the proposal rate of each class of hops, and the sweeps between two samples."""
        model, kernel = self._model, load_kernel()
        proposals, probabilities = self._statistics[:-2].reshape(2, -1)
        # The pseudocounts give a class without proposals the acceptance 1.
        acceptance = (probabilities / kernel.PROBABILITY_SCALE + 0.5) / (proposals + 0.5)
        rates = (_RATE_FACTOR * acceptance).clip(_MIN_RATE, 1) * kernel.RATE_SCALE
        self._rates = rates.astype(np.int32).reshape(model.n_max + 1, -1)
        self._rates[0, :] = self._rates[:, -1] = 0
        moves, sweeps = self._statistics[-2:]
        moves_per_sweep = (moves + 1e-9) / sweeps if sweeps else model.sites
        required_sweeps = max(_MOVES_PER_SITE * model.sites, _MIN_MOVE_COUNT) / moves_per_sweep
        self._adapted_sweeps = min(max(required_sweeps, _SWEEP_LIMITS[0]), _SWEEP_LIMITS[1])
        self.sweeps = self.settings.sweeps or self._adapted_sweeps
        self._moves = min(moves_per_sweep * self.sweeps, model.sites)
