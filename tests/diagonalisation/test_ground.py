import math
import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs.diagonalisation import ground_state, sector_energies
from bhnqs.diagonalisation.basis import Basis
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.observables import get_holon_doublon_occupations
from brute_force import Dense, assert_exact, small_models
from exact_cases import CASES, REFERENCE, build_model


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("square4x4")])
def test_ground_state_matches_quspin(name):
    case = CASES[name]
    state = ground_state(build_model(case), threads=1)
    actual = {name: value.mean for name, value in state.observables().items()}
    actual |= {f"{name}_site0": np.ravel(value)[0] for name, value in actual.items()}
    actual |= {"energy": state.energy, "sector_gap": state.sector_gap, "dimension": state.dimension}
    actual["ground_state_particles"] = state.model.particles
    compared_keys = [key for key in actual if case.get(key) is not None]
    assert len(compared_keys) >= 7
    for key in compared_keys:
        assert actual[key] == pytest.approx(case[key], abs=1e-9), key


def test_steps_in_mu_match_quspin():
    (case,) = REFERENCE["mu_steps"]
    model = BoseHubbard(Lattice.chain(5), U=case["U"], t=case["t"], mu=0.0, n_max=case["n_max"])
    steps = np.diff(sector_energies(model, range(21), threads=1))
    assert steps == pytest.approx(case["mu_from_N_to_N_plus_1"], abs=1e-9)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(small_models())
def test_ground_state_matches_dense_diagonalisation(model):
    dense, state = Dense(model), ground_state(model, threads=1)
    energy, vector = dense.compute_ground_state()
    assert state.energy == pytest.approx(energy, abs=1e-10)
    assert state.dimension == len(vector)
    assert state.amplitude(dense.states) == pytest.approx(vector, abs=1e-9)
    expected = dense.compute_observables(vector, *get_holon_doublon_occupations(model))
    assert_exact(state.observables(), expected)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(small_models(), st.sampled_from([0.31, -3.3, 2.9, 11.3]))
def test_selected_sector_has_the_lowest_energy(model, mu):
    model = model.replace(particles=None, mu=mu)
    particle_counts = range(model.sites * model.n_max + 1)
    energies = np.array([Dense(model.sector(n)).compute_ground_state()[0] for n in particle_counts])
    state = ground_state(model, threads=1)
    assert state.energy == pytest.approx(energies.min(), abs=1e-10)
    assert state.model.particles == np.flatnonzero(energies < energies.min() + 1e-10)[0]
    assert state.sector_gap == pytest.approx(np.diff(np.sort(energies))[0], abs=1e-10)


def test_dilute_gas_needs_no_large_sector():
    state = ground_state(BoseHubbard(Lattice.square(8, 8), U=20, mu=-3.98), threads=1)
    assert (state.model.particles, state.energy) == (1, pytest.approx(-0.02))
    assert state.sector_gap == pytest.approx(0.02)


def test_tie_between_sectors_selects_the_smallest_particle_count():
    state = ground_state(BoseHubbard(Lattice.chain(4), U=1, t=0, mu=1.0, n_max=3), threads=1)
    assert (state.model.particles, state.energy, state.sector_gap) == (4, -4, 0)


@pytest.mark.parametrize(
    ("lattice", "arguments", "energy"),
    [
        (Lattice.chain(4), {"n_max": 2}, -3.69517036),
        (Lattice.chain(4), {"n_max": 4}, -3.97651301),
        (Lattice.chain(2, boundary="open"), {}, 2 - math.sqrt(8)),
        (Lattice.square(6, 6), {"particles": 0}, 0),
        (Lattice.square(12, 12), {"particles": 1}, -4),
        (Lattice.square(6, 6), {"particles": 72, "n_max": 2}, 4 * 36),
        (Lattice.square(12, 12), {"particles": 143, "n_max": 1}, -4),
        (Lattice.chain(3), {"particles": 250, "n_max": 250, "U": 0}, -2 * 250),
        (Lattice.chain(60, boundary="open"), {"particles": 2, "U": 0}, -4 * math.cos(math.pi / 61)),
        # Hard-core bosons on a ring are free fermions.
        (Lattice.chain(90), {"particles": 3, "n_max": 1}, -2 - 4 * math.cos(2 * math.pi / 90)),
        (Lattice.chain(90), {"particles": 87, "n_max": 1}, -2 - 4 * math.cos(2 * math.pi / 90)),
    ],
)
def test_energies_match_known_values(lattice, arguments, energy):
    state = ground_state(BoseHubbard(lattice, **{"U": 4} | arguments), threads=1)
    observables = state.observables()
    assert state.energy == pytest.approx(energy, abs=1e-8)
    total = observables["kinetic_energy"].mean + observables["interaction_energy"].mean
    assert total == pytest.approx(energy, abs=1e-8)
    assert all(np.isfinite(value.mean).all() for value in observables.values())


def test_two_sites_with_400_bosons_match_the_tridiagonal_matrix():
    n = np.arange(400 - 250, 251)
    matrix = np.diag(0.25 * (n * (n - 1) + (400 - n) * (399 - n)))
    matrix -= np.diag(np.sqrt(n[1:] * (401 - n[1:])), -1)
    model = BoseHubbard(Lattice.chain(2, boundary="open"), U=0.5, particles=400, n_max=250)
    assert ground_state(model, 1).energy == pytest.approx(np.linalg.eigvalsh(matrix)[0], abs=1e-9)


def test_lowest_configurations_have_equal_amplitudes_without_hopping():
    state = ground_state(BoseHubbard(Lattice.chain(4), U=3, t=0, particles=6, n_max=3), threads=1)
    assert state.energy == 6
    amplitudes = state.amplitude([[2, 2, 1, 1], [1, 2, 1, 2], [3, 1, 1, 1]])
    assert amplitudes == pytest.approx([6**-0.5, 6**-0.5, 0])


def test_weak_hopping_matches_first_order_perturbation_theory():
    model = BoseHubbard(Lattice.chain(7, boundary="open"), U=1, t=1e-6, particles=8, n_max=3)
    density = ground_state(model, threads=1).observables()["density"].mean
    assert density == pytest.approx(1 + np.sin(np.pi * np.arange(1, 8) / 8) ** 2 / 4, abs=1e-4)


def test_results_do_not_depend_on_the_thread_count():
    model = BoseHubbard(Lattice.chain(10, boundary="open"), U=6, n_max=2)
    serial, parallel = ground_state(model, threads=1), ground_state(model, threads=2)
    assert serial.energy == parallel.energy
    for name, value in serial.observables().items():
        assert parallel.observables()[name].mean == pytest.approx(value.mean, abs=1e-12)


def test_signal_interrupts_the_core():
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    model = BoseHubbard(Lattice.square(5, 5), U=16, n_max=2)  # 8e10 configurations
    group = model.symmetry.list_permutations(200)
    previous_handler = signal.signal(signal.SIGALRM, raise_interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            Basis(model, 25, group, threads=1)
    finally:
        signal.signal(signal.SIGALRM, previous_handler)
