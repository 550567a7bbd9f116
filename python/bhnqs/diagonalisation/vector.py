"""A state that is stored as its amplitudes on a Fock basis."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bhnqs.diagonalisation.basis import (
    Amplitudes,
    Basis,
    Occupations,
    Permutations,
    split_real_imaginary,
)
from bhnqs.diagonalisation.entanglement import compute_purity
from bhnqs.diagonalisation.size import check_resource_limits
from bhnqs.diagonalisation.tomography import Rungs, list_rung_permutations, rungs
from bhnqs.errors import InputError
from bhnqs.estimate import Estimate
from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard
from bhnqs.observables import Moments, derive_observables, get_holon_doublon_occupations
from bhnqs.observables.user import UserObservables
from bhnqs.operators import Transition

type Component = tuple[Basis, Amplitudes]  # the projection of a state on one N


class FockVector:
    """A normalised state, with one component for each of its particle numbers."""

    def __init__(self, model: BoseHubbard, components: list[Component]) -> None:
        self.model = model
        self._components = components

    @property
    def dimension(self) -> int:
        """The number of configurations, without reduction by symmetry."""
        space = self.model.space
        return sum(space.select_sector(basis.particles).dimension for basis, _ in self._components)

    def amplitude(self, occupations: ArrayLike) -> Amplitudes:
        """Return ψ(n) for `occupations` [..., sites]; 0 for another N or above the cutoff."""
        array = np.asarray(occupations)
        if array.shape[-1:] != (self.model.sites,) or array.dtype.kind not in "iub":
            raise InputError(
                f"Occupations of shape {array.shape} and type {array.dtype} are invalid for this "
                f"model; give integers, with a last axis of {self.model.sites} sites."
            )
        flat = array.reshape(-1, self.model.sites)
        is_valid = ((flat >= 0) & (flat <= self.model.n_max)).all(axis=1)
        particle_counts = np.where(is_valid, flat.sum(axis=1, dtype=int), -1)
        result = np.zeros(len(flat), np.result_type(*(values for _, values in self._components)))
        for basis, values in self._components:
            is_in_sector = particle_counts == basis.particles
            result[is_in_sector] = values[basis.core.find_rows(flat[is_in_sector], basis.threads)]
        return result.reshape(array.shape[:-1])[()]

    def observables(self) -> dict[str, Estimate]:
        """Return the same observables as a measurement by sampling, with errors of 0."""
        return derive_observables(self.model, self.compute_moments())

    def evaluate_user_observables(self, definitions: UserObservables) -> dict[str, Estimate]:
        """A row stands for its orbit, so each observable is averaged over the basis's group."""
        totals: dict[str, Any] = dict.fromkeys(definitions.names, 0.0)
        for basis, values in self._components:
            for name, operator in definitions.operators.items():
                symmetric = operator.average_permutations(basis.permutations.tolist())
                transitions = definitions.list_transitions(symmetric, self.model)
                local_values = basis.evaluate_function(
                    functools.partial(self._apply_adjoint, transitions)
                )
                totals[name] += basis.compute_inner_product(local_values, values).real
            probabilities = basis.orbit_sizes * abs(values) ** 2 / len(basis.permutations)
            for name, rows, permutation in itertools.product(
                definitions.functions, basis.list_batches(), basis.permutations
            ):
                function_values = definitions.evaluate_function(
                    name, basis.states[rows][:, permutation]
                )
                totals[name] += np.tensordot(probabilities[rows], function_values, 1)
        return {name: Estimate.exact(total) for name, total in totals.items()}

    def _apply_adjoint(self, transitions: list[Transition], n: Occupations) -> Amplitudes:
        """⟨n|O†|ψ⟩ for the operator O with these `transitions`."""
        result = np.zeros(len(n), complex)
        for transition in transitions:
            elements = transition.compute_elements(n)
            rows = np.flatnonzero(elements)
            result[rows] += elements[rows].conj() * self.amplitude(
                transition.shift_occupations(n[rows])
            )
        return result

    def compute_moments(self) -> Moments:
        model, symmetry = self.model, self.model.symmetry
        occupations = np.arange(model.n_max + 1)
        holon, doublon = (occupations == n for n in get_holon_doublon_occupations(model))
        occupation = np.zeros((model.sites, len(occupations)))
        density_density, doublon_holon, one_body = np.zeros((3, model.sites, model.sites))
        for basis, values in self._components:
            core, threads = basis.core, basis.threads
            probabilities = basis.orbit_sizes * np.abs(values) ** 2
            occupation += core.compute_occupation_probabilities(probabilities, threads)
            correlate = core.compute_diagonal_correlation
            density_density += correlate(probabilities, occupations, occupations, threads)
            doublon_holon += correlate(probabilities, doublon, holon, threads)
            one_body += sum(
                core.compute_one_body_matrix(part, threads) for part in split_real_imaginary(values)
            )
        hopping = model.hamiltonian.hopping
        kinetic_energy = 0 + 2 * hopping.coefficients @ one_body[*hopping.pairs.T]  # never -0.0
        columns = [_compute_orbit_means(column, symmetry.site_orbit) for column in occupation.T]
        return Moments(
            kinetic_energy=np.array([kinetic_energy]),
            occupation=np.stack(columns, -1),
            density_density=_compute_orbit_means(density_density, symmetry.pair_orbit),
            doublon_holon=_compute_orbit_means(doublon_holon, symmetry.pair_orbit),
            one_body=_compute_orbit_means(one_body, symmetry.pair_orbit),
        )

    def overlap(self, other: FockVector) -> float:
        """Return |<self|other>|. The two states may differ in their couplings, cutoff and N."""
        if other.model.sites != self.model.sites:
            raise InputError(
                f"States on {self.model.sites} and {other.model.sites} sites have no overlap; "
                "compare states of one lattice."
            )
        total = 0j
        for other_basis, _ in other._components:
            for basis, values in self._components:
                if basis.particles == other_basis.particles:
                    common, left = self._restrict_symmetry(basis, values, other_basis.permutations)
                    right = common.evaluate_function(other.amplitude)
                    total += common.compute_inner_product(left, right)
        return abs(total)

    def renyi_entropy(self, region: Iterable[int]) -> float:
        """Return -ln Tr ρ², where ρ is the reduced density matrix of the sites in `region`."""
        return max(0.0, -float(np.log(compute_purity(self.model, self.amplitude, region))))

    def rungs(self) -> Rungs:
        """Sum |ψ|² over each class of configurations under translation and inversion."""
        states, probabilities = zip(*self._iterate_rung_members(), strict=True)
        return rungs(self.model, np.concatenate(states), np.concatenate(probabilities))

    def _iterate_rung_members(self) -> Iterator[tuple[Occupations, Floats]]:
        group = list_rung_permutations(self.model)
        for component in self._components:
            basis, values = self._restrict_symmetry(*component, group)
            yield basis.states, basis.orbit_sizes * np.abs(values) ** 2

    def _restrict_symmetry(
        self, basis: Basis, values: Amplitudes, group: Permutations
    ) -> Component:
        """Express a component in a basis that uses only permutations in `group`."""
        model, subgroup = self.model, _intersect_groups(basis.permutations, group)
        if len(subgroup) == len(basis.permutations):
            return basis, values
        dimension = model.space.select_sector(basis.particles).dimension
        check_resource_limits(model, dimension, len(subgroup), bytes_per_row=4 * model.sites + 64)
        larger_basis = Basis(model, basis.particles, subgroup, basis.threads)
        return larger_basis, larger_basis.evaluate_function(self.amplitude)


def _compute_orbit_means(values: Floats, orbit: NDArray[np.integer]) -> Floats:
    """Return the means as [1, orbit]: an exact result has no jackknife rows."""
    return (np.bincount(orbit.ravel(), values.ravel()) / np.bincount(orbit.ravel()))[None]


def _intersect_groups(first: Permutations, second: Permutations) -> Permutations:
    """The result has the order of `first`, so the identity stays at index 0."""
    members = {row.tobytes() for row in second.astype(first.dtype)}
    return first[[row.tobytes() in members for row in first]]
