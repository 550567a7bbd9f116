"""Restricts the long-range part of a Jastrow potential that is shared by distance.

Samples determine ν(r) only across the occupied region, and with large noise. An unconstrained ν(r)
beyond that region acquires a negative eigenvalue that grows with the number of sites. The result is
a spurious mode in which the bosons accumulate at the boundary. A step therefore changes ν(r) only
by a combination of a few smooth kernels that are positive semidefinite at fixed N. Unless the model
has an attractive interaction, their coefficients stay ≥ 0.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import lsq_linear

from bhnqs.runtime import Communicator
from bhnqs.variational import State
from bhnqs.variational.geometric_tensor import Vector
from bhnqs.variational.initialisation import compute_class_means
from bhnqs.wavefunction import sharing

_MAX_FREE_DISTANCE = 3.0
# The kernels are -r^p / p, and -log r for p = 0. They include the tails of a superfluid and of a
# Mott state in one to three dimensions, and with p = 2 the confinement of the centre of mass.
_POWERS = (-2, -1, 0, 1, 2)


@dataclass(frozen=True)
class JastrowTail:
    """Maps the state's parameters to reduced ones: first the parameters outside the tail, then the
    coefficients of the kernels."""

    other_indices: Vector
    tail_indices: Vector
    basis: Vector  # [tail parameter, kernel]; the last kernel is a constant
    is_bounded: bool

    def reduce_jacobian(self, jacobian: Vector) -> Vector:
        tail = jacobian.take(self.tail_indices, axis=1) @ self.basis.astype(np.float32)
        return np.concatenate([jacobian.take(self.other_indices, axis=1), tail], axis=1)

    def reduce_shifts(self, shifts: Vector) -> Vector:
        """Reduce `shifts` [relative or absolute, parameter], which are equal within the tail."""
        repeated = np.full(self.basis.shape[1], self.tail_indices[0])
        return shifts[:, np.r_[self.other_indices, repeated]]

    def expand_change(self, change: Vector) -> Vector:
        other_count = len(self.other_indices)
        expanded = np.empty(other_count + len(self.tail_indices), change.dtype)
        expanded[self.other_indices] = change[:other_count]
        expanded[self.tail_indices] = self.basis @ change[other_count:]
        return expanded

    def find_violations(self, change: Vector, parameters: Vector) -> Vector:
        """[reduced parameter]: whether the reduced `change` takes it below its bound."""
        is_violated, other_count = np.zeros(len(change), bool), len(self.other_indices)
        if self.is_bounded:
            is_violated[other_count:] = change[other_count:] < self._compute_lower_bounds(
                parameters
            )
        return is_violated

    def bound_change(
        self,
        change: Vector,
        parameters: Vector,
        jacobian: Vector,
        weights: Vector,
        communicator: Communicator,
    ) -> Vector:
        """The reduced change that keeps all coefficients ≥ 0 and is closest to `change` in its
        effect on the sampled log ψ. `jacobian` is reduced, and `weights` sum to 1 over the
        ranks."""
        is_violated = self.find_violations(change, parameters).any()
        # Ranks may round `change` differently, and must all take the same branch.
        if not (self.is_bounded and communicator.allreduce_max(int(is_violated))):
            return change
        other_count, lower_bounds = len(self.other_indices), self._compute_lower_bounds(parameters)
        columns = jacobian[:, other_count:]
        centred = columns - communicator.allreduce_sum(weights @ columns)
        covariance = communicator.allreduce_sum(centred.T * weights @ centred)
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        root = (eigenvectors * np.sqrt(eigenvalues.clip(1e-12 * eigenvalues[-1]))).T
        fit = lsq_linear(root, root @ change[other_count:], (lower_bounds, np.inf), method="bvls")
        return np.r_[change[:other_count], fit.x]

    def _compute_lower_bounds(self, parameters: Vector) -> Vector:
        """[kernel]: the lowest allowed change of its coefficient."""
        coefficients = np.linalg.lstsq(self.basis, parameters[self.tail_indices].real)[0]
        return np.r_[np.minimum(-coefficients[:-1], 0), -np.inf]


def find_jastrow_tail(state: State) -> JastrowTail | None:
    """None if ν is absent, frozen or not shared by distance, or if its tail has no more parameters
    than there are kernels."""
    model, layout = state.model, state.layout
    if not layout.jastrow or state.ansatz.freeze_reference:
        return None
    if not sharing.is_shared_by_distance(model, state.ansatz.symmetric):
        return None
    offset = layout.jastrow.index.min()
    classes, distances = (
        layout.jastrow.index - offset,
        sharing.compute_chord_distances(model.lattice),
    )
    is_tail = compute_class_means(distances, classes) > _MAX_FREE_DISTANCE
    if is_tail.sum() <= len(_POWERS) + 1:
        return None
    r = np.maximum(distances / _MAX_FREE_DISTANCE, 1)
    kernels = [compute_class_means((1 - r**p) / p if p else -np.log(r), classes) for p in _POWERS]
    basis = np.column_stack([*kernels, np.ones(len(is_tail))])[is_tail]
    tail_indices = offset + np.flatnonzero(is_tail)
    return JastrowTail(
        np.delete(np.arange(layout.parameter_count), tail_indices),
        tail_indices,
        basis / abs(basis).max(axis=0),
        is_bounded=layout.is_real and not model.hamiltonian.scales.has_attraction,
    )
