"""Compares real MPI ranks, with uneven and empty partitions of the work, to one process."""

import json

import pytest

import bhnqs
from bhnqs.diagonalisation import full_sum
from command_line import FAST_OPTIONS, build_mpi_launcher, run_cli_json, run_python

RING = {"shape": 4, "U": 4, "seed": 5, "threads": 1}
RUN = RING | {"filters": 2, "reference": "bec", "steps": 10, "samples": 256, "target_error": 2e-3}
SECTORS = RING | {"ansatz": "jmb", "steps": 10, "mu": 0.5, "n_max": 3, "target_error": 0.01}
SAMPLING = {"seed": 2, "threads": 1, "target_error": 2e-3}

# name: the command, and its settings. With three ranks, two chains leave one rank without any.
CASES = {
    "dense": ("run", RUN | {"solver": "dense", "renyi": "0-1"}),
    "iterative": ("run", RUN | {"solver": "iterative"}),
    "dense, idle rank": ("run", RUN | {"solver": "dense", "chains": 2, "renyi": "0-1"}),
    "iterative, idle rank": ("run", RUN | {"solver": "iterative", "chains": 2}),
    "mu": ("run", SECTORS | {"effort": 0.1}),
    "site sampler": ("run", SECTORS | {"ansatz": "OH", "sampler": "site", "chains": 2}),
    "measure": ("measure", SAMPLING | {"state": "dense", "renyi": "0-1"}),
    "measure, idle rank": ("measure", SAMPLING | {"state": "iterative", "chains": 2}),
    "project": ("project", SAMPLING | {"state": "dense"}),
    "project, idle rank": ("project", SAMPLING | {"state": "dense", "populations": 2}),
}
RUN_CASES_SCRIPT = """
import json, bhnqs
for name, (command, settings) in json.load(open("cases.json")).items():
    source = [settings.pop("state")] if "state" in settings else []
    getattr(bhnqs, command)(*source, **settings, mpi=True, out=name)
"""


@pytest.fixture(scope="module")
def mpi_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ranks")
    (directory / "cases.json").write_text(json.dumps(CASES))
    completed = run_python(RUN_CASES_SCRIPT, launcher=build_mpi_launcher(3), cwd=directory)
    assert completed.returncode == 0, completed.stderr
    return directory


@pytest.mark.parametrize("name", CASES)
def test_three_ranks_agree_with_one_process(mpi_directory, name):
    command, settings = CASES[name]
    source = [bhnqs.load(mpi_directory / settings["state"]).state] if "state" in settings else []
    keywords = {key: value for key, value in settings.items() if key != "state"}
    serial, parallel = (
        getattr(bhnqs, command)(*source, **keywords),
        bhnqs.load(mpi_directory / name),
    )
    assert (parallel.ranks, parallel.particles) == (3, serial.particles)
    assert parallel.observables.keys() == serial.observables.keys()
    actual, expected = (
        {"energy": result.energy, **result.observables} for result in (parallel, serial)
    )
    for key in actual.keys() & {"energy", "kinetic_energy", "condensate_fraction", "renyi_entropy"}:
        # Sums over ranks round differently, so two short optimisations differ slightly.
        drift = 0.01 * abs(expected[key].mean) * (command == "run")
        tolerance = 5 * expected[key].error + drift
        assert actual[key].mean == pytest.approx(expected[key].mean, abs=tolerance), key
    if command != "project":
        state, energy = source[0] if source else parallel.state, parallel.energy
        summed = full_sum(state.model, state.log_amplitude, threads=1).energy
        assert energy.mean == pytest.approx(summed, abs=5 * energy.error + 1e-6)


def test_a_scan_can_have_fewer_points_than_ranks(tmp_path):
    arguments = f"scan {FAST_OPTIONS} --t 1,2 --steps 3 --seed 1 --out"
    parallel = run_cli_json(
        f"{arguments} {tmp_path / 'ranks'} --mpi", launcher=build_mpi_launcher(3)
    )["points"]
    serial = run_cli_json(f"{arguments} {tmp_path / 'serial'}")["points"]
    assert [point["energy"] for point in parallel] == [point["energy"] for point in serial]
