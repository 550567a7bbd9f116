import shutil

import numpy as np
import pytest

import bhnqs
from command_line import RING_ENERGY, read_fingerprint

MODEL = bhnqs.BoseHubbard(bhnqs.Lattice.chain(4), U=4)
FAST_SETTINGS = {
    "ansatz": "jastrow",
    "steps": 20,
    "samples": 256,
    "target_error": 0.01,
    "threads": 1,
}


def run_optimisation(model=MODEL, **settings):
    return bhnqs.run(model, **(FAST_SETTINGS | settings))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return run_optimisation(
        out=tmp_path_factory.mktemp("run"), compare_exact=True, steps=60, seed=3
    )


def test_the_energy_agrees_with_full_summation(stored):
    comparison = stored.comparison
    assert comparison["exact_energy"] == pytest.approx(RING_ENERGY)
    assert 0 < comparison["energy_error"] < 0.1 and comparison["overlap"] > 0.98
    assert abs(stored.energy.mean - comparison["summed_energy"]) < 5 * stored.energy.error
    condensate_energy = 4 * (4 / 2 - 2)  # sites × n (U n / 2 - z t)
    assert stored.v_score == pytest.approx(
        16 * stored.variance_per_site / (stored.energy.mean - condensate_energy) ** 2
    )


def test_load_restores_everything(stored):
    loaded = bhnqs.load(stored.directory)
    assert loaded.to_dict() == stored.to_dict()
    np.testing.assert_equal(loaded.history, stored.history)
    occupations = [[1, 1, 1, 1], [2, 0, 1, 1]]
    np.testing.assert_equal(
        *(result.state.log_amplitude(occupations) for result in (loaded, stored))
    )


def test_the_python_function_prints_and_writes_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    result = run_optimisation(ansatz=bhnqs.Ansatz("hd", alpha=1), steps=2)
    assert (result.settings["ansatz"], result.settings["alpha"], result.steps) == ("HD", 1, 2)
    assert result.reference_energy_per_site.mean == pytest.approx(RING_ENERGY / 4, rel=0.1)
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


def test_a_result_can_be_repeated(stored):
    assert bhnqs.run(config=stored.directory / "result.json", threads=1).energy == stored.energy
    resolved = bhnqs.run(**stored.settings)
    assert resolved.energy.mean == pytest.approx(stored.energy.mean, rel=0.05)


@pytest.mark.parametrize("ansatz", ["jastrow", "HD"])
def test_an_extended_run_equals_a_single_longer_run(tmp_path, ansatz):
    seed = run_optimisation(ansatz=ansatz, out=tmp_path / "extended").seed
    run_optimisation(ansatz=ansatz, out=tmp_path / "extended", steps=40)
    run_optimisation(ansatz=ansatz, out=tmp_path / "single", steps=40, seed=seed)
    assert read_fingerprint(tmp_path / "extended") == read_fingerprint(tmp_path / "single")


def test_a_smaller_target_error_extends_the_measurement(tmp_path):
    run_optimisation(out=tmp_path, seed=1)
    assert run_optimisation(out=tmp_path, target_error=3e-4).energy_per_site.error <= 3e-4


@pytest.mark.parametrize(
    ("change", "message"),
    [({"U": 5}, "`U` is 4.0, not 5.0"), ({"seed": 4}, "`seed`"), ({"steps": 10}, "60 steps")],
)
def test_different_settings_are_rejected_and_change_no_file(stored, change, message):
    before = read_files(stored.directory)
    with pytest.raises(bhnqs.InputError, match=message):
        run_optimisation(out=stored.directory, **({"steps": 60} | change))
    assert read_files(stored.directory) == before


def test_init_starts_from_the_stored_state(stored, tmp_path):
    source = shutil.copytree(stored.directory, tmp_path / "source")
    result = run_optimisation(init=source, steps=0, compare_exact=True, out=tmp_path / "next")
    assert result.comparison == pytest.approx(stored.comparison, rel=1e-5)
    shutil.rmtree(source)
    assert run_optimisation(init=source, steps=1, out=tmp_path / "next").settings["init"] == str(
        source
    )


def test_measure_does_not_modify_the_run(stored, tmp_path):
    before = read_files(stored.directory)
    measured = bhnqs.measure(stored.directory, seed=9, target_error=1e-3, out=tmp_path, renyi="0-1")
    assert measured.energy_per_site.error <= 1e-3 and "renyi_entropy" in measured.observables
    assert (
        abs(measured.energy.mean - stored.comparison["summed_energy"]) < 5 * measured.energy.error
    )
    with pytest.raises(bhnqs.InputError, match="another calculation"):
        bhnqs.measure(stored, out=stored.directory)
    with pytest.raises(bhnqs.InputError, match="another state"):
        bhnqs.measure(run_optimisation(), seed=9, out=tmp_path, renyi="0-1")
    assert read_files(stored.directory) == before
