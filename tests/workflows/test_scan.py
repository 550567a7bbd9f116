import csv
import errno
import os
from pathlib import Path

import pytest

import bhnqs
from bhnqs.workflows.grid import warm_starts

FAST_SETTINGS = {
    "ansatz": "jastrow",
    "steps": 30,
    "samples": 256,
    "target_error": 0.01,
    "threads": 1,
}


def run_scan(**settings):
    return bhnqs.scan(**(FAST_SETTINGS | {"shape": 4} | settings))


def read_table(directory):
    with (directory / "points.csv").open() as file:
        return list(csv.DictReader(file))


def test_every_point_has_its_own_energy_and_warm_starts_follow_u(tmp_path):
    scan = run_scan(U="2:3", shape=["3", "4"], seed=1, out=tmp_path)
    rows = read_table(tmp_path)
    assert [(row["shape"], row["U"]) for row in rows] == [
        (shape, U) for shape in ("3", "4") for U in ("2.0", "3.0")
    ]
    for row, point in zip(rows, scan, strict=True):
        exact = bhnqs.exact(**point.values, threads=1).energy.mean
        assert float(row["energy"]) == point.result.energy.mean == pytest.approx(exact, rel=0.05)
    init_directories = [point.result.settings["init"] for point in scan]
    assert init_directories == [None, *(str(scan.points[index].directory) for index in (0, 0, 2))]


def test_each_size_warm_starts_from_the_previous_size_unless_the_ansatz_is_an_rbm(tmp_path):
    scan = run_scan(shape="4,5,6", ansatz="conv,HD", U=4, steps=1, reference="bec", out=tmp_path)
    assert not scan.failed
    init_directories = {point.directory.name: point.result.settings["init"] for point in scan}
    assert {name: start for name, start in init_directories.items() if start} == {
        f"shape={side},ansatz=conv": str(tmp_path / f"points/shape={side - 1},ansatz=conv")
        for side in (5, 6)
    }


def test_an_extended_scan_over_sizes_equals_an_uninterrupted_one(tmp_path):
    settings = {"U": [3, 4], "seed": 1, "steps": 5}
    uninterrupted = run_scan(shape="4,5", **settings).table()["energy"]
    run_scan(shape=["4"], **settings, out=tmp_path)
    assert run_scan(shape="4,5", **settings, out=tmp_path).table()["energy"] == uninterrupted
    cold = run_scan(shape="4,5", **settings, warm_start=False).table()["energy"]
    assert cold[0] == uninterrupted[0] and cold[2] != uninterrupted[2]


def test_a_scan_resumed_after_a_warm_start_read_error_has_equal_energies(tmp_path, monkeypatch):
    def raise_io_error(_path):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    def load_with_io_error(directory):
        with monkeypatch.context() as patch:
            patch.setattr(Path, "read_bytes", raise_io_error)
            return bhnqs.load(directory)

    settings = {"shape": "4,5", "U": [3, 4], "seed": 1, "steps": 2}
    with monkeypatch.context() as patch, pytest.raises(bhnqs.InputError, match="Cannot read"):
        patch.setattr(warm_starts, "load", load_with_io_error)
        run_scan(**settings, out=tmp_path)
    assert bhnqs.load_scan(tmp_path).table()["status"] == ["done", "done", "pending", "pending"]
    resumed = run_scan(**settings, out=tmp_path)
    assert resumed.table()["energy"] == run_scan(**settings).table()["energy"]


def test_parts_are_merged_and_finished_points_are_kept(tmp_path):
    settings = {"U": [1, 2, 3], "out": tmp_path}
    second = run_scan(**settings, part="2/2")
    assert [row["status"] for row in read_table(tmp_path)] == ["pending", "done", "done"]
    run_scan(**settings, part=(1, 2))
    assert [row["status"] for row in read_table(tmp_path)] == ["done"] * 3
    refined = run_scan(U=[1, 1.5, 2, 3], out=tmp_path)
    assert [point.summary for point in refined][2:] == [point.summary for point in second][1:]
    assert bhnqs.load_scan(tmp_path).to_dict() == refined.to_dict()
    assert [
        point.summary["steps"] for point in run_scan(**settings | {"U": "1,1.5,2,3"}, steps=31)
    ] == [31] * 4
    for other in ({"U": [7, 8]}, {"U": "1,1.5,2,3", "t": 2}):
        with pytest.raises(bhnqs.InputError, match="another calculation"):
            run_scan(**other, out=tmp_path)


def test_a_failed_point_does_not_affect_other_points(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = bhnqs.BoseHubbard(bhnqs.Lattice.chain(4), U=4, n_max=2)
    scan = bhnqs.scan(model, particles=[9, 2], **FAST_SETTINGS)
    assert scan.table()["status"] == ["failed", "done"]
    assert "9 bosons do not fit" in scan.points[0].message
    assert scan.points[1].result.particles == 2
    assert not list(tmp_path.iterdir())


def test_file_names_with_special_characters_can_be_swept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=flat.txt", f"../{tmp_path.name}/{'é' * 60}.txt"]
    for name, level in zip(names, (0, 10), strict=True):
        (tmp_path / name).write_text(f"{level}\n" * 4)
    flat, raised = run_scan(potential=names, U=4, seed=1, out="scan")
    assert raised.result.energy.mean - flat.result.energy.mean == pytest.approx(40, abs=0.3)
    assert raised.directory.parent == flat.directory.parent
    assert read_table(tmp_path / "scan")[0]["potential"] == "'=flat.txt"


def test_each_ansatz_receives_only_the_settings_that_it_accepts():
    scan = run_scan(U=4, ansatz="jmb,OH,conv", alpha=2, filters=3, steps=1)
    sizes = [(point.result.settings["alpha"], point.result.settings["filters"]) for point in scan]
    assert sizes == [(None, None), (2, None), (None, 3)]


def test_an_ansatz_is_not_swept_over_a_setting_that_it_does_not_accept(tmp_path):
    scan = run_scan(U=4, ansatz="jmb,HD", alpha="1,2", reference="bec", steps=1, out=tmp_path)
    names = [point.directory.name for point in scan if point.status == "done"]
    assert names == ["ansatz=jmb", "ansatz=HD,alpha=1", "ansatz=HD,alpha=2"]
    assert [row["alpha"] for row in read_table(tmp_path)] == ["", "1", "2"]
