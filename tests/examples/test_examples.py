import os
import signal
import sys
from pathlib import Path

import pytest

import bhnqs
from command_line import run_cli, start_cli, wait_for_exit, wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def test_pei_clark_example_stops_resumes_and_writes_its_outputs(tmp_path):
    program = [sys.executable, str(EXAMPLES / "pei_clark/reproduce.py")]
    options = "--out . --side 3 --U 1 --max-alpha 1 --effort 0.01 --target-error 0.01 --processes 1"
    first_result = tmp_path / "U=1/A-1-on-bec/result.json"
    process = start_cli(options, program=program, cwd=tmp_path)
    wait_until(first_result.exists, process)
    process.send_signal(signal.SIGTERM)
    stopped = wait_for_exit(process)
    assert stopped.returncode == 130 and "Traceback" not in stopped.stderr
    modification_time = first_result.stat().st_mtime_ns

    completed = run_cli(options, program=program, cwd=tmp_path)
    assert completed.returncode == 0, completed.stderr
    assert first_result.stat().st_mtime_ns == modification_time
    for number in (5, 6, 7, 8):
        assert all((tmp_path / f"figure-{number}.{suffix}").exists() for suffix in ("png", "pdf"))
    lines = (tmp_path / "table.md").read_text().splitlines()
    rows = {tuple(row[1:4]): row for line in lines[2:-2] for row in [line[2:-2].split(" | ")]}
    assert len(rows) == 12
    jmb, rbm = (bhnqs.load(tmp_path / "U=1" / name) for name in ("jmb", "OH-1-on-jmb"))
    assert rbm.settings["freeze_reference"] and rbm.n_max == 4
    gain, error = map(float, rows["OH", "1", "J-MB"][6].split(" ± "))
    assert gain == pytest.approx(100 * (rbm.energy.mean / jmb.energy.mean - 1), abs=error / 10)


def test_the_table_flags_a_run_above_its_reference(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "pei_clark")
    # These imports need the path that the line above adds.
    from cases import Case
    from table import format_table

    result = bhnqs.exact(shape="4", U=4, threads=1)
    cases = [Case(1, "A", "jmb", 1), Case(1, "B", "jmb", 1)]
    for offset, flag in ((0.01, ""), (-0.001, "within errors"), (-0.01, "**above its reference**")):
        result.reference_energy_per_site = bhnqs.Estimate(
            result.energy_per_site.mean + offset, 1e-3
        )
        row, failed = format_table(cases, {cases[0]: result}).splitlines()[2:4]
        assert flag in row and ("above" in row) == bool(flag) and "failed" in failed


def test_transition_example_scans_projects_and_plots(tmp_path):
    options = (
        "--out . --sizes 3 --U 24 --classic-sizes 3 --classic-U 24 "
        "--effort 0.01 --target-error 0.01 --projection-error 0.01"
    )
    environment = os.environ | {"PATH": PATH, "OMP_NUM_THREADS": "1"}
    script = [str(EXAMPLES / "transition/run.sh")]
    completed = run_cli(options, program=script, cwd=tmp_path, env=environment)
    assert completed.returncode == 0, completed.stderr
    projected = bhnqs.load(tmp_path / "conv/points/point/projection").energy
    exact = bhnqs.exact(shape="3x3", U=24, n_max=4, threads=1).energy
    assert abs(projected.mean - exact.mean) < 5 * projected.error
    assert bhnqs.load(tmp_path / "B/points/point").settings["alpha"] == 8
    assert (tmp_path / "figures/parameters.png").exists()
