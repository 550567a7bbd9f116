"""Fourier transforms of functions of one site or of a pair of sites."""

import math

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csc_array

from bhnqs.lattice import Lattice
from bhnqs.lattice.unit_cell import SIXTHS
from bhnqs.observables.moments import Rows


class MomentumGrid:
    """The wave vectors q = sum_a fftfreq(shape[a])[m_a] b_a, with b the reciprocal vectors.

    A site's position r is that of its cell plus the offset of its sublattice. So a sum over
    exp(i q r) is a discrete Fourier transform over the cells, times a phase per sublattice.
    """

    def __init__(self, lattice: Lattice, pair_orbit: NDArray[np.integer]) -> None:
        self._shape, self._site_count = lattice.shape, lattice.sites
        cell_count, sublattice_count = math.prod(lattice.shape), int(lattice.sublattice.max()) + 1
        cell = np.ravel_multi_index(tuple(lattice.cells.T), lattice.shape)
        self._site_index = lattice.sublattice * cell_count + cell

        offsets = lattice.unit_cell.basis / SIXTHS  # in units of the lattice vectors
        frequencies = np.meshgrid(*map(np.fft.fftfreq, lattice.shape), indexing="ij")
        self._site_phase = np.exp(2j * np.pi * np.tensordot(offsets, frequencies, 1))
        pair_phase = self._site_phase.conj()[:, None] * self._site_phase
        self._pair_phase = pair_phase.reshape(sublattice_count**2, *lattice.shape)

        # A pair's flat index encodes its two sublattices and the difference of its cells.
        pair_index = lattice.sublattice[:, None] * sublattice_count + lattice.sublattice
        for coordinate, length in zip(lattice.cells.T, lattice.shape, strict=True):
            pair_index = pair_index * length + (coordinate - coordinate[:, None]) % length
        self._orbits_to_grid = csc_array(
            (np.ones(pair_index.size), (pair_index.ravel(), pair_orbit.ravel())),
            shape=(sublattice_count**2 * cell_count, pair_orbit.max() + 1),
        )

    def transform_pairs(self, rows: Rows) -> Rows:
        """Compute (1/L) Σ_ij f_ij cos(q (r_j - r_i)) from f = `rows` [row, pair orbit]."""
        values = np.array([self._orbits_to_grid @ row for row in rows])
        return self._transform_cells(values, self._pair_phase).real / self._site_count

    def compute_power_spectrum(self, rows: Rows) -> Rows:
        """Compute (1/L) |Σ_i f_i exp(i q r_i)|² from f = `rows` [row, site]."""
        values = np.empty_like(rows)
        values[:, self._site_index] = rows
        return np.abs(self._transform_cells(values, self._site_phase)) ** 2 / self._site_count

    def _transform_cells(
        self, values: Rows, phase: NDArray[np.complex128]
    ) -> NDArray[np.complex128]:
        grid = values.reshape(len(values), *phase.shape)
        transformed = np.fft.ifftn(grid, axes=range(2, grid.ndim), norm="forward")
        return (transformed * phase).sum(axis=1)
