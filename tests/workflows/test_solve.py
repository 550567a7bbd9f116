import functools
import json

import numpy as np
import pytest

import bhnqs
from bhnqs.operators import create, destroy
from bhnqs.runtime import Job
from command_line import RING, RING_ENERGY, build_mpi_launcher, invoke_cli, run_cli_json
from guides import assert_within_error

SAMPLED = {"shape": 4, "U": 4, "method": "vmc", "seed": 3, "threads": 1, "renyi": "0-1"}
SAMPLED |= {"target_error": "energy_per_site=2e-3,renyi_entropy=0.015,hop=0.01"}


@pytest.fixture(scope="module")
def reference():
    return bhnqs.solve(**SAMPLED, operators={"hop": create(0) @ destroy(2)})


def select_results(result):
    return {key: result.to_dict()[key] for key in ("energy", "observables", "diagnostics")}


def test_both_methods_agree_and_have_the_keys_of_project(reference):
    exact = bhnqs.solve(shape=4, U=4, renyi="0-1", operators={"hop": create(0) @ destroy(2)})
    assert (exact.method, reference.method) == ("lanczos", "projection")
    assert exact.energy.mean == pytest.approx(RING_ENERGY)
    assert_within_error(reference.energy, RING_ENERGY)
    assert reference.energy_per_site.error <= 2e-3
    assert exact.observables.keys() == reference.observables.keys()
    for name, expected in exact.observables.items():
        assert_within_error(reference.observables[name], expected.mean, name=name)
    run = bhnqs.run(shape=4, U=4, ansatz="mb", steps=1, target_error=1, threads=1)
    keys = bhnqs.project(run, target_error=1, threads=1).to_dict().keys()
    assert keys <= exact.to_dict().keys() & reference.to_dict().keys()
    assert exact.extrapolated == reference.extrapolated == []


def test_large_model_is_sampled_to_a_named_target():
    # Hard-core bosons on a ring are free fermions, whose superfluid fraction is known.
    length, count = 36, 17
    model = {"shape": length, "U": 0, "n_max": 1, "particles": count}
    result = bhnqs.solve(**model, target_error="superfluid_fraction=4%", seed=1, threads=1)
    energy = -2 * np.sin(np.pi * count / length) / np.sin(np.pi / length)
    fraction = result.observables["superfluid_fraction"]
    assert result.method == "projection"
    assert_within_error(result.energy, energy)
    assert_within_error(fraction, -energy / (2 * count))
    assert fraction.error <= 0.04 * fraction.mean


def test_interrupted_calculation_equals_an_uninterrupted_one(reference, tmp_path, monkeypatch):
    save_checkpoint, calls = Job.save_checkpoint, []

    def fail_every_fifth_call(job, snapshot):
        calls.append(job.name)
        if len(calls) % 5 == 0:
            raise ZeroDivisionError
        save_checkpoint(job, snapshot)

    monkeypatch.setattr(Job, "save_checkpoint", fail_every_fifth_call)
    resumed, operators = None, {"hop": create(0) @ destroy(2)}
    while resumed is None and len(calls) < 2000:
        try:
            resumed = bhnqs.solve(
                **SAMPLED, operators=operators, out=tmp_path, checkpoint_interval=0
            )
        except ZeroDivisionError:
            continue
    stages = {name.split("/")[-1].partition("-")[0] for name in calls[4::5]}
    assert stages >= {"observables", "user", "renyi"}
    assert (
        select_results(resumed) == select_results(reference) == select_results(bhnqs.load(tmp_path))
    )


def test_two_ranks_give_the_ground_state(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "from bhnqs.operators import *\noperators = {'hop': (create(0) @ destroy(2)) ** 2}"
    )
    options = (
        f"--method vmc --renyi 0-1 --operators {file} --target-error {SAMPLED['target_error']}"
    )
    command = f"solve {RING} {options} --seed 1 --mpi --out {tmp_path / 'out'}"
    assert run_cli_json(command, launcher=build_mpi_launcher(2))["ranks"] == 2
    result = bhnqs.load(tmp_path / "out")
    assert_within_error(result.energy, RING_ENERGY)
    assert_within_error(result.observables["hop"], 0.21187774)
    assert_within_error(result.observables["renyi_entropy"], 0.77023265)


@pytest.mark.parametrize("method", ["exact", "vmc"])
def test_chemical_potential_selects_the_particle_number(method):
    model = {"shape": 4, "U": 8, "mu": 12, "n_max": 3, "threads": 1}
    result = bhnqs.solve(**model, method=method, target_error=0.01, seed=1, observables=False)
    assert result.particles == 8
    assert_within_error(result.energy, bhnqs.exact(**model).energy.mean)


def test_default_cutoff_is_raised_until_it_is_sufficient(monkeypatch):
    monkeypatch.setattr("bhnqs.model.bose_hubbard.compute_default_cutoff", lambda *_: 2)
    model = {"shape": 4, "U": 2, "threads": 1}
    result = bhnqs.solve(**model, method="vmc", target_error="condensate_fraction=5%", seed=1)
    assert result.n_max == 4
    assert "is raised" in result.notes[0]


def test_sweep_writes_a_table_that_loads_plots_and_exports(tmp_path):
    command = ["solve", "--shape=4", "--U=2:4:1", f"--out={tmp_path}", "--threads=1"]
    points = json.loads(invoke_cli([*command, "--json"]).stdout)["points"]
    assert points[2]["energy"]["mean"] == pytest.approx(RING_ENERGY)
    assert "superfluid fraction" in invoke_cli(command).stdout
    frame = bhnqs.load_scan(tmp_path).to_pandas()
    assert frame["U"].tolist() == [2, 3, 4]
    assert frame["superfluid_fraction"].is_monotonic_decreasing
    assert "against-U" in bhnqs.plot(tmp_path, formats="png").figures
    assert "that of `bhnqs solve`" in invoke_cli(["scan", *command[1:]]).stderr


def test_xarray_has_the_axes_of_the_lattice():
    potential = np.arange(6.0).reshape(3, 2)
    result = bhnqs.solve(
        shape="3x2", boundary="open", U=4, potential=potential, functions={"odd": lambda n: n % 2}
    )
    dataset = result.to_xarray()
    assert dataset["density"].dims == dataset["odd_error"].dims == ("x", "y")
    assert dataset["density"].sel(x=1, y=0) == result.observables["density"].mean[2]
    assert (
        dataset["density_density"].sel(x=2, y=1, x_2=0, y_2=1)
        == result.observables["density_density"].mean[5, 1]
    )
    assert (
        dataset["momentum_distribution"].sel(q_x=0, q_y=-0.5)
        == result.observables["momentum_distribution"].mean[0, 1]
    )
    assert (dataset["energy"], dataset.attrs["U"]) == (result.energy.mean, 4)
    honeycomb = bhnqs.solve(lattice="honeycomb", shape="2x2", U=4, particles=2).to_xarray()
    assert honeycomb["density"].sizes == {"x": 2, "y": 2, "sublattice": 2}


@pytest.mark.parametrize(("V", "has_peak"), [(0, False), (6, True)])
def test_summary_shows_the_peak_of_a_density_wave(V, has_peak):
    table = invoke_cli(f"exact --shape 4x4 --U 0 --n-max 1 --particles 8 --V {V}".split()).stdout
    assert ("at q = (1/2, 1/2)" in table) == has_peak


def test_run_labels_its_state_and_meets_named_targets(tmp_path):
    options = "--ansatz mb --steps 5 --renyi 0 --seed 1 --no-progress"
    targets = "--target-error 0.1,condensate_fraction=0.03%,renyi_entropy=0.002"
    table = invoke_cli(f"run {RING} {options} {targets} --out {tmp_path}".split()).stdout
    assert "variational state" in table
    assert "bhnqs solve" in table
    observables = bhnqs.load(tmp_path).observables
    assert (
        observables["condensate_fraction"].error <= 3e-4 * observables["condensate_fraction"].mean
    )
    assert observables["renyi_entropy"].error <= 0.002


def test_relative_target_of_a_vanishing_value_ends_with_a_note(monkeypatch):
    monkeypatch.setattr("bhnqs.workflows.solve._BUDGET", 0.5)
    model = {"shape": 8, "U": 100, "n_max": 2, "method": "vmc", "seed": 1, "threads": 1}
    result = bhnqs.solve(**model, target_error="superfluid_fraction=1%")
    assert "consistent with 0" in result.notes[-1]


def test_a_continued_calculation_keeps_its_precision(tmp_path):
    solve = functools.partial(bhnqs.solve, shape=4, U=4, method="vmc", out=tmp_path, threads=1)
    first = solve(target_error="1e-3,condensate_fraction=0.3%")
    second = solve(target_error="superfluid_fraction=50%")
    assert second.energy == first.energy
    assert second.observables["condensate_fraction"] == first.observables["condensate_fraction"]


def test_a_degenerate_ground_state_has_only_an_energy():
    result = bhnqs.solve(shape=4, particles=3, U=4, t=0)
    assert (result.energy.mean, result.observables) == (0, {})
    assert "degenerate" in result.notes[0]
