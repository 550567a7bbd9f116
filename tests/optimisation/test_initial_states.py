"""Initial states: pretraining on a smaller lattice, and untrained filters."""

import pytest

import bhnqs
from bhnqs import Ansatz, BoseHubbard, Lattice
from bhnqs.diagonalisation import full_sum
from bhnqs.optimisation import pretraining
from bhnqs.optimisation.pretraining import build_pretraining_model

FAST_SETTINGS = {"seed": 3, "threads": 1, "observables": False, "target_error": 1e-2}


@pytest.mark.parametrize(
    ("lattice", "particles", "expected_shape", "expected_particles"),
    [
        (Lattice.square(20, 20), 800, (10, 10), 200),
        (Lattice.square(100, 4), 200, (10, 4), 20),
        (Lattice.cubic(6, 6, 6), 216, (4, 4, 4), 64),
        (Lattice.square(20, 20), 199, (10, 10), 49),
        (Lattice.honeycomb(12, 12), 288, (7, 7), 98),
    ],
)
def test_the_pretraining_model_keeps_the_filling_and_the_cutoff(
    lattice, particles, expected_shape, expected_particles
):
    model = BoseHubbard(lattice, U=20, particles=particles)
    smaller = build_pretraining_model(model)
    assert smaller.lattice.shape == expected_shape
    assert (smaller.particles, smaller.n_max) == (expected_particles, model.n_max)


@pytest.mark.parametrize("changes", [{"trap": 0.1}, {"V": 3}, {"particles": 20}])
def test_a_size_dependent_model_has_no_pretraining_model(changes):
    assert build_pretraining_model(BoseHubbard(Lattice.square(20, 20), U=20, **changes)) is None


def test_pretraining_reaches_the_same_energy_in_fewer_steps(monkeypatch):
    model = BoseHubbard(Lattice.chain(8), U=8)
    direct = bhnqs.run(model, Ansatz(window=3), effort=0.2, **FAST_SETTINGS)
    monkeypatch.setattr(pretraining, "_PRETRAINING_SITE_COUNT", 3)
    monkeypatch.setattr(pretraining, "_MIN_PARTICLE_COUNT", 3)
    pretrained = bhnqs.run(model, Ansatz(window=3), effort=0.2, **FAST_SETTINGS)
    assert "smaller/ansatz" in pretrained.history["stage"]
    assert pretrained.steps < direct.steps
    assert pretrained.reference_energy_per_site is not None
    expected = full_sum(model, direct.state.log_amplitude, 1).energy
    energy = full_sum(model, pretrained.state.log_amplitude, 1).energy
    assert energy == pytest.approx(expected, rel=2e-3)


def test_untrained_filters_keep_the_reference_energy():
    model = BoseHubbard(Lattice.square(3, 3), U=16, n_max=4)
    state = bhnqs.run(model, steps=0, **FAST_SETTINGS).state
    expected = full_sum(model, state.reference.log_amplitude, 1).energy
    assert full_sum(model, state.log_amplitude, 1).energy == pytest.approx(expected, rel=0.1)


def test_steps_also_limits_the_optimisation_of_an_attractive_model():
    settings = {"shape": 4, "boundary": "open", "U": -1, "target_error": 0.1, "threads": 1}
    history = bhnqs.run(**settings, ansatz="jmb", steps=2, seed=0).history
    assert history["stage"].tolist() == ["ansatz"] * 2
