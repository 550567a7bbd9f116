import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs import Ansatz, BoseHubbard, InputError, Lattice, State
from bhnqs.runtime.tree import read_tree, write_tree
from brute_force import small_models
from wavefunction import formulas
from wavefunction.cases import (
    MODELS,
    ansatzes,
    create_random_state,
    draw_configurations,
    parametrise_ansatzes,
    parametrise_models,
)
from wavefunction.formulas import assert_proportional, assert_same_logs


@parametrise_models
@parametrise_ansatzes
def test_amplitudes_follow_the_formulas_and_keep_the_symmetry(model, ansatz):
    state, n = create_random_state(model, ansatz), draw_configurations(model, 6)
    logs = state.log_amplitude(n, 1)
    assert np.iscomplexobj(logs) == (ansatz.parameter_type != "real")
    assert_same_logs(logs, formulas.compute_log_amplitude(state, n), 1e-10)
    if ansatz.symmetric:
        is_rbm = state.layout.hidden and ansatz.name != "conv"
        group = model.symmetry.translations if is_rbm else model.symmetry.list_permutations(200)
        assert_same_logs(state.log_amplitude(n[:, group], 1), logs[:, None], 1e-10)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(small_models(), ansatzes, st.integers(0, 99), st.sampled_from([0.2, 5, 1000]))
def test_amplitudes_of_any_small_model_and_any_size_of_parameters(model, ansatz, seed, scale):
    state, n = create_random_state(model, ansatz, seed, scale), draw_configurations(model, 5, seed)
    expected = formulas.compute_log_amplitude(state, n)
    assert_same_logs(state.log_amplitude(n, 1), expected, 1e-10 * (1 + abs(expected).max()))


def test_the_jastrow_factor_is_equation_17_at_fixed_n():
    model = MODELS["square"]
    state = create_random_state(model, Ansatz("jastrow"))
    n = np.random.default_rng(0).permuted([[4, 3, 2, 1, 1, 1] + [0] * 6, [1] * 12] * 5, axis=1)
    exponent = -0.5 * np.einsum("si,ij,sj->s", n, state.jastrow_potential(), n)
    assert_proportional(state.log_amplitude(n, 1), exponent + formulas.compute_log_condensate(n))


@parametrise_ansatzes
def test_a_state_without_sharing_or_in_disorder_has_no_symmetry(ansatz):
    disordered = BoseHubbard(Lattice.chain(5), U=4, potential=[0, 1, 3, 2, 7], n_max=3)
    model = disordered if ansatz.symmetric else disordered.replace(potential=None)
    translates = np.array([0, 1, 2, 2, 0])[model.lattice.build_translations()]
    assert len(set(create_random_state(model, ansatz).log_amplitude(translates, 1).round(8))) == 5


def test_imaginary_weights_give_real_amplitudes():
    model = MODELS["square"]
    state = create_random_state(model, Ansatz("naive", parameter_type="imaginary"), scale=2)
    phases = np.exp(1j * state.log_amplitude(draw_configurations(model, 30), 1).imag)
    assert set(phases.round(8)) == {-1, 1}


@parametrise_ansatzes
@pytest.mark.parametrize("name", ["square", "trap", "graph", "free N"])
def test_a_state_is_unchanged_by_storage(name, ansatz, tmp_path):
    state, n = create_random_state(MODELS[name], ansatz), draw_configurations(MODELS[name], 3)
    write_tree(tmp_path / "state.npz", state.to_tree())
    loaded = State.from_tree(read_tree(tmp_path / "state.npz"))
    assert loaded.ansatz == state.ansatz
    np.testing.assert_array_equal(loaded.parameters, state.parameters, strict=True)
    np.testing.assert_array_equal(loaded.log_amplitude(n, 1), state.log_amplitude(n, 1))


@pytest.mark.parametrize("shape", [(), (0,), (2, 3)])
def test_leading_axes_are_kept(shape):
    state = create_random_state(MODELS["free N"], Ansatz("HD"))
    assert np.shape(state.log_amplitude(np.ones((*shape, 5)), 1)) == shape


@pytest.mark.parametrize(
    "n", [1, [1] * 4, *([1, 1, 1, 1, value] for value in (-1, 4, 256, 0.5, np.nan))], ids=str
)
def test_impossible_occupations_are_rejected(n):
    with pytest.raises(InputError, match="Occupations"):
        State(MODELS["free N"], Ansatz("jmb")).log_amplitude(n)
