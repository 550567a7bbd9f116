import numpy as np
import pytest
from hypothesis import given, settings

import bhnqs
from bhnqs import Ansatz, BoseHubbard, CalculationError, InputError, Lattice, State
from bhnqs.diagonalisation import ground_state
from brute_force import Dense, small_models
from guides import build_initial_state, compute_exact_energy, optimise_jmb_state, run_projection

RING = BoseHubbard(Lattice.chain(4), U=4, n_max=2)
PHASES = {
    "second neighbours": BoseHubbard(Lattice.chain(6), U=8, V=1, t2=0.4, n_max=3),
    "superfluid": BoseHubbard(Lattice.chain(6), U=3, n_max=3),
    "mott": BoseHubbard(Lattice.square(3, 3), U=24, n_max=3),
    "trap": BoseHubbard(
        Lattice.chain(5, boundary="open"), U=5, V=0.5, trap=0.3, particles=4, mu=1, n_max=2
    ),
}


def assert_within_error(actual, expected, tolerance=0.0, name=""):
    assert np.all(abs(actual.mean - expected) <= 4.5 * actual.error + tolerance + 1e-9), name


@pytest.mark.parametrize("phase", PHASES)
def test_energy_agrees_with_diagonalisation(phase):
    model = PHASES[phase]
    result = run_projection(optimise_jmb_state(model), target_error=4e-4)
    exact = ground_state(model, 1)
    assert_within_error(result.energy, exact.energy)
    assert result.energy.error <= 1.1 * 4e-4 * model.sites


def test_error_bars_cover_the_exact_energy_at_the_nominal_rate():
    state, expected = build_initial_state(RING), compute_exact_energy(RING)
    energies = [run_projection(state, seed, 3e-3).energy for seed in range(80)]
    scores = np.array([(energy.mean - expected) / energy.error for energy in energies])
    assert 0.5 <= np.mean(abs(scores) < 1) <= 0.85
    assert abs(scores.mean()) < 0.45


def test_population_control_bias_of_three_walkers_is_removed():
    state = build_initial_state(RING, "gutzwiller").with_blocks(gutzwiller=np.array(0.35))
    result = run_projection(state, target_error=1e-3, walkers=3, projection_time=0.4)
    assert_within_error(result.energy, compute_exact_energy(RING))
    short, _, long = result.diagnostics["energy_per_site_by_correction"]
    assert short > long


def test_too_few_walkers_raise_calculation_error():
    state = build_initial_state(BoseHubbard(Lattice.chain(12), U=8, n_max=2), "gutzwiller")
    with pytest.raises(CalculationError, match="`walkers=2` is too few"):
        run_projection(state.with_blocks(gutzwiller=np.array(0.0)), walkers=2, projection_time=4)


def test_projection_time_grows_with_the_slowest_mode():
    length = 16
    model = BoseHubbard(Lattice.chain(length, boundary="open"), U=0, particles=1)
    result = run_projection(State(model, Ansatz("gutzwiller")), target_error=1e-4)
    wave_number = np.pi / (length + 1)
    assert_within_error(result.energy, -2 * np.cos(wave_number))
    assert result.settings["projection_time"] > 3 / (
        2 * np.cos(wave_number) - 2 * np.cos(2 * wave_number)
    )


@settings(max_examples=12, deadline=None, derandomize=True)
@given(small_models())
def test_energy_of_random_small_models_matches_dense_diagonalisation(model):
    result = run_projection(build_initial_state(model), target_error=1e-2)
    assert_within_error(result.energy, Dense(model).compute_ground_state()[0])


@pytest.mark.parametrize(
    "model",
    [
        RING.replace(particles=0),
        RING.replace(particles=1),
        RING.replace(particles=8, V=1),
        RING.replace(t=0, mu=0.3, particles=4),
        RING.replace(t=0, U=-2, potential=[0, 1, -1, 2]),
        RING.replace(t=1e-4),
        BoseHubbard(Lattice.chain(4), U=0),
        BoseHubbard(Lattice.chain(2, boundary="open"), U=4),
    ],
    ids=repr,
)
def test_limiting_cases_match_diagonalisation(model):
    result = bhnqs.project(build_initial_state(model), target_error=1e-3, seed=1, threads=1)
    exact = ground_state(model, 1)
    assert_within_error(result.energy, exact.energy)
    expected_variance = exact.observables()["number_variance"].mean
    assert_within_error(result.observables["number_variance"], expected_variance, 1e-6)
    assert all(
        np.isfinite([estimate.mean, estimate.error]).all()
        for estimate in result.observables.values()
    )


def test_degenerate_state_without_hopping_has_only_an_energy():
    state = build_initial_state(RING.replace(t=0, particles=5))
    result = bhnqs.project(state, target_error=0.01, threads=1)
    assert (result.energy.mean, result.observables) == (4, {})
    assert "degenerate" in result.notes[0]


@pytest.mark.parametrize(
    ("model", "ansatz", "message"),
    [
        (RING, Ansatz("OH", parameter_type="complex"), "`parameter_type='real'`"),
        (RING.replace(mu=1), Ansatz("jmb"), "`particles`"),
        (RING.replace(t=0, V=1), Ansatz("jmb"), "exact diagonalisation"),
    ],
)
def test_invalid_guides_raise_input_error(model, ansatz, message):
    with pytest.raises(InputError, match=message):
        run_projection(State(model, ansatz))
