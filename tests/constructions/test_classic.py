import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs import Ansatz, BoseHubbard, InputError, Lattice, State
from bhnqs.constructions import exact_occupations, to_paper, to_rbm
from bhnqs.sampling import Distribution, evaluate_samples
from brute_force import small_models
from sampling.distributions import (
    build_dense_model,
    compute_amplitudes,
    compute_p_value,
    count_configurations,
)
from wavefunction.cases import CLASSIC, MODELS, RBMS, create_random_state, parametrise_models
from wavefunction.formulas import assert_proportional
from wavefunction.walks import check_walk

# The largest n at unit filling and n_max = 4 up to which each construction is exact.
MAX_OCCUPATION = {
    "gutzwiller": {"OH": 4, "HD": 3, "A": 4, "B": 4, "C": 4},
    "mb": {"OH": 4, "HD": 3, "C": 2},
    "jastrow": {"OH": 4, "HD": 2, "B": 4, "C": 4},
    "jmb": {"OH": 4, "HD": 2, "C": 2},
}
PAIRS = [(source, name) for source in MAX_OCCUPATION for name in MAX_OCCUPATION[source]]
FORMS = [(*pair, "real") for pair in PAIRS]
FORMS += [(source, name, "complex") for source, name in PAIRS if "mb" in source]
parametrize_forms = pytest.mark.parametrize(("source", "name", "parameter_type"), FORMS)
SQUARE = MODELS["square"]


def build_classic_state(model, source, xi=0.8, seed=0, **options):
    state = create_random_state(model, Ansatz(source, **options), seed)
    return state.with_blocks(many_body=xi) if "mb" in source else state


def draw_configurations(model, occupations, count=40):
    """Draw random configurations with the model's N and with every n in `occupations`."""
    rng = np.random.default_rng(0)
    lowest, max_excess = occupations[0], len(occupations) - 1
    if model.is_grand_canonical:
        return lowest + rng.integers(max_excess + 1, size=(count, model.sites))
    total_excess = model.particles - lowest * model.sites
    return lowest + rng.multivariate_hypergeometric([max_excess] * model.sites, total_excess, count)


@parametrise_models
@parametrize_forms
def test_the_amplitudes_equal_those_of_the_classic_state(model, source, name, parameter_type):
    state = build_classic_state(model, source)
    rbm = to_rbm(state, name, parameter_type)
    n = draw_configurations(model, exact_occupations(state, name))
    assert (rbm.ansatz.name, rbm.ansatz.reference) == (name, "bec")
    assert rbm.is_positive == (parameter_type == "real")
    assert_proportional(rbm.log_amplitude(n, 1), state.log_amplitude(n, 1))


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    small_models(),
    st.sampled_from(FORMS),
    st.sampled_from([-2.0, 0.0, 1e-30, 0.3, 6.0]),
    st.booleans(),
)
def test_all_amplitudes_agree_for_any_small_model_and_xi(model, form, xi, symmetric):
    source, name, parameter_type = form
    state, n = (
        build_classic_state(model, source, xi, symmetric=symmetric),
        build_dense_model(model).states,
    )
    n = n[np.isin(n, exact_occupations(state, name)).all(axis=1)]
    rbm = to_rbm(state, name, parameter_type)
    assert_proportional(rbm.log_amplitude(n, 1), state.log_amplitude(n, 1))


@pytest.mark.parametrize("source", CLASSIC)
@pytest.mark.parametrize("name", RBMS)
def test_every_rbm_represents_every_classic_state_of_hard_core_bosons(source, name):
    state = build_classic_state(MODELS["half filling"], source)
    n = draw_configurations(state.model, range(2))
    assert_proportional(to_rbm(state, name).log_amplitude(n, 1), state.log_amplitude(n, 1))


@pytest.mark.parametrize("source", CLASSIC)
@pytest.mark.parametrize("name", RBMS)
def test_exact_occupations_are_as_documented_and_other_pairs_are_rejected(source, name):
    state = build_classic_state(SQUARE, source)
    if name in MAX_OCCUPATION[source]:
        assert exact_occupations(state, name) == range(MAX_OCCUPATION[source][name] + 1)
    else:
        with pytest.raises(InputError, match=f"use one of {', '.join(MAX_OCCUPATION[source])}"):
            to_rbm(state, name)


@pytest.mark.parametrize(
    ("source", "name", "parameter_type", "alpha"),
    [
        ("jastrow", "B", "real", 1),
        ("jastrow", "HD", "real", 2),
        ("mb", "HD", "complex", 2),
        ("mb", "C", "complex", 2),
        ("mb", "HD", "real", 8),
        ("jmb", "C", "real", 9),
    ],
)
def test_the_hidden_unit_count_is_as_documented(source, name, parameter_type, alpha):
    assert to_rbm(build_classic_state(SQUARE, source), name, parameter_type).ansatz.alpha == alpha


def test_the_parameters_are_those_of_the_appendices():
    S, xi = 40, 0.8
    origin, adjacent = (1.0 * (SQUARE.lattice.distances[0] == d) for d in (0, 1))
    state = State(SQUARE, Ansatz("mb"), {"gutzwiller": 0.7, "many_body": xi})
    actual = to_paper(to_rbm(state, "HD", "complex", large=S))
    np.testing.assert_allclose(actual.visible_bias[:, 0], [-0.35, -0.35, -1.4])
    np.testing.assert_allclose(actual.hidden_bias, np.log(np.exp(-xi) - 1 + 0j) - S)
    np.testing.assert_allclose(
        actual.weights / S, [[origin, -adjacent], [-adjacent, origin]], atol=1e-12
    )

    actual = to_paper(to_rbm(state, "C", "complex", large=S))
    expected = [[adjacent, -origin - adjacent], [4 * origin + 3 * adjacent, -origin - adjacent]]
    np.testing.assert_allclose(actual.weights / S, expected, atol=1e-12)
    tau = np.exp(actual.hidden_bias + np.array([0, 12 * S]))
    np.testing.assert_allclose(tau + tau**2 + tau**3 + tau**4, np.exp(-xi) - 1, atol=1e-10)
    assert not actual.quadratic_bias.any()


def test_the_error_decays_exponentially_with_the_large_constant():
    state, n = build_classic_state(SQUARE, "jastrow"), draw_configurations(SQUARE, range(5))
    errors = [
        np.ptp(to_rbm(state, "B", large=S).log_amplitude(n, 1) - state.log_amplitude(n, 1))
        for S in (10, 20)
    ]
    assert errors[1] / errors[0] == pytest.approx(np.exp(-10), rel=0.01)


@pytest.mark.parametrize("name", ["OH", "B"])
def test_the_default_constant_is_sufficient_for_a_strong_potential(name):
    state = create_random_state(SQUARE, Ansatz("jastrow"), scale=20)
    n = draw_configurations(SQUARE, range(5), 300)
    assert_proportional(to_rbm(state, name).log_amplitude(n, 1), state.log_amplitude(n, 1))


RING = BoseHubbard(Lattice.chain(4), U=4, n_max=2)


@parametrize_forms
def test_local_energies_and_the_distribution_are_correct_in_single_precision(
    source, name, parameter_type
):
    state, basis = build_classic_state(RING, source), build_dense_model(RING)
    rbm, psi = to_rbm(state, name, parameter_type), compute_amplitudes(state)
    batch = evaluate_samples(
        rbm.compile(), basis.states.astype(np.uint8), Distribution(), 1, rbm.parameter_count
    )
    np.testing.assert_allclose(
        batch.energy[batch.inverse_indices], basis.hamiltonian @ psi / psi, atol=5e-3
    )
    assert np.isfinite(batch.jacobian).all()
    samples = rbm.sample(800, seed=0, threads=1, sweeps=20, chains=4)
    assert compute_p_value(count_configurations(RING, samples), psi**2) > 1e-5


@parametrize_forms
@pytest.mark.parametrize("large", [None, 10, 30])
def test_ratios_are_correct_on_walks_outside_the_exact_occupations(
    source, name, parameter_type, large
):
    rbm = to_rbm(build_classic_state(SQUARE, source), name, parameter_type, large)
    check_walk(rbm, np.ones(12), 140, 0.02)


@pytest.mark.parametrize(
    ("name", "parameter_type"), [("HD", "real"), ("C", "real"), ("C", "complex")]
)
def test_local_energies_of_a_mott_state_agree_on_10x10(name, parameter_type):
    model = BoseHubbard(Lattice.square(10, 10), U=32, n_max=2)
    state = build_classic_state(model, "jmb", xi=1.5)
    potential = 0.1 * state.blocks["jastrow"]
    potential[0] = 3
    state = state.with_blocks(jastrow=potential)
    samples = state.sample(8, seed=0, threads=1, chains=2).astype(np.uint8)
    actual, expected = (
        evaluate_samples(state_item.compile(), samples, Distribution(), 1).energy
        for state_item in (to_rbm(state, name, parameter_type), state)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-4 * model.sites)


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("HD", ("HD",), "already has hidden units"),
        ("jmb", ("conv",), "`ansatz='conv'` has no construction"),
        ("jmb", ("jmb",), "no construction"),
        ("jmb", ("D",), "ansatz"),
        ("jmb", ("HD", "imaginary"), "real or complex"),
        *(("jmb", ("HD", "real", S), "above 0") for S in (0, -1, np.inf, np.nan, "40")),
    ],
)
def test_invalid_arguments_are_rejected(source, arguments, message):
    with pytest.raises(InputError, match=message):
        to_rbm(build_classic_state(SQUARE, source), *arguments)
