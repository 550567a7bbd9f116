import re
from pathlib import Path

import numpy as np
import pytest

import bhnqs
from bhnqs.runtime import Job
from command_line import RING_ENERGY, build_mpi_launcher, run_cli, run_cli_json

OPTIONS = {"seed": 5, "target_error": 1e-3, "threads": 1}
ARGUMENTS = "--seed 5 --target-error 1e-3 --threads 1"


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    bhnqs.run(shape="4", U=4, ansatz="jmb", steps=30, samples=512, out=out, **OPTIONS)
    return out


@pytest.fixture(scope="module")
def reference(run_directory):
    return bhnqs.project(bhnqs.load(run_directory), **OPTIONS)


def select_results(result):
    values = result.to_dict()
    keys = "energy", "observables", "variational_gap_per_site", "diagnostics"
    return {key: values[key] for key in keys}


def test_command_writes_a_subdirectory_and_continues_to_a_lower_error(run_directory, reference):
    table = run_cli(f"project {run_directory} {ARGUMENTS}").stdout
    assert re.search(r"variational +ground state\nenergy per site", table)
    assert "superfluid fraction" in table
    first = bhnqs.load(run_directory / "projection")
    assert select_results(first) == select_results(reference)
    refined = run_cli_json(f"project {run_directory} --target-error 2e-4 --threads 1")
    assert refined["energy_per_site"]["error"] < 2.2e-4
    assert refined["diagnostics"]["hops"] > first.diagnostics["hops"]
    assert abs(refined["energy"]["mean"] - RING_ENERGY) < 4.5 * refined["energy"]["error"]
    assert "holds another calculation" in run_cli(f"project {run_directory} --walkers 50").stderr


def test_results_do_not_depend_on_the_thread_count(run_directory, reference):
    result = bhnqs.project(bhnqs.load(run_directory), **OPTIONS | {"threads": 2})
    assert select_results(result) == select_results(reference)


def test_results_do_not_depend_on_the_rank_count(run_directory, reference, tmp_path):
    command = f"project {run_directory} {ARGUMENTS} --mpi --out {tmp_path}"
    result = run_cli_json(command, launcher=build_mpi_launcher(2))
    assert result["ranks"] == 2
    assert result["energy"] == pytest.approx(reference.to_dict()["energy"], rel=1e-6)
    expected = reference.to_dict()["observables"]["kinetic_energy"]
    assert result["observables"]["kinetic_energy"] == pytest.approx(expected, rel=1e-6)


def test_repeatedly_interrupted_run_equals_an_uninterrupted_run(
    run_directory, reference, tmp_path, monkeypatch
):
    save_checkpoint, calls = Job.save_checkpoint, []

    def fail_every_fourth_call(job, snapshot):
        calls.append(job.name)
        if len(calls) % 4 == 0:
            raise ZeroDivisionError
        save_checkpoint(job, snapshot)

    monkeypatch.setattr(Job, "save_checkpoint", fail_every_fourth_call)
    for _ in range(100):
        try:
            resumed = bhnqs.project(run_directory, out=tmp_path, checkpoint_interval=0, **OPTIONS)
            break
        except ZeroDivisionError:
            continue
    assert calls.count("project/walk") > 8
    assert calls.count("project/paths/observables") > 8
    assert select_results(resumed) == select_results(reference)
    np.testing.assert_equal(resumed.history, reference.history)


def test_documented_example_gives_the_exact_energy(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    page = (Path(__file__).parents[2] / "docs/projection.md").read_text()
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], namespace)
    assert namespace["exact"].energy.mean == pytest.approx(RING_ENERGY, abs=0.02)
