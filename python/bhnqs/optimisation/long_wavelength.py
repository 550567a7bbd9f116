"""Estimates and removes the error of the structure factor S(q) at the smallest wave vectors.

These modes have a negligible effect on the energy, but they determine the long-range correlations,
and thus the condensate fraction. They relax slowly, and steps with fewer samples than parameters
leave them biased by a few percent.

With O = |Σ_i exp(i q·r_i) n_i|², imaginary time changes ⟨O⟩ at the rate -2 cov(E_loc, O). The
error of ⟨O⟩ decays at the rate 2ω, where ω = m₁ / ⟨O⟩ is Feynman's frequency of the mode and m₁
its f-sum. So the relative error is cov(E_loc, O) / m₁. A Jastrow factor exp(-a O) removes it.
"""

import itertools

import numpy as np

from bhnqs.lattice.unit_cell import SIXTHS
from bhnqs.model import BoseHubbard
from bhnqs.optimisation.batch_statistics import BatchStatistics
from bhnqs.runtime import Communicator
from bhnqs.sampling import SampleBatch
from bhnqs.variational import State
from bhnqs.variational.geometric_tensor import Vector
from bhnqs.variational.initialisation import compute_class_means

_MAX_SHELL_COUNT = 4
_RELATIVE_SHIFT = 0.01
_MAX_CORRECTED_ERROR = 0.1  # the limit of the linear response


class LongWavelengthModes:
    """A shell holds the wave vectors with equal m₁, and its O is their sum."""

    def __init__(self, state: State) -> None:
        assert state.layout.jastrow
        self._index, self._parameter_count = state.layout.jastrow.index, len(state.parameters)
        self._waves, self._shells, self._f_sum_factors = _build_shells(state.model)
        # Moving averages, [row, shell]: the relative error, ⟨O⟩, and the rows of the covariance.
        self.averages = np.zeros((2 + len(self._f_sum_factors), len(self._f_sum_factors)))

    def add_step(
        self,
        batch: SampleBatch,
        statistics: BatchStatistics,
        communicator: Communicator,
        window: float,
    ) -> float:
        """Average over `window` steps, and return this step's relative error in the first shell."""
        intensities = (batch.samples @ self._waves) ** 2 @ self._shells
        means = communicator.allreduce_sum(statistics.weight @ intensities)
        columns = np.c_[(batch.energy - statistics.energy).real, intensities - means]
        covariance = communicator.allreduce_sum(columns.T * statistics.weight @ columns[:, 1:])
        errors = covariance[0] / (self._f_sum_factors * abs(statistics.kinetic) + 1e-300)
        self.averages += (np.vstack([errors, means, covariance[1:]]) - self.averages) / window
        return float(errors[0])

    def compute_correction(self) -> Vector:
        """The change of the parameters that cancels the averaged errors to first order."""
        errors = self.averages[0].clip(-_MAX_CORRECTED_ERROR, _MAX_CORRECTED_ERROR)
        means, covariance = self.averages[1], self.averages[2:]
        # The shells are almost collinear in a Mott state, and constant for one boson.
        shift = np.diag(_RELATIVE_SHIFT * (covariance.diagonal() + means**2) + 1e-12)
        strengths = np.linalg.solve(covariance + shift, errors * means)
        potential = self._waves * (self._shells @ strengths) @ self._waves.T
        classes, change = self._index - self._index.min(), np.zeros(self._parameter_count)
        change[self._index] = compute_class_means(potential, classes)[classes]
        return change


def find_long_wavelength_modes(state: State) -> LongWavelengthModes | None:
    """None unless the density is uniform, and a free Jastrow potential can remove the errors."""
    model, hamiltonian = state.model, state.model.hamiltonian
    if not state.layout.jastrow or state.ansatz.freeze_reference or hamiltonian.is_diagonal:
        return None
    is_uniform = model.lattice.periodic_axes and not model.symmetry.site_orbit.any()
    if not is_uniform or hamiltonian.scales.can_break_symmetry:
        return None
    return LongWavelengthModes(state)


def _build_shells(model: BoseHubbard) -> tuple[Vector, Vector, Vector]:
    """cos q·r and sin q·r [site, wave], their shells [wave, shell], and m₁ / |kinetic energy|."""
    lattice, hopping = model.lattice, model.hamiltonian.hopping
    axes = list(lattice.periodic_axes)
    periods = np.array(lattice.shape)[axes]
    limits = np.minimum(_MAX_SHELL_COUNT, periods // 2)
    harmonics = np.array(list(itertools.product(*(range(-k, k + 1) for k in limits))))
    harmonics = harmonics[: len(harmonics) // 2]  # one of q and -q, and not 0
    phases = 2 * np.pi * lattice.coordinates[:, axes] / (SIXTHS * periods) @ harmonics.T
    differences = np.diff(phases[hopping.pairs], axis=1)[:, 0]
    factors = np.average(1 - np.cos(differences), axis=0, weights=abs(hopping.coefficients))
    shell_factors, shell = np.unique(factors.round(12), return_inverse=True)
    shells = np.equal.outer(shell, range(min(_MAX_SHELL_COUNT, len(shell_factors))))
    is_used = shells.any(axis=1)
    waves = np.c_[np.cos(phases[:, is_used]), np.sin(phases[:, is_used])]
    return waves - waves.mean(axis=0), np.tile(shells[is_used], (2, 1)), factors @ shells
