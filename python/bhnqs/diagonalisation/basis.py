"""The Fock basis of one particle number, reduced by a group of site permutations."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bhnqs._fock as _fock
from bhnqs.diagonalisation.size import check_resource_limits
from bhnqs.errors import CalculationError
from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard
from bhnqs.operators import FockSpace
from bhnqs.runtime import resolve_thread_count

type Occupations = NDArray[np.uint8]
type Permutations = NDArray[np.signedinteger[Any]]
type Amplitudes = NDArray[Any]  # real or complex
type AmplitudeFunction = Callable[[Occupations], Amplitudes]

MAX_GROUP_SIZE = 2048  # the maximum group size; a larger group is replaced by a subgroup
BATCH_ENTRY_COUNT = 2**20  # the number of occupations in one batch of a Python loop


def configurations(model: BoseHubbard) -> Occupations:
    """Return all configurations as [row, site], ordered by N and then lexicographically."""
    check_resource_limits(model, model.space.dimension, 1, bytes_per_row=0)
    sectors = map(model.space.select_sector, model.space.particle_counts)
    return np.concatenate([*iterate_batches(sectors, BATCH_ENTRY_COUNT // model.sites)])


def iterate_batches(sectors: Iterable[FockSpace], batch_size: int) -> Iterator[Occupations]:
    """Yield the configurations of each sector in turn, at most `batch_size` at a time."""
    for space in sectors:
        for first in range(0, space.dimension, batch_size):
            yield _fock.list_configurations(
                space.site_count, space.particle_count, space.max_occupation, first, batch_size
            )


def split_real_imaginary(amplitudes: Amplitudes) -> list[Floats]:
    """A real operator acts on the real and the imaginary part separately."""
    return [amplitudes.real, amplitudes.imag] if np.iscomplexobj(amplitudes) else [amplitudes]


class Basis:
    """Has one row per orbit. A symmetric state is stored as its amplitude on one member of each."""

    def __init__(
        self, model: BoseHubbard, particles: int, permutations: Permutations, threads: int | None
    ) -> None:
        self.model, self.particles, self.permutations = model, particles, permutations
        self._threads = threads
        self.core = _fock.Basis(particles, model.n_max, permutations, self.threads)
        self.states: Occupations = self.core.states
        self.orbit_sizes: Floats = self.core.orbit_sizes

    @property
    def threads(self) -> int:
        return resolve_thread_count(self._threads)

    def evaluate_function(self, function: AmplitudeFunction) -> Amplitudes:
        """Evaluate `function` on the configuration of every row, in batches."""
        return np.concatenate([function(self.states[rows]) for rows in self.list_batches()])

    def list_batches(self) -> list[slice]:
        size = max(1, BATCH_ENTRY_COUNT // self.model.sites)
        return [slice(start, start + size) for start in range(0, len(self.states), size)]

    @cached_property
    def diagonal(self) -> Floats:
        return self.evaluate_function(self.model.hamiltonian.compute_diagonal)

    def compute_inner_product(self, left: Amplitudes, right: Amplitudes) -> complex:
        return complex(np.sum(left.conj() * right * self.orbit_sizes))

    def apply_hamiltonian(self, amplitudes: Amplitudes) -> Amplitudes:
        real, *imaginary = (
            self.core.apply_hamiltonian(*self._hopping, self.diagonal, part, self.threads, 1)
            for part in split_real_imaginary(amplitudes)
        )
        return real + 1j * imaginary[0] if imaginary else real

    def apply_current(self, currents: Floats, amplitudes: Floats) -> Floats:
        """Apply Σ_bonds `currents` × (b†_i b_j - h.c.), which must have the basis's symmetry."""
        bonds, diagonal = self._hopping[0], np.zeros(len(amplitudes))
        product: Floats = self.core.apply_hamiltonian(
            bonds, currents, diagonal, amplitudes, self.threads, -1
        )
        return product

    def compute_response(self, amplitudes: Floats, energy: float, tolerance: float) -> float:
        """⟨v|(H - `energy`)⁻¹|v⟩, for a vector that is orthogonal to the ground state."""
        response, converged = self.core.compute_inverse_expectation(
            *self._hopping,
            self.diagonal - energy,
            amplitudes * np.sqrt(self.orbit_sizes),
            tolerance,
            self.threads,
        )
        if not converged:
            raise CalculationError("The response does not converge, because the gap is too small.")
        return float(response)

    def find_lowest_eigenpair(self, initial: Amplitudes) -> tuple[float, Amplitudes]:
        """Return the lowest eigenpair of H whose eigenvector overlaps with `initial`."""
        norms = np.sqrt(self.orbit_sizes)
        offset = self.diagonal.min()  # subtracted to reduce rounding errors
        energy, vector, converged = self.core.find_lowest_eigenpair(
            *self._hopping, self.diagonal - offset, initial * norms, self.threads
        )
        if not converged:
            raise CalculationError(
                f"Lanczos did not converge for {self.particles} bosons: the gap is too small "
                "relative to the width of the spectrum. A lower `n_max` reduces the width."
            )
        return float(energy + offset), vector / norms

    @property
    def _hopping(self) -> tuple[NDArray[np.integer], Floats]:
        hopping = self.model.hamiltonian.hopping
        return hopping.pairs, hopping.coefficients
