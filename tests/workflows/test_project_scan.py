import csv
import shutil

import pytest

import bhnqs
from command_line import run_cli


def test_each_finished_point_is_projected_and_a_repeat_resumes(tmp_path):
    common = {"shape": "4", "threads": 1, "seed": 1, "target_error": 0.01}
    scan = bhnqs.scan(U=[2, 4, 6], ansatz="jastrow", steps=20, out=tmp_path, **common)
    shutil.rmtree(scan.points[2].directory)
    with pytest.raises(bhnqs.InputError, match="omit `out`"):
        bhnqs.project_scan(tmp_path, out=tmp_path / "elsewhere")
    projected = bhnqs.project_scan(tmp_path, threads=1, seed=1, target_error=0.01)
    assert [point.status for point in projected] == ["done", "done", "pending"]
    for point in projected.points[:2]:
        energy, exact = point.result.energy, bhnqs.exact(shape="4", **point.values).energy
        assert abs(energy.mean - exact.mean) < 5 * energy.error

    intact_path = projected.points[0].directory / "result.json"
    damaged_path = projected.points[1].directory / "calculation.json"
    modification_time = intact_path.stat().st_mtime_ns
    damaged_path.write_text("{")
    completed = run_cli(f"project {tmp_path} --threads 1 --target-error 0.01")
    assert completed.returncode == 1 and "Failed at U = 4" in completed.stdout
    assert intact_path.stat().st_mtime_ns == modification_time
    with (tmp_path / "projections.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["status"] for row in rows] == ["done", "failed", "pending"]
    assert rows[0]["directory"] == "points/U=2/projection"
    assert 0 < float(rows[0]["superfluid_fraction"]) < 1.1
