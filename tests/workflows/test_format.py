"""Directories of format 1, which every later version must be able to use."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import bhnqs
from bhnqs.runtime.tree import read_tree
from bhnqs.variational import state
from bhnqs.wavefunction import format_1
from command_line import RING_ENERGY

STORED = Path(__file__).parents[1] / "data/format_1"
AMPLITUDES = json.loads((STORED / "amplitudes.json").read_text())


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def assert_stored_amplitudes(loaded, name):
    stored = AMPLITUDES[name]
    expected = np.array(stored["real"]) + 1j * np.array(stored["imaginary"])
    states = [state_item for state_item in (loaded, loaded.reference) if state_item]
    actual = [
        loaded_state.log_amplitude(stored["occupations"], threads=1) for loaded_state in states
    ]
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize("name", AMPLITUDES)
def test_a_state_has_its_stored_amplitudes(name):
    assert_stored_amplitudes(bhnqs.load(STORED / name).state, name)


@pytest.mark.parametrize("name", AMPLITUDES)
def test_a_state_of_format_2_does_not_depend_on_the_rules_that_chose_it(name, monkeypatch):
    tree = bhnqs.load(STORED / name).state.to_tree()
    monkeypatch.delattr(state, "choose_structure")
    monkeypatch.delattr(format_1, "rebuild_structure")
    monkeypatch.delattr("bhnqs.model.mean_field.MeanField.density")
    monkeypatch.delattr(bhnqs.BoseHubbard, "symmetry")
    tree["model"]["n_max"] = tree["model"]["cutoff"]  # a default cutoff needs the mean field
    assert_stored_amplitudes(bhnqs.State.from_tree(tree), name)


@pytest.mark.parametrize(
    "path", sorted(STORED.rglob("result.json")), ids=lambda path: str(path.relative_to(STORED))
)
def test_a_result_loads_with_every_stored_value(path):
    result, written = bhnqs.load(path.parent), json.loads(path.read_text())
    assert written.pop("format") == 1
    assert {key: result.to_dict()[key] for key in written} == written
    arrays = read_tree(path.parent / "arrays.npz")
    np.testing.assert_equal(result.history, arrays["history"])
    observables = {name: vars(estimate) for name, estimate in result.observables.items()}
    np.testing.assert_equal(observables, arrays["observables"])


def test_a_scan_and_a_phase_diagram_load():
    assert bhnqs.load_scan(STORED / "scan").table()["status"] == ["done", "done"]
    diagram = bhnqs.load_phase_diagram(STORED / "phase_diagram")
    assert diagram.maps()["particles"].tolist() == [[3, 6]]


def test_a_state_can_be_measured():
    summed = bhnqs.load(STORED / "ring").comparison["summed_energy"]
    measured = bhnqs.measure(
        STORED / "ring", compare_exact=True, target_error=0.01, seed=1, threads=1
    )
    assert measured.comparison["summed_energy"] == pytest.approx(summed, rel=1e-9)
    assert measured.energy.mean == pytest.approx(summed, abs=5 * measured.energy.error)


def test_a_finished_run_can_be_extended(directory):
    ring = directory / "ring"
    before = bhnqs.load(ring).history["energy_per_site"].tolist()
    extended = bhnqs.run(config=ring / "result.json", steps=15, out=ring, threads=1)
    assert extended.history["energy_per_site"][:-5].tolist() == before
    assert extended.history["step"][-6:].tolist() == [10, 11, 12, 13, 14, 15]
    assert extended.comparison["summed_energy"] == pytest.approx(RING_ENERGY, rel=1e-4)


def test_an_interrupted_run_continues_from_its_parameters(directory):
    out = directory / "interrupted"
    settings = json.loads((out / "calculation.json").read_text())["settings"]
    stored = read_tree(out / "checkpoint.npz")["stages"]["ansatz"]["position"]["average"]
    result = bhnqs.run(**settings | {"steps": 30, "compare_exact": True}, out=out, threads=1)
    np.testing.assert_array_equal(result.state.parameters, stored)
    last_energies = result.history["energy_per_site"][-10:]
    assert result.comparison["summed_energy"] / 7 == pytest.approx(last_energies.mean(), abs=0.02)
    extended = bhnqs.run(**settings | {"steps": 40, "compare_exact": True}, out=out, threads=1)
    assert extended.history["step"][-12:].tolist() == list(range(29, 41))
    assert extended.comparison["energy_error"] < 0.1


@pytest.mark.parametrize("name", ["trap", "graph"], ids=["finished", "interrupted"])
def test_a_projection_resumes(directory, name):
    projection = bhnqs.project(directory / name, target_error=2e-3, threads=1)
    exact = bhnqs.exact(config=directory / name / "result.json", n_max=projection.n_max, threads=1)
    assert projection.seed == 1
    assert abs(projection.energy.mean - exact.energy.mean) < 5 * projection.energy.error
