"""Operators against dense matrices that share no code with the package."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings

from bhnqs import BoseHubbard, InputError, Lattice
from bhnqs.operators import EnergyScales, FockSpace, Operator, PairTerms
from brute_force import Dense, small_models


def build_dense_matrix(operator, dense):
    matrix = np.diag(operator.compute_diagonal(dense.states))
    hopping = operator.hopping
    for (i, j), coefficient in zip(hopping.pairs, hopping.coefficients, strict=True):
        matrix += coefficient * (dense.build_hop_matrix(i, j) + dense.build_hop_matrix(j, i))
    return matrix


@settings(derandomize=True, max_examples=30, deadline=None)
@given(small_models())
def test_sums_and_multiples_of_operators_have_the_dense_matrices(model):
    dense, parts = Dense(model), model.energy_operators
    combination = 2 * model.hamiltonian + -3 * parts["kinetic_energy"] + parts["interaction_energy"]
    expected = 2 * dense.hamiltonian - 3 * dense.kinetic + np.diag(dense.interaction)
    assert model.space.dimension == len(dense.states)
    np.testing.assert_allclose(build_dense_matrix(combination, dense), expected, atol=1e-12)


def test_operators_on_different_spaces_cannot_be_added():
    first, second = (Operator.from_terms(FockSpace(3, 2, count)) for count in (2, 3))
    with pytest.raises(InputError, match=r"particle_count=2.*particle_count=3"):
        first + second


def test_the_one_body_matrix_adds_repeated_pairs():
    hopping = PairTerms(np.array([[0, 1], [1, 0], [1, 2]]), np.array([-1.0, -0.5, 2.0]))
    operator = Operator.from_terms(FockSpace(3, 1, 1), hopping=hopping, site_energies=[4, 5, 6])
    assert operator.build_one_body_matrix().tolist() == [[4, -1.5, 0], [-1.5, 5, 2], [0, 2, 6]]


@pytest.mark.parametrize(("U", "V"), list(itertools.product([3.0, -3.0], [0.5, -0.5])))
def test_energy_scales_of_uniform_couplings(U, V):
    model = BoseHubbard(Lattice.square(3, 3), U, t=2, t2=0.25, V=V, mu=1, particles=4)
    expected = EnergyScales(
        2, 4 * 2 + 4 * 0.25, max(U, 0), max(-U, 0), 4 * max(V, 0), 4 * max(-V, 0)
    )
    assert model.hamiltonian.scales == expected


def test_the_contact_interaction_of_hard_core_bosons_sets_no_scale():
    model = BoseHubbard(Lattice.chain(4), U=1e6, particles=2, n_max=1)
    assert model.hamiltonian.scales.excitation == 8
