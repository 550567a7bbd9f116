from dataclasses import replace

import numpy as np
import pytest

from bhnqs import Ansatz, InputError, State
from bhnqs.constructions import from_paper, to_paper
from wavefunction import formulas
from wavefunction.cases import (
    ANSATZES,
    MODELS,
    RBMS,
    create_random_state,
    draw_configurations,
    parametrise_models,
)

RBM_ANSATZES = {key: ansatz for key, ansatz in ANSATZES.items() if ansatz.name in RBMS}
SQUARE = MODELS["square"]


@parametrise_models
@pytest.mark.parametrize("ansatz", RBM_ANSATZES.values(), ids=RBM_ANSATZES)
def test_converted_parameters_satisfy_the_papers_formula_and_round_trip(model, ansatz):
    state = create_random_state(model, ansatz.replace(reference="flat"))
    n, paper = draw_configurations(model, 6).astype(int), to_paper(state)
    units = paper.unfolded(model.symmetry.translations) if ansatz.symmetric else paper
    expected = formulas.compute_log_rbm(
        *formulas.compute_features(state, n, origin=0),
        units.visible_bias,
        units.hidden_bias,
        units.weights,
        0 if units.quadratic_bias is None else units.quadratic_bias,
        formulas.list_hidden_values(state),
    )
    formulas.assert_proportional(state.log_amplitude(n, 1), expected)
    restored = from_paper(paper, state.with_parameters(0 * state.parameters))
    formulas.assert_proportional(restored.log_amplitude(n, 1), expected)
    if model.n_max > 1:  # at n_max = 1, n² = n, so their coefficients are not unique
        np.testing.assert_allclose(restored.parameters, state.parameters, atol=1e-12)


def test_a_smaller_ansatz_is_embedded_in_a_larger_one():
    small, n = create_random_state(SQUARE, Ansatz("HD")), draw_configurations(SQUARE, 9)
    reference = {name: small.blocks[name] for name in ("jastrow", "many_body")}
    large = from_paper(to_paper(small), State(SQUARE, Ansatz("OH", alpha=2), reference))
    formulas.assert_proportional(large.log_amplitude(n, 1), small.log_amplitude(n, 1))


def test_in_powers_satisfies_equations_42_and_43():
    old = to_paper(create_random_state(MODELS["triangular"], Ansatz("OH", alpha=2)))
    new = old.in_powers()
    for actual, (first, second) in [
        (new.visible_bias, old.visible_bias),
        (new.weights.swapaxes(0, 1), old.weights.swapaxes(0, 1)),
    ]:
        np.testing.assert_allclose(actual, [(4 * first - second) / 2, (second - 2 * first) / 2])
    np.testing.assert_allclose(new.hidden_bias, old.hidden_bias)


def test_powers_and_projectors_round_trip_at_a_higher_cutoff():
    old = to_paper(create_random_state(MODELS["double filling"], Ansatz("OH")))
    new = old.in_powers()
    for x in range(1, 6):
        polynomial = sum(new.weights[:, p - 1] * x**p for p in range(1, 6))
        np.testing.assert_allclose(polynomial, old.weights[:, x - 1], atol=1e-10)
    np.testing.assert_allclose(new.in_projectors().weights, old.weights, atol=1e-10)


@pytest.mark.parametrize(("chi", "kappa"), [(1, -1), (-0.5, 0.5), (2, 7)])
def test_relabelled_satisfies_equation_29(chi, kappa):
    old = to_paper(create_random_state(MODELS["half filling"], Ansatz("naive", alpha=2)))
    new = old.relabelled(chi, kappa)
    np.testing.assert_allclose(new.visible_bias, old.visible_bias / (kappa - chi))
    np.testing.assert_allclose(new.weights, old.weights / (kappa - chi))
    shift = chi / (kappa - chi) * old.weights.sum(axis=(1, 2))
    np.testing.assert_allclose(new.hidden_bias, old.hidden_bias - shift)


def build_parameters(name, model=SQUARE, **options):
    return to_paper(create_random_state(model, Ansatz(name, **options)))


INVALID_CALLS = {
    "not an RBM": lambda: build_parameters("conv"),
    "`ansatz='jmb'` is not": lambda: build_parameters("jmb"),
    "hard-core": lambda: build_parameters("naive").relabelled(1, -1),
    "different values": lambda: build_parameters("naive", MODELS["half filling"]).relabelled(1, 1),
    "5 occupations": lambda: build_parameters("A").in_basis([0, 1, 2]),
    "cannot express": lambda: from_paper(
        build_parameters("OH", alpha=2), State(SQUARE, Ansatz("HD"))
    ),
    "well-conditioned": lambda: build_parameters("OH", SQUARE.replace(n_max=30)).in_powers(),
    "`alpha`": lambda: from_paper(build_parameters("A", alpha=3), State(SQUARE, Ansatz("A"))),
    "has no quadratic": lambda: from_paper(build_parameters("B"), State(SQUARE, Ansatz("A"))),
    "needs a quadratic": lambda: from_paper(build_parameters("A"), State(SQUARE, Ansatz("B"))),
    "`parameter_type='complex'`": lambda: from_paper(
        build_parameters("A", parameter_type="complex"), State(SQUARE, Ansatz("A"))
    ),
    "`symmetric=False`": lambda: from_paper(
        replace(build_parameters("A"), visible_bias=np.eye(2, 12)), State(SQUARE, Ansatz("A"))
    ),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_conversions_are_rejected(message):
    with pytest.raises(InputError, match=message):
        INVALID_CALLS[message]()
