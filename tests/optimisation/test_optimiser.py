"""Rollbacks, validation and the status of an optimisation, with injected faults."""

import csv

import numpy as np
import pytest

import bhnqs
from bhnqs.cli.summary import summarise_result
from bhnqs.optimisation.optimiser import Optimiser
from bhnqs.optimisation.step import Stepper
from bhnqs.optimisation.tempered import TemperedSampler
from command_line import RING_ENERGY, invoke_cli

FAST_SETTINGS = {"shape": 4, "U": 4, "ansatz": "jmb", "samples": 256, "seed": 1, "threads": 1}
FAST_SETTINGS |= {"target_error": 0.01, "observables": False}


def inject_non_finite_steps(monkeypatch, is_faulty):
    """Return a list to which the parameters are appended before each step."""
    compute_change, parameters_by_step = Stepper.compute_change, []

    def compute_faulty_change(stepper, parameters, *arguments, **keywords):
        parameters_by_step.append(parameters.copy())
        change = compute_change(stepper, parameters, *arguments, **keywords)
        return change * np.nan if is_faulty(len(parameters_by_step)) else change

    monkeypatch.setattr(Stepper, "compute_change", compute_faulty_change)
    return parameters_by_step


def inject_failed_validations(monkeypatch, is_faulty):
    validate_parameters = Optimiser._validate_parameters

    def validate_with_faults(optimiser, *arguments):
        return validate_parameters(optimiser, *arguments) and not is_faulty(optimiser.step_count)

    monkeypatch.setattr(Optimiser, "_validate_parameters", validate_with_faults)


def test_a_non_finite_step_restores_the_last_valid_parameters(monkeypatch):
    snapshot = bhnqs.run(**FAST_SETTINGS, steps=16, learning_rate=0.04).state.parameters
    parameters_by_step = inject_non_finite_steps(monkeypatch, lambda step: step == 20)
    result = bhnqs.run(**FAST_SETTINGS, steps=30, learning_rate=0.04)
    np.testing.assert_array_equal(parameters_by_step[20], snapshot)
    assert result.history["learning_rate"].tolist() == [0.04] * 20 + [0.03] * 10
    assert result.notes == ["The optimiser rolled back 1 time(s)."]


def test_the_thirteenth_rollback_fails_and_keeps_the_history(monkeypatch, tmp_path):
    inject_non_finite_steps(monkeypatch, lambda step: step > 3)
    with pytest.raises(bhnqs.CalculationError, match="diverged at step 16 of the stage 'ansatz'"):
        bhnqs.run(**FAST_SETTINGS, out=tmp_path)
    with (tmp_path / "history.csv").open() as file:
        assert [int(row["step"]) for row in csv.DictReader(file)] == list(range(1, 17))


def test_invalid_final_parameters_are_not_returned(monkeypatch):
    valid = bhnqs.run(**FAST_SETTINGS, steps=16).state
    inject_failed_validations(monkeypatch, lambda step: step > 16)
    result = bhnqs.run(**FAST_SETTINGS, steps=24)
    np.testing.assert_array_equal(result.state.parameters, valid.parameters)
    assert "that of step 16" in result.notes[0]


def test_without_a_step_limit_the_loop_continues_until_the_parameters_are_valid(monkeypatch):
    steps = bhnqs.run(**FAST_SETTINGS).steps
    inject_failed_validations(monkeypatch, lambda step: step == steps)
    result = bhnqs.run(**FAST_SETTINGS)
    assert steps < result.steps <= steps + 32
    assert result.notes == []


@pytest.mark.parametrize("failing_step", [None, 8])
def test_backflow_uses_tempered_samples_only_after_a_failed_validation(monkeypatch, failing_step):
    draw_step_samples, steps = TemperedSampler.draw_step_samples, []

    def record_step(sampler, compiled, count, step):
        if compiled.has_backflow:
            steps.append(step)
        return draw_step_samples(sampler, compiled, count, step)

    monkeypatch.setattr(TemperedSampler, "draw_step_samples", record_step)
    inject_failed_validations(monkeypatch, lambda step: step == failing_step)
    bhnqs.run(**FAST_SETTINGS | {"ansatz": "conv"}, steps=50)
    assert steps == (list(range(8, 40)) if failing_step else [])


def test_the_step_settings_apply_to_the_reference_stage():
    history = bhnqs.run(**FAST_SETTINGS | {"ansatz": "HD"}, steps=1, learning_rate=0.02).history
    is_reference = history["stage"] == "reference"
    assert history["learning_rate"][is_reference].max() == 0.02
    assert set(history["samples"][is_reference]) == {256}


def test_a_larger_effort_continues_a_run_that_exhausted_its_budget(tmp_path):
    settings = FAST_SETTINGS | {"shape": "3x3", "U": 20, "ansatz": "HD", "reference": "bec"}
    settings["compare_exact"] = True
    first = bhnqs.run(**settings, effort=0.05, out=tmp_path)
    assert first.converged is False
    assert "budget ended" in summarise_result(first)
    second = bhnqs.run(**settings, effort=0.3, out=tmp_path)
    energies = [result.history["energy_per_site"].tolist() for result in (first, second)]
    assert energies[1][: len(energies[0])] == energies[0]
    assert second.steps > first.steps
    assert second.comparison["summed_energy"] < first.comparison["summed_energy"]


def test_a_nearly_exact_state_has_converged():
    result = bhnqs.run(**FAST_SETTINGS | {"ansatz": "conv", "filters": 2, "compare_exact": True})
    assert "(converged)" in summarise_result(result)
    assert result.comparison["summed_energy"] == pytest.approx(RING_ENERGY, rel=1e-4)


def test_projecting_a_scan_with_a_failed_point_exits_with_1(tmp_path):
    options = ["--threads=1", "--target-error=0.01"]
    model = ["--shape=3", "--U=4", "--n-max=2", "--particles=2,9", "--ansatz=jmb", "--steps=5"]
    assert invoke_cli(["scan", *model, *options, f"--out={tmp_path}"]).exit_code == 1
    assert invoke_cli(["project", str(tmp_path), *options]).exit_code == 1
