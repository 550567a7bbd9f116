import numpy as np
import pytest

import bhnqs
from bhnqs.grand_canonical import solvers
from bhnqs.workflows.analysis import evaluation
from exact_cases import REFERENCE

MU_THRESHOLDS = REFERENCE["mu_steps"][0]["mu_from_N_to_N_plus_1"]
RING = {"shape": 5, "U": 1, "t": 0.1, "n_max": 4, "threads": 1}
FAST_SETTINGS = {"ansatz": "jmb", "steps": 30, "target_error": 1e-3, "seed": 1}


def test_a_run_equals_the_run_of_the_lowest_sector(tmp_path):
    # The gap is below the bias of J-MB.
    settings = RING | FAST_SETTINGS | {"mu": MU_THRESHOLDS[5] + 0.002}
    result = bhnqs.run(**settings, compare_exact=True, out=tmp_path)
    assert (result.particles, result.tied_with) == (6, [])
    assert result.sector_gap == pytest.approx(0.002, abs=5e-4)
    assert result.comparison["exact_particles"] == 6 and result.comparison["overlap"] > 0.98
    assert {5, 6, 7} <= {row["particles"] for row in result.sectors}
    fixed = bhnqs.run(**settings, particles=6)
    assert result.energy == fixed.energy
    assert result.history["stage"].tolist() == fixed.history["stage"].tolist()

    assert bhnqs.load(tmp_path).sectors == result.sectors
    extended = bhnqs.run(**settings | {"steps": 35}, out=tmp_path)
    assert (extended.steps, extended.sectors) == (35, result.sectors)
    assert bhnqs.measure(tmp_path, target_error=1e-3, threads=1).particles == 6
    projected = bhnqs.project(tmp_path, target_error=1e-3, seed=1, observables=False, threads=1)
    exact = result.comparison["exact_energy"]
    assert projected.energy.mean == pytest.approx(exact, abs=5 * projected.energy.error)


def test_projection_compares_nearly_degenerate_sectors_and_reports_a_tie(monkeypatch):
    bias = solvers._estimate_variational_bias  # on five sites it is too small to trigger projection
    monkeypatch.setattr(
        solvers, "_estimate_variational_bias", lambda *arguments: bias(*arguments) + 2e-3
    )
    result = bhnqs.run(**RING | FAST_SETTINGS, mu=MU_THRESHOLDS[5])
    assert {result.particles, *result.tied_with} == {5, 6}
    assert "projection" in result.decided_by
    assert any("ties with" in note for note in result.notes)


def test_a_large_sector_gap_needs_only_the_survey():
    result = bhnqs.run(**RING | FAST_SETTINGS, mu=0.4)
    assert result.particles == 5 and {row["method"] for row in result.sectors} == {"survey"}


@pytest.mark.parametrize(
    "model",
    [
        {"U": -1, "mu": -0.9, "n_max": 2},
        {"U": 1, "V": 0.8, "mu": 1.5, "n_max": 2},
        {"U": 1, "mu": -1},
        {"U": 1, "mu": 5, "n_max": 1},
        {"U": 1, "mu": 1.5, "t": 0},
    ],
    ids=["attraction", "density wave", "vacuum", "full", "no hopping"],
)
def test_the_sector_is_that_of_lanczos(model):
    model = {"shape": 4, "t": 0.1, "threads": 1} | model
    result = bhnqs.run(**model, **FAST_SETTINGS, effort=0.3)
    assert result.particles == bhnqs.exact(**model).particles


def test_the_site_sampler_selects_the_method_and_analysis_of_the_paper():
    result = bhnqs.run(
        **RING, mu=0.3865, sampler="site", hidden=8, steps=150, seed=1, compare_exact=True
    )
    assert result.parameters == 25 + 8 + 25 * 8
    assert result.state.parameters.dtype == np.complex128
    assert result.settings["samples"] == 1000 and result.particles is None
    comparison, analysis = result.comparison, result.analysis
    assert result.energy.mean == comparison["summed_energy"] > comparison["exact_energy"]
    assert comparison["overlap"] > 0.9
    assert comparison["cleaned_count_overlap"] == pytest.approx(comparison["overlap"], abs=0.01)
    assert analysis["sampled_energy"] == pytest.approx(result.energy.mean, abs=0.1)
    energies = 5 * result.history["energy_per_site"][-75:]
    assert analysis["last_steps_variance"] == pytest.approx(energies.var())
    assert result.rungs[0]["state"] == result.exact_rungs[0]["state"] == [1] * 5
    assert result.exact_rungs[0]["probability"] == pytest.approx(0.7994780854)
    assert bhnqs.measure(result, threads=1).energy == result.energy


def test_chains_that_do_not_mix_give_no_error_bar(monkeypatch):
    def raise_mixing_error(*_):
        raise bhnqs.CalculationError("The chains have not mixed.")

    monkeypatch.setattr(evaluation, "_MAX_SUMMED_DIMENSION", 0)
    monkeypatch.setattr(evaluation, "measure_state", raise_mixing_error)
    result = bhnqs.run(**RING, mu=0.4, sampler="site", steps=5, seed=1)
    assert result.to_dict()["energy"] == {"mean": result.analysis["sampled_energy"], "error": None}
    assert any("not mixed" in note for note in result.notes)
