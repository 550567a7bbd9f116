"""Default settings on models that are prone to a wrong result with a small error bar.

The expected energies are from exact diagonalisation.
"""

import pkgutil

import numpy as np
import pytest
from robustness.ablation import MECHANISMS, disable_mechanism
from robustness.checks import check_small_model
from robustness.models import KINDS, draw_model

import bhnqs
from bhnqs.projection.guide_selection import prepare_guide
from bhnqs.runtime import Job
from bhnqs.variational.initialisation import initialise_hidden_units, preserve_dominant_mode
from bhnqs.variational.transfer import transfer_classic_factors

WEAK_DISORDER_8 = [0.15, 0.02, -0.10, 0.17, -0.12, -0.03, -0.22, -0.06]
WEAK_DISORDER_16 = (
    np.array([-41, -26, 30, 8, -41, -7, -2, -34, 23, -39, -11, 2, -7, 9, 24, 46]) / 100
)
DISORDER_10 = [0.47, 18.02, -14.23, 17.95, -7.53, -3.07, 13.11, -3.63, 1.98, -18.90]
GLASS_10 = [-43.2, 29.7, 39.2, -41.5, -99.7, 94.7, -40.3, -37.2, 78.3, 17.0]
DOUBLE_WELL = [-10, 0, 5, 5, 5, 5, 0, -9.9]
CLUSTER = {"shape": 8, "U": -3, "particles": 6, "potential": WEAK_DISORDER_8}
SLOW_DOUBLE_WELL = {
    "lattice": "kagome",
    "shape": "2x2",
    "boundary": "open",
    "U": 0.62,
    "particles": 6,
    "potential": np.array(
        [-216, 11873, 3915, 11873, 21300, 18667, 21300, 12089, 18775, 12089, 216, 4239]
    )
    / 1000,
}
MODELS = {
    "cluster in disorder": CLUSTER,
    "cluster in a trap": {"shape": 9, "boundary": "open", "U": -3, "particles": 6, "trap": 0.02},
    "cluster with two close sites": {
        "shape": "4x2",
        "boundary": "open",
        "U": -3.66,
        "particles": 7,
        "potential": [-0.125, -0.376, -0.097, -0.251, -0.366, 0.099, -0.127, 0.026],
    },
    "cluster outside the widest well": {
        "shape": 11,
        "boundary": "open",
        "U": -4.03,
        "particles": 7,
        "potential": np.array([62, -187, 94, 151, -105, 138, 179, -39, -98, 6, -144]) / 1000,
    },
    "cluster on a site that the uniform start loses": {
        "lattice": "triangular",
        "shape": "4x3",
        "U": -5.61,
        "particles": 7,
        "potential": np.array([-54, 87, -59, 70, 47, 134, -52, 29, 110, -120, 94, 88]) / 1000,
    },
    "second neighbours": {"shape": "3x3", "U": 12, "V": 1, "t2": 0.4, "particles": 7},
    "Mott ring": {"shape": 6, "U": 40},
    "double well": {
        "shape": 8,
        "boundary": "open",
        "U": 1,
        "particles": 5,
        "potential": DOUBLE_WELL,
    },
    "glass": {"shape": 10, "U": 50, "potential": GLASS_10},
    "checkerboard": {
        "shape": "4x4",
        "n_max": 1,
        "particles": 8,
        "U": 0,
        "V": 8,
        "potential": WEAK_DISORDER_16,
    },
}
RUN_SETTINGS = {"seed": 1, "threads": 1}


def assert_no_failure(outcome):
    """Allow 5 standard errors instead of the benchmark's 4, to make false failures rare."""
    assert [failure for failure in outcome.failures if "deviates" not in failure] == []
    assert max(map(abs, outcome.deviations.values())) < 5


@pytest.mark.parametrize("name", MODELS)
def test_run_finds_the_ground_state_and_reports_the_energy_of_its_state(name):
    assert_no_failure(check_small_model(MODELS[name], seed=1, timeout=300, project=False))


def test_random_filters_do_not_favour_the_higher_checkerboard():
    state = bhnqs.run(
        **MODELS["checkerboard"], ansatz="jmb", observables=False, **RUN_SETTINGS
    ).state
    better = state.model.mean_field.density.round()
    for seed in range(30):
        network = bhnqs.State(state.model, bhnqs.Ansatz("conv"))
        network = transfer_classic_factors(network, state)
        network = initialise_hidden_units(network, state, np.random.default_rng(seed))
        logs = preserve_dominant_mode(network, state).log_amplitude([better, 1 - better], 1)
        assert logs[1] < logs[0] + 2


def test_newton_steps_balance_a_slowly_relaxing_double_well():
    result = bhnqs.run(**SLOW_DOUBLE_WELL, compare_exact=True, **RUN_SETTINGS)
    assert result.comparison["overlap"] > 0.99


def test_a_cluster_spreads_over_almost_degenerate_sites():
    model = {"lattice": "honeycomb", "shape": "3x3", "boundary": "open", "U": -7.23, "particles": 4}
    result = bhnqs.run(**model, observables=False, compare_exact=True, **RUN_SETTINGS)
    assert result.comparison["overlap"] > 0.95
    energy = bhnqs.project(result, observables=False, **RUN_SETTINGS).energy
    assert abs(energy.mean - bhnqs.exact(**model).energy.mean) < 4 * energy.error < 0.01


def test_a_density_wave_tunnels_between_its_inequivalent_positions():
    """The mean field has only the better checkerboard, but the other has 13% of the weight."""
    potential = [0.088, 0.013, -0.049, 0.031, 0.069, 0.033, -0.098, 0.078]
    model = {"lattice": "cubic", "shape": "2x2x2", "boundary": "open", "potential": potential}
    model |= {"U": 0, "V": 9.22, "n_max": 1, "particles": 4}
    result = bhnqs.run(**model, observables=False, compare_exact=True, **RUN_SETTINGS)
    assert result.comparison["overlap"] > 0.98


def test_a_slowly_relaxing_double_well_is_not_reported_as_converged():
    """Per epoch, moving density between the wells lowers the energy by less than its error."""
    result = bhnqs.run(**SLOW_DOUBLE_WELL, ansatz="jmb", compare_exact=True, **RUN_SETTINGS)
    is_near_minimum = result.comparison["overlap"] > 0.99
    assert result.converged == is_near_minimum


def test_project_finishes_in_strong_disorder():
    model = {"shape": 10, "U": 2, "particles": 8, "potential": DISORDER_10}
    assert_no_failure(check_small_model(model, seed=1, timeout=300))


@pytest.mark.parametrize("index", range(0, len(KINDS), 2))
def test_a_subset_of_the_benchmark_passes(index):
    assert_no_failure(check_small_model(draw_model(0, index)[1], index, timeout=300, project=False))


@pytest.mark.parametrize("name", MECHANISMS)
def test_each_ablation_target_exists_and_differs_from_its_replacement(name):
    target, replacement = MECHANISMS[name]
    assert pkgutil.resolve_name(target) != replacement


@pytest.mark.parametrize("name", MECHANISMS)
def test_a_run_completes_without_each_mechanism(name):
    with disable_mechanism(name):
        result = bhnqs.run(shape=3, U=4, ansatz="jmb", steps=8, target_error=0.01, **RUN_SETTINGS)
    assert result.energy.mean == pytest.approx(bhnqs.exact(shape=3, U=4).energy.mean, rel=0.05)


def test_project_detects_and_repairs_a_metastable_cluster():
    shifted = CLUSTER | {"potential": np.roll(WEAK_DISORDER_8, -2)}
    trained = bhnqs.run(**shifted, ansatz="jmb", observables=False, **RUN_SETTINGS).state
    metastable = bhnqs.State(
        trained.model.replace(potential=WEAK_DISORDER_8),
        trained.ansatz,
        trained.blocks,
        trained.layout.structure,
    )
    with pytest.raises(bhnqs.CalculationError, match=r"metastable.*`repair=False`"):
        bhnqs.project(metastable, repair=False, **RUN_SETTINGS)
    projection = bhnqs.project(metastable, target_error=1e-4, **RUN_SETTINGS)
    assert abs(projection.energy.mean + 47.1134895) < 5 * projection.energy.error
    assert projection.observables["density"].mean[6] == pytest.approx(5.947, abs=0.01)
    assert "metastable" in projection.notes[0]


def test_a_trap_with_two_plateaus_needs_no_rollback():
    trap = {"shape": "14x14", "boundary": "open", "U": 67.4, "trap": 2.2, "particles": 140}
    result = bhnqs.run(
        **trap, ansatz="jmb", steps=40, samples=1024, target_error=2e-3, **RUN_SETTINGS
    )
    assert result.notes == []
    assert 33.06 < result.energy_per_site.mean < 33.11
    density = result.observables["density"].mean.reshape(14, 14)
    np.testing.assert_allclose(density[[0, 3, 6], [0, 3, 6]], [0, 1, 2], atol=0.15)


def test_a_glass_is_accepted_as_a_guide():
    potential = np.random.default_rng(2).uniform(-20, 20, (8, 8))
    settings = RUN_SETTINGS | {"steps": 40, "samples": 1024, "observables": False}
    model = {"shape": "8x8", "U": 22, "potential": potential}
    state = bhnqs.run(**model, ansatz="jmb", target_error=1, **settings).state
    guide = prepare_guide(state, 1e-3 * 64, True, Job(1), seed=1)
    assert guide.state is state
    assert guide.undersampling_bias < 1e-3 * 64


def test_a_very_long_projection_time_gives_the_exact_energy():
    guide = bhnqs.run(shape=4, U=12, ansatz="gutzwiller", **RUN_SETTINGS)
    projection = bhnqs.project(
        guide, projection_time=3000, walkers=300, target_error=1e-3, **RUN_SETTINGS
    )
    assert abs(projection.energy_per_site.mean + 0.3510945) < 5 * projection.energy_per_site.error
    assert (projection.history["energy_per_site"] < guide.energy_per_site.mean - 0.03).all()
