"""Solvers of (S + shift) x = b, where S is a `GeometricTensor`."""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, override

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator, cg

from bhnqs.runtime import Communicator, Tree
from bhnqs.variational.cholesky import solve_shifted_system
from bhnqs.variational.geometric_tensor import GeometricTensor, Vector

_MAX_ITERATION_COUNT = 60
_RELATIVE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Shift:
    """The regularisation D_k = relative[k] S_kk + absolute[k]: (S + D) x = b + D `centre`."""

    relative: Vector
    absolute: Vector
    centre: Vector


class LinearSolver(abc.ABC):
    """Averages S, or its diagonal, over successive tensors, with the factor `decay` per tensor.

    With a `decay` of 0, only the last tensor is used.
    """

    def __init__(self, sums: Vector, decay: float) -> None:
        self._sums, self._total_weight, self._decay = sums, 0.0, decay

    def update_averages(self, tensor: GeometricTensor) -> None:
        self._sums = self._accumulate_tensor(tensor)
        self._total_weight = self._decay * self._total_weight + 1

    @abc.abstractmethod
    def solve_system(self, tensor: GeometricTensor, coefficients: Vector, shift: Shift) -> Vector:
        """Solve for b = `tensor.combine_samples(coefficients)`, after `update_averages(tensor)`."""

    @abc.abstractmethod
    def _accumulate_tensor(self, tensor: GeometricTensor) -> Vector:
        """The new value of the moving sums."""

    def reset_accumulators(self) -> None:
        self._sums[:] = 0
        self._total_weight = 0.0

    def to_tree(self) -> Tree:
        return {"sums": self._sums, "filled": self._total_weight}

    def restore_from_tree(self, tree: Tree) -> None:
        self._sums, self._total_weight = tree["sums"], tree["filled"]


class DenseSolver(LinearSolver):
    """The Cholesky decomposition of the averaged S."""

    def __init__(self, size: int, dtype: np.dtype[Any], decay: float = 0.0) -> None:
        super().__init__(np.zeros((size, size), dtype), decay)

    @override
    def _accumulate_tensor(self, tensor: GeometricTensor) -> Vector:
        return tensor.accumulate_matrix(self._sums, self._decay)

    @override
    def solve_system(self, tensor: GeometricTensor, coefficients: Vector, shift: Shift) -> Vector:
        shifts = shift.relative * self._sums.diagonal().real + shift.absolute * self._total_weight
        right_side = tensor.combine_samples(coefficients) * self._total_weight
        return solve_shifted_system(self._sums.T, shifts, right_side + shifts * shift.centre)


class _DiagonalAveragingSolver(LinearSolver):
    """Needs no matrix of size parameters², so it averages only the shift."""

    def __init__(self, size: int, dtype: np.dtype[Any], decay: float = 0.0) -> None:
        super().__init__(np.zeros(size), decay)
        self._diagonal = np.zeros(size)  # of the last tensor

    @override
    def _accumulate_tensor(self, tensor: GeometricTensor) -> Vector:
        self._diagonal = tensor.compute_diagonal()
        return self._decay * self._sums + self._diagonal

    def _compute_shifts(self, shift: Shift) -> Vector:
        return shift.relative * self._sums / self._total_weight + shift.absolute + 1e-20


class SampleSpaceSolver(_DiagonalAveragingSolver):
    """The Cholesky decomposition of a matrix of size samples² (minSR)."""

    @override
    def solve_system(self, tensor: GeometricTensor, coefficients: Vector, shift: Shift) -> Vector:
        return tensor.solve_in_sample_space(coefficients, self._compute_shifts(shift), shift.centre)


class IterativeSolver(_DiagonalAveragingSolver):
    """Conjugate gradients."""

    @override
    def solve_system(self, tensor: GeometricTensor, coefficients: Vector, shift: Shift) -> Vector:
        shifts = self._compute_shifts(shift)
        scale = (self._diagonal + shifts) ** -0.5  # the Jacobi preconditioner

        def multiply_vector(vector: Vector) -> Vector:
            scaled = scale * vector
            return scale * (tensor.multiply_vector(scaled) + shifts * scaled)

        right_side = scale * (tensor.combine_samples(coefficients) + shifts * shift.centre)
        return scale * _run_conjugate_gradients(multiply_vector, right_side, tensor.communicator)


def _run_conjugate_gradients(
    multiply: Callable[[Vector], Vector], right_side: Vector, communicator: Communicator
) -> Vector:
    """Solve multiply(x) = right_side, where `multiply` is a collective operation.

    Only rank 0 iterates and tests for convergence, because ranks on different CPUs can round the
    residual differently. It broadcasts each vector to multiply, and None after the last.
    """
    solution = right_side
    if communicator.rank == 0:
        shape = (len(right_side), len(right_side))
        operator = LinearOperator(
            shape, lambda vector: multiply(communicator.broadcast(vector)), dtype=right_side.dtype
        )
        solution = cg(operator, right_side, rtol=_RELATIVE_TOLERANCE, maxiter=_MAX_ITERATION_COUNT)[
            0
        ]
        communicator.broadcast(None)
    else:
        while (vector := communicator.broadcast(None)) is not None:
            multiply(vector)
    return communicator.broadcast(solution)


SOLVERS: dict[str, Callable[[int, np.dtype[Any], float], LinearSolver]] = {
    "dense": DenseSolver,
    "minsr": SampleSpaceSolver,
    "iterative": IterativeSolver,
}
