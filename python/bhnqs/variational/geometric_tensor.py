"""The quantum geometric tensor of a batch of samples, and the force that goes with it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.kernel import load_kernel
from bhnqs.runtime import Job
from bhnqs.variational.cholesky import solve_shifted_system

type Vector = NDArray[Any]


class GeometricTensor:
    """S_kl = Σ_s weights[s] (O_sk - Ō_k)* (O_sl - Ō_l), where s runs over the samples of all ranks.

    `jacobian` [sample, parameter] holds O_sk = ∂ log ψ(n_s) / ∂θ_k for this rank's samples. Ō is
    its mean under `probabilities`, which sum to 1 over the ranks and are the default `weights`.
    With `phases` [parameter], θ_k is `phases[k]` times a real variable, and S and the force are
    the real ones of those variables.

    S is not stored. All methods except `predict_log_change` are collective operations.
    """

    def __init__(
        self,
        jacobian: Vector,
        probabilities: Vector,
        job: Job,
        weights: Vector | None = None,
        phases: Vector | None = None,
    ) -> None:
        self.communicator, self._threads = job.communicator, job.threads
        self._probabilities, self._has_phases = probabilities, phases is not None
        self._weights = probabilities if weights is None else weights
        mean = self._compute_mean(jacobian)
        if phases is not None:  # the real and the imaginary part of a sample are two real rows
            centred = (jacobian - mean) * phases
            jacobian = np.vstack([centred.real, centred.imag], dtype=jacobian.real.dtype)
            mean, self._weights = np.zeros(len(mean)), np.tile(self._weights, 2)
        self._jacobian, self._mean = jacobian, mean
        self._rows = self._centre_rows(jacobian, mean)

    def compute_force(self, residuals: Vector, weights: Vector | None = None) -> Vector:
        """F_k = -Σ_s weights[s] (O_sk - Ō_k)* residuals[s]; `weights` default to the probabilities.

        For the residuals E_loc - E, F_k is -∂E / ∂θ_k*, or -(∂E / ∂θ_k) / 2 for a real parameter.
        """
        return self.combine_samples(
            -(self._probabilities if weights is None else weights) * residuals
        )

    def combine_samples(self, coefficients: Vector) -> Vector:
        """Σ_s (O_sk - Ō_k)* coefficients[s]."""
        return self._multiply_adjoint(self._split_phases(coefficients))

    def solve_in_sample_space(self, coefficients: Vector, shifts: Vector, centre: Vector) -> Vector:
        """Solve (S + D) x = `combine_samples(coefficients)` + D `centre`, for D = diag `shifts`.

        With B = √weights (O - Ō), S = B†B and x = centre + D⁻¹ B† (1 + B D⁻¹ B†)⁻¹ r, where r =
        coefficients / √weights - B centre. That matrix has one row per sample, not per parameter.
        """
        communicator, roots = self.communicator, np.sqrt(self._weights)
        targets = self._split_phases(coefficients) / np.where(roots > 0, roots, 1)
        targets = communicator.allgather(targets - roots * self._rows.multiply_vector(centre))
        ranks = communicator.allgather(np.full(len(roots), communicator.rank))
        all_roots = communicator.allgather(roots)
        rows = self._centre_rows(communicator.allgather(self._jacobian), self._mean)
        columns = communicator.get_local_slice(len(shifts))
        gram = rows.compute_sample_gram(shifts**-0.5, columns.start, columns.stop)
        gram = communicator.allreduce_sum(gram).T
        gram *= np.outer(all_roots, all_roots)
        solution = solve_shifted_system(gram, np.ones(len(gram)), targets)
        solution = communicator.broadcast(solution)[ranks == communicator.rank]
        return centre + self._multiply_adjoint(roots * solution) / shifts

    def predict_log_change(self, change: Vector) -> Vector:
        """[sample]: Σ_k (O_sk - Ō_k) change[k], the first-order change of the normalised log ψ."""
        rows = self._rows.multiply_vector(change)
        return rows[: len(rows) // 2] + 1j * rows[len(rows) // 2 :] if self._has_phases else rows

    def multiply_vector(self, vector: Vector) -> Vector:
        """S `vector`."""
        return self._multiply_adjoint(self._weights * self._rows.multiply_vector(vector))

    def compute_diagonal(self) -> Vector:
        return self.communicator.allreduce_sum(self._rows.compute_gram_diagonal(self._weights))

    def accumulate_matrix(self, matrix: Vector, decay: float) -> Vector:
        """`decay` × `matrix` + S, transposed and in the upper triangle. Overwrites `matrix`."""
        self._rows.accumulate_gram(self._weights, decay / self.communicator.size, matrix)
        return self.communicator.allreduce_sum(matrix)

    def _split_phases(self, values: Vector) -> Vector:
        return np.r_[values.real, values.imag] if self._has_phases else values

    def _multiply_adjoint(self, values: Vector) -> Vector:
        """Σ_s (O_sk - Ō_k)* values[s]."""
        return self.communicator.allreduce_sum(self._rows.combine_rows(values.conj()).conj())

    def _compute_mean(self, jacobian: Vector) -> Vector:
        """Ō, summed as differences from one row, so that a constant column is centred to exactly 0.

        Its rounding error would otherwise be a force on a parameter that no sample constrains.
        """
        origin = jacobian[:1].sum(axis=0)  # a rank may have no samples
        differences = self._centre_rows(jacobian, origin).combine_rows(self._probabilities)
        shift = self._probabilities.sum() * origin.astype(differences.dtype)
        return self.communicator.allreduce_sum(differences + shift)

    def _centre_rows(self, jacobian: Vector, centre: Vector) -> Any:
        centred_rows = getattr(load_kernel(), f"CentredJacobian_{jacobian.dtype.name}")
        return centred_rows(jacobian, centre, self._threads)
