"""Complete optimisations, compared with full summation and Lanczos."""

import numpy as np
import pytest

import bhnqs
from bhnqs import BoseHubbard, Lattice
from bhnqs.diagonalisation import full_sum, ground_state
from bhnqs.errors import CalculationError
from exact_cases import CASES, build_model

FAST_SETTINGS = {"seed": 3, "threads": 1, "observables": False, "target_error": 1e-2}
RING = BoseHubbard(Lattice.chain(4), U=4)


def compute_summed_energy(state):
    return full_sum(state.model, state.log_amplitude, threads=1).energy


@pytest.mark.parametrize(
    "name",
    ["square3x3_U32", "chain8_open_U2", "chain9_trap", "graph7", "chain8_U5_V3", "hardcore4x4_N8"],
)
def test_default_settings_reach_a_relative_error_of_one_thousandth(name):
    case = CASES[name]
    result = bhnqs.run(build_model(case), seed=1, threads=1)
    tolerance = 1e-3 * abs(result.observables["kinetic_energy"].mean)
    assert -4 * result.energy.error < result.energy.mean - case["energy"] < tolerance
    assert result.converged


def test_default_settings_solve_a_ring_of_four_sites():
    assert bhnqs.run(RING, seed=0, threads=1).energy.mean == pytest.approx(-3.97651301, rel=1e-4)


def test_two_sites_match_the_closed_form():
    result = bhnqs.run(BoseHubbard(Lattice.chain(2, boundary="open"), U=4), seed=0, threads=1)
    assert result.energy.mean == pytest.approx(2 - 8**0.5, abs=1e-4)


@pytest.mark.parametrize("name", ["naive", "OH", "HD", "A", "B", "C", "conv"])
@pytest.mark.parametrize("is_frozen", [False, True])
def test_hidden_units_improve_on_their_reference(name, is_frozen):
    model = BoseHubbard(Lattice.square(3, 3), U=16, n_max=4)
    state = bhnqs.run(model, name, steps=100, freeze_reference=is_frozen, **FAST_SETTINGS).state
    energy, reference_energy = map(compute_summed_energy, (state, state.reference))
    assert CASES["square3x3_U16"]["energy"] < energy < reference_energy
    is_unchanged = np.array_equal(state.blocks["jastrow"], state.reference.blocks["jastrow"])
    assert is_unchanged == is_frozen


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "iterative"},
        {"depth": 2, "filters": 4},
        {"ansatz": "OH", "reference": "flat"},
        {"ansatz": "C", "reference": "bec", "symmetric": False},
        {"ansatz": "OH", "parameter_type": "complex", "hidden_values": "pm1"},
        {"ansatz": "naive", "parameter_type": "imaginary"},
        {"ansatz": "jmb", "optimiser": "sgd"},
        {"sampler": "metropolis", "blur": 0, "chains": 3},
    ],
    ids=str,
)
def test_non_default_settings_reach_the_ground_state(settings):
    state = bhnqs.run(RING, steps=150, **settings, **FAST_SETTINGS).state
    assert compute_summed_energy(state) == pytest.approx(-3.97651301, rel=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        {"U": 4, "particles": 0},
        {"U": 4, "particles": 1},
        {"U": 4, "particles": 8, "n_max": 2},
        {"U": 4, "t": 0},
        {"U": 4, "t": 0, "particles": 5},
        {"U": 0},
        {"U": 0, "t": 0},
        {"U": 2000},
        {"U": -2},
        {"U": 4, "V": 5},
        {"U": 0.5, "particles": 120},
    ],
    ids=str,
)
def test_limiting_cases_match_exact_diagonalisation(settings):
    model = BoseHubbard(Lattice.chain(4), **settings)
    energy, expected = bhnqs.run(model, seed=0, threads=1).energy, ground_state(model, 1).energy
    assert -4 * energy.error - 1e-9 <= energy.mean - expected < 1e-3 * max(1, abs(expected))


@pytest.mark.parametrize(
    "settings",
    [
        {"learning_rate": 10},
        {"learning_rate": 10, "max_change": 1e6},
        {"alpha": 4, "samples": 16, "diagonal_shift": 0},
        {"alpha": 4, "samples": 16, "diagonal_shift": 0, "solver": "iterative"},
    ],
    ids=str,
)
def test_unstable_settings_reach_a_relative_error_of_15_percent(settings):
    model = BoseHubbard(Lattice.chain(6), U=4)
    expected, settings = ground_state(model, 1).energy, FAST_SETTINGS | settings
    # These runs are chaotic, and about one in 50 needs more steps to recover.
    energies = [bhnqs.run(model, "HD", steps=80, **settings | {"seed": k}).energy for k in range(3)]
    assert all(energy.mean > expected - 5 * energy.error for energy in energies)
    assert np.median([energy.mean for energy in energies]) < expected + 0.15 * abs(expected)


def test_initial_weights_of_1000_raise_a_divergence_error():
    initial = bhnqs.run(RING, "HD", steps=0, **FAST_SETTINGS).state
    initial = initial.with_blocks(weights=1000 * np.sign(initial.blocks["weights"]))
    with pytest.raises(CalculationError, match=r"diverged at step 10 .* omit .*`init`"):
        bhnqs.run(RING, "HD", init=initial, steps=10, **FAST_SETTINGS)


def test_ansatz_c_develops_no_cluster_of_multiplons():
    settings = {"n_max": 4, "steps": 20, "samples": 1024} | FAST_SETTINGS | {"seed": 0}
    result = bhnqs.run(shape="10x10", U=32, ansatz="C", **settings)
    assert -0.26 < result.energy_per_site.mean < -0.22
