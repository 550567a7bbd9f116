import numpy as np
import pytest
from hypothesis import given, settings

from bhnqs import Ansatz, BoseHubbard, Lattice, State
from bhnqs.diagonalisation import ground_state
from bhnqs.projection.without_hopping import can_hop
from bhnqs.runtime import Job
from brute_force import Dense, small_models
from guides import assert_within_error, build_initial_state, optimise_jmb_state, sample_paths

RING = BoseHubbard(Lattice.chain(4), U=4, n_max=2)
MODELS = {
    "second neighbours": BoseHubbard(Lattice.chain(6), U=8, V=1, t2=0.4, n_max=3),
    "mott": BoseHubbard(Lattice.square(3, 3), U=24, n_max=3),
    "hard core": BoseHubbard(
        Lattice.from_shape((3, 3), name="triangular"), U=0, V=2, particles=4, n_max=1
    ),
    "trap": BoseHubbard(Lattice.chain(5, "open"), U=5, V=0.5, trap=0.3, particles=4, mu=1, n_max=2),
    "cluster": BoseHubbard(Lattice.chain(5), U=-3, particles=4),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_observable_agrees_with_diagonalisation_for_an_untrained_guide(name):
    model, region = MODELS[name], (0, 1)
    result, exact = sample_paths(build_initial_state(model), region=region), ground_state(model, 1)
    assert_within_error(result.energy, exact.energy)
    for key, expected in exact.observables().items():
        assert_within_error(result.observables[key], expected.mean, name=key)
    assert_within_error(result.observables["renyi_entropy"], exact.renyi_entropy(region))
    assert result.observables["condensate_fraction"].error < 0.02
    assert result.observables["renyi_entropy"].error < 0.1


def test_tail_of_a_mott_chain_is_free_of_the_guides_error():
    model = BoseHubbard(Lattice.chain(8), U=10, n_max=2)
    state, dense = build_initial_state(model, "gutzwiller"), Dense(model)
    psi, ground = np.exp(state.log_amplitude(dense.states)), dense.compute_ground_state()[1]
    hop = dense.build_hop_matrix(0, 4)
    expected = ground @ hop @ ground
    assert psi @ hop @ psi / (psi @ psi) > 3 * expected
    actual = sample_paths(state, cost=1).observables["one_body_density_matrix"][0, 4]
    assert_within_error(actual, expected)
    assert actual.error < 0.06 * expected


@settings(max_examples=8, deadline=None, derandomize=True)
@given(small_models().filter(can_hop))
def test_random_small_models_match_dense_diagonalisation(model):
    result, dense = sample_paths(build_initial_state(model), cost=0), Dense(model)
    assert_within_error(result.energy, dense.compute_ground_state()[0])
    expected = ground_state(model, 1).observables()["one_body_density_matrix"].mean
    assert_within_error(result.observables["one_body_density_matrix"], expected)


def test_errors_have_the_size_of_the_deviations():
    model = RING.replace(potential=[0, 1, -1, 0.5])
    expected, deviations = ground_state(model, 1).observables(), []
    for seed in range(8):
        actual = sample_paths(build_initial_state(model), cost=0, seed=seed).observables
        for name in ("density", "number_variance", "one_body_density_matrix", "structure_factor"):
            difference = actual[name] - expected[name]
            has_error = difference.error > 1e-9
            deviations += list(difference.mean[has_error] / difference.error[has_error])
    assert 0.6 < np.sqrt(np.mean(np.square(deviations))) < 1.5


def test_projection_time_grows_with_the_slowest_mode():
    length = 16
    state = State(
        BoseHubbard(Lattice.chain(length, "open"), U=0, particles=1), Ansatz("gutzwiller")
    )
    job = Job(1)
    short = sample_paths(state, job=job, projection_time=1)
    assert "longer `projection_time`" in job.notes[0]
    result = sample_paths(state, budget=30)
    density = 2 / (length + 1) * np.sin(np.pi / (length + 1) * np.arange(1, length + 1)) ** 2
    assert_within_error(result.observables["density"], density)
    assert short.observables["density"].mean[0] > 2 * density[0]


def test_worms_close_if_the_chemical_potential_is_first_overestimated():
    """In a doped Mott state, adding a boson costs U on one site and nothing on another."""
    potential = [5.524, 2.578, 7.619, -6.518, 9.118, -4.054, 0.038, 11.636]
    lattice = Lattice.from_shape((2, 2), "honeycomb", "open")
    model = BoseHubbard(lattice, U=54.8, particles=7, potential=potential)
    expected = ground_state(model, 1).observables()["density"].mean
    assert_within_error(sample_paths(optimise_jmb_state(model)).observables["density"], expected)
