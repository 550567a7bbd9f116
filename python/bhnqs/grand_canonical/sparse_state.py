"""States given by a list of configurations, such as Vargas-Calderón's "cleaned" ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bhnqs.diagonalisation.basis import Amplitudes, Occupations
from bhnqs.diagonalisation.tomography import Rungs, rungs
from bhnqs.diagonalisation.vector import FockVector
from bhnqs.model import BoseHubbard
from bhnqs.sampling import derive_seed
from bhnqs.variational import State

# The paper's stopping rule `count`. The limit on the proposals ends the chain in a smaller space.
_CONFIGURATION_COUNT = 2048
_MAX_PROPOSAL_COUNT = 100 * _CONFIGURATION_COUNT
# Its rule `streak`: this many consecutive proposals without a new configuration. The limit on
# configurations × sites ends the chain in a large space.
_STREAK_LENGTH = 400
_MAX_ENTRY_COUNT = 2**23
_RANDOM_BATCH_SIZE = 4096
_NEGLIGIBLE_PROBABILITY = 1e-15


@dataclass(frozen=True)
class SparseState:
    """A normalised state on distinct configurations, which may differ in N."""

    model: BoseHubbard
    occupations: Occupations
    amplitudes: Amplitudes

    @classmethod
    def from_samples(
        cls, state: State, occupations: Occupations, threads: int | None
    ) -> SparseState:
        logarithms = state.log_amplitude(occupations, threads)
        amplitudes = np.exp(logarithms - logarithms.real.max())
        return cls(state.model, occupations, amplitudes / np.linalg.norm(amplitudes))

    def overlap(self, other: FockVector) -> float:
        return float(abs(np.vdot(self.amplitudes, other.amplitude(self.occupations))))

    def rungs(self) -> Rungs:
        occupations, amplitudes = self._select_significant_terms()
        return rungs(self.model, occupations, abs(amplitudes) ** 2)

    def compute_order_parameters(self) -> dict[str, float]:
        """Use the whole reduced density matrix of site 0, which is not diagonal if N varies."""
        occupations, amplitudes = self._select_significant_terms()
        environment = occupations.copy()
        environment[:, 0] = 0
        keys = environment.view(f"S{self.model.sites}").ravel()
        _, columns = np.unique(keys, return_inverse=True)
        matrix = np.zeros((self.model.n_max + 1, columns.max() + 1), amplitudes.dtype)
        matrix[occupations[:, 0], columns] = amplitudes
        density_matrix = matrix @ matrix.conj().T
        probabilities, n = density_matrix.diagonal().real, np.arange(len(matrix))
        eigenvalues = np.linalg.eigvalsh(density_matrix).clip(1e-300, 1)
        return {
            "number_variance": float(probabilities @ (n - probabilities @ n) ** 2),
            "linear_entropy": max(0.0, float(1 - eigenvalues @ eigenvalues)),
            "von_neumann_entropy": abs(float(eigenvalues @ np.log(eigenvalues))),
        }

    def _select_significant_terms(self) -> tuple[Occupations, Amplitudes]:
        is_significant = abs(self.amplitudes) ** 2 > _NEGLIGIBLE_PROBABILITY
        return self.occupations[is_significant], self.amplitudes[is_significant]


def build_truncated_states(
    state: State, seed: int, threads: int | None = None
) -> dict[str, SparseState]:
    """Restrict `state` to the configurations that a Metropolis chain with the distribution
    exp(-<n|H|n>) visits. Return one state for each stopping rule, `count` and `streak`."""
    model = state.model
    seen: dict[bytes, None] = {}
    sizes: dict[str, int] = {}
    last_new_proposal = 0
    random = np.random.default_rng(derive_seed(seed, "cleaning"))
    for proposal_count, visited in enumerate(_sample_gibbs_chain(model, random)):
        if visited not in seen:
            seen[visited], last_new_proposal = None, proposal_count
            if len(seen) == _CONFIGURATION_COUNT:
                sizes.setdefault("count", len(seen))
            if len(seen) * model.sites >= _MAX_ENTRY_COUNT:
                sizes.setdefault("streak", len(seen))
        elif proposal_count - last_new_proposal == _STREAK_LENGTH:
            sizes.setdefault("streak", len(seen))
        if proposal_count == _MAX_PROPOSAL_COUNT:
            sizes.setdefault("count", len(seen))
        if len(sizes) == 2:
            break
    occupations = np.frombuffer(b"".join(seen), np.uint8).reshape(-1, model.sites)
    return {
        rule: SparseState.from_samples(state, occupations[: sizes[rule]], threads)
        for rule in ("count", "streak")
    }


def _sample_gibbs_chain(model: BoseHubbard, random: np.random.Generator) -> Iterator[bytes]:
    """Yield a random configuration, and then the current one after each single-site proposal."""
    occupation_count, interactions = model.n_max + 1, model.hamiltonian.density_density
    on_site = model.hamiltonian.single_site_table.tolist()
    neighbours: list[list[tuple[int, float]]] = [[] for _ in range(model.sites)]
    pairs, coefficients = interactions.pairs.tolist(), interactions.coefficients.tolist()
    for (first, second), coefficient in zip(pairs, coefficients, strict=True):
        neighbours[first].append((second, coefficient))
        neighbours[second].append((first, coefficient))
    n = bytearray(random.integers(occupation_count, size=model.sites).tolist())
    yield (current := bytes(n))
    while True:
        sites = random.integers(model.sites, size=_RANDOM_BATCH_SIZE).tolist()
        shifts = random.integers(1, occupation_count, size=_RANDOM_BATCH_SIZE).tolist()
        thresholds = random.exponential(size=_RANDOM_BATCH_SIZE).tolist()  # -ln u, u uniform
        for site, shift, threshold in zip(sites, shifts, thresholds, strict=True):
            old = n[site]
            new = (old + shift) % occupation_count
            energy_change = on_site[site][new] - on_site[site][old]
            for other, coefficient in neighbours[site]:
                energy_change += coefficient * (new - old) * n[other]
            if energy_change < threshold:
                n[site] = new
                current = bytes(n)
            yield current
