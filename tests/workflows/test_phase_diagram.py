import csv
import signal

import numpy as np
import pytest

import bhnqs
from bhnqs.grand_canonical import solvers
from command_line import (
    build_mpi_launcher,
    run_cli,
    run_cli_json,
    start_cli,
    wait_for_exit,
    wait_until,
)
from exact_cases import REFERENCE

MU_THRESHOLDS = np.array(REFERENCE["mu_steps"][0]["mu_from_N_to_N_plus_1"])
EXACT = {"shape": 5, "U": 1, "n_max": 4, "method": "exact", "threads": 1}
VMC_COMMAND = "phase-diagram --shape 4 --U 1 --t 0.05,0.1 --mu 0.4,0.5,0.75 --n-max 3 --seed 1"


def read_energies(directory):
    return [point.summary["energy"] for point in bhnqs.load_phase_diagram(directory)]


def test_the_exact_diagram_has_the_known_steps_with_or_without_a_directory(tmp_path):
    settings = EXACT | {"t": [0.1, 0.02], "mu": "2:-0.3:-0.07"}
    diagram = bhnqs.phase_diagram(**settings)
    mu, maps = np.array(diagram.swept["mu"]), diagram.maps()
    particles = (mu[:, None] > MU_THRESHOLDS).sum(axis=1)
    assert maps["particles"][0].tolist() == particles.tolist()
    assert maps["energy"][0] == pytest.approx(
        np.r_[0, MU_THRESHOLDS.cumsum()][particles] - mu * particles
    )
    stored = bhnqs.phase_diagram(**settings, out=tmp_path)
    assert stored.table()["energy"] == diagram.table()["energy"]
    with (tmp_path / "points.csv").open() as file:
        assert [float(row["energy"]) for row in csv.DictReader(file)] == diagram.table()["energy"]
    point = stored.points[40]
    exact = bhnqs.exact(shape=5, U=1, n_max=4, **point.values)
    assert point.result.energy.mean == pytest.approx(exact.energy.mean)
    omitted_names = exact.observables.keys() - point.result.observables.keys()
    assert omitted_names == {"superfluid_fraction", "superfluid_fraction_by_axis"}
    for name, value in point.result.observables.items():
        assert value.mean == pytest.approx(exact.observables[name].mean, abs=1e-7)


@pytest.fixture(scope="module")
def vmc_diagram(tmp_path_factory):
    out = tmp_path_factory.mktemp("diagram")
    return out, run_cli_json(f"{VMC_COMMAND} --threads 1 --compare-exact --out {out}")["points"]


def test_vmc_finds_the_exact_states_and_shares_sectors_among_mu(vmc_diagram):
    out, points = vmc_diagram
    assert [(point["t"], point["mu"]) for point in points[:2]] == [(0.05, 0.4), (0.05, 0.5)]
    for point in points:
        exact = bhnqs.exact(shape=4, U=1, n_max=3, t=point["t"], mu=point["mu"])
        assert point["particles"] == exact.particles
        assert point["energy"]["mean"] == pytest.approx(exact.energy.mean, abs=1e-3)
        assert point["comparison"]["exact_energy"] == pytest.approx(exact.energy.mean)
        assert point["comparison"]["overlap"] > 0.999
    first, second, *_ = bhnqs.load_phase_diagram(out)
    assert first.directory == second.directory == out / "points/t=0.05/N=4"
    assert bhnqs.load(first.directory).state.model.particles == 4


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_stopped_worker_processes_resume_bit_identically(vmc_diagram, tmp_path, signal_number):
    command = f"{VMC_COMMAND} --threads 2 --checkpoint-interval 0.1 --out {tmp_path}"
    process = start_cli(command)
    wait_until((tmp_path / "points/t=0.1/checkpoint.npz").exists, process)
    process.send_signal(signal_number)
    assert wait_for_exit(process).returncode == (
        143 if signal_number == signal.SIGTERM else -signal_number
    )
    assert not (tmp_path / "points/t=0.1/row.json").exists()
    assert run_cli(command).returncode == 0
    assert read_energies(tmp_path) == read_energies(vmc_diagram[0])


def test_parts_are_merged_and_other_settings_are_rejected(tmp_path):
    settings = EXACT | {"t": [0.05, 0.1, 0.2], "mu": [0.3, 0.9], "out": tmp_path}
    partial = bhnqs.phase_diagram(**settings, part="2/2")
    assert partial.table()["status"] == ["pending"] * 2 + ["done"] * 2 + ["pending"] * 2
    assert set(bhnqs.phase_diagram(**settings, part="1/2").table()["status"]) == {"done"}
    assert len(bhnqs.phase_diagram(**settings | {"t": "0.05:0.2:0.05"})) == 8
    for change in ({"U": 2}, {"mu": [0.3]}, {"t": [0.1]}, {"method": "vmc"}):
        with pytest.raises(bhnqs.InputError, match="another calculation"):
            bhnqs.phase_diagram(**settings | change)
    with pytest.raises(bhnqs.InputError, match="load_phase_diagram"):
        bhnqs.load(tmp_path)


def test_ranks_share_the_rows(tmp_path):
    pytest.importorskip("mpi4py")
    grid = "--shape 5 --U 1 --n-max 4 --t 0.1,0.02,0.2 --mu 0.4,0.7 --method exact"
    diagram = run_cli_json(
        f"phase-diagram {grid} --mpi --out {tmp_path}", launcher=build_mpi_launcher(2)
    )
    assert [point["status"] for point in diagram["points"]] == ["done"] * 6
    assert [point["particles"] for point in diagram["points"][:2]] == [5, 6]


def test_a_classic_state_replaces_an_ansatz_that_fails(monkeypatch):
    def optimise_unless_conv(model, ansatz, *arguments):
        if ansatz.name == "conv":
            raise bhnqs.CalculationError("The optimisation diverged.")
        return original(model, ansatz, *arguments)

    original = solvers.optimise_state
    monkeypatch.setattr(solvers, "optimise_state", optimise_unless_conv)
    (point,) = bhnqs.phase_diagram(shape=4, U=1, t=0.05, mu=0.5, seed=1, threads=1)
    assert (point.result.particles, point.result.settings["ansatz"]) == (4, "jmb")
    assert any("diverged" in note for note in point.result.notes)


def test_a_failed_row_does_not_affect_other_rows(tmp_path):
    settings = EXACT | {"t": [0.05, 0.1], "mu": 0.4, "out": tmp_path}
    (tmp_path / "points").mkdir()
    (tmp_path / "points/t=0.1").write_text("not a directory")
    assert bhnqs.phase_diagram(**settings).table()["status"] == ["done", "failed"]
    (tmp_path / "points/t=0.1").unlink()
    assert not bhnqs.phase_diagram(**settings).failed


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"mu": None}, "give `mu`"),
        ({"U": "1,2"}, "bhnqs scan"),
        ({"particles": 4}, "omit `particles`"),
        ({"sampler": "site"}, "`method='paper'`"),
        ({"t": "-0.1,0.1"}, "negative"),
        ({"shape": "6x6"}, "smaller .*shape"),
    ],
)
def test_invalid_input_is_rejected_before_any_output(tmp_path, change, remedy):
    with pytest.raises(bhnqs.InputError, match=remedy):
        bhnqs.phase_diagram(**EXACT | {"mu": "0:1:0.5", "t": 0.1} | change, out=tmp_path / "new")
    assert not (tmp_path / "new").exists()
