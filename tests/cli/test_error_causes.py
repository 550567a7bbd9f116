"""Failures and ambiguous input are reported with their true cause and a remedy that works."""

import errno
import math
import os
import pickle

import pytest

import bhnqs
from bhnqs.runtime import Job
from bhnqs.runtime.files import translate_write_errors
from command_line import FAST_OPTIONS, invoke_cli

SETTINGS = {"shape": 4, "U": 4, "steps": 3, "samples": 64, "target_error": 0.05, "threads": 1}


@pytest.mark.parametrize(
    ("stage", "settings"),
    [
        ("reference-energy", {"ansatz": "HD", "reference": "jmb"}),
        ("N=", {"ansatz": "jmb", "mu": 0.5, "n_max": 3, "effort": 0.1}),
    ],
)
def test_a_full_disk_is_not_reported_as_a_numerical_failure(tmp_path, monkeypatch, stage, settings):
    def fail_in_stage(job, snapshot):
        if stage in job.name:
            with translate_write_errors(tmp_path / "checkpoint.npz"):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Job, "save_checkpoint", fail_in_stage)
    with pytest.raises(bhnqs.StorageError, match="No space left"):
        bhnqs.run(**SETTINGS, **settings, seed=1, out=tmp_path)


def test_storage_and_damage_errors_derive_from_the_general_ones(tmp_path):
    assert issubclass(bhnqs.StorageError, bhnqs.CalculationError)
    error = bhnqs.DamagedFileError(tmp_path, "reason", "Remedy.")
    copy = pickle.loads(pickle.dumps(error))  # MPI pickles exceptions
    assert isinstance(copy, bhnqs.InputError) and str(copy) == str(error)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("result.json", ""),
        ("result.json", '{"format": 2}'),
        ("arrays.npz", "PK"),
        ("state.npz", "PK"),
    ],
)
def test_a_damaged_result_is_rebuilt_from_the_checkpoint(tmp_path, name, content):
    expected = bhnqs.run(**SETTINGS, ansatz="jastrow", out=tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(bhnqs.DamagedFileError, match=f"{name} is damaged.*repeat its command"):
        bhnqs.load(tmp_path)
    bhnqs.run(**SETTINGS, ansatz="jastrow", out=tmp_path)
    assert bhnqs.load(tmp_path).energy == expected.energy


def test_a_damaged_result_without_a_checkpoint_has_a_remedy(tmp_path):
    arguments = f"run {FAST_OPTIONS} --steps 3 --out {tmp_path}".split()
    invoke_cli(arguments)
    for path in tmp_path.glob("checkpoint*"):
        path.unlink()
    (tmp_path / "result.json").write_text("{")
    completed = invoke_cli(arguments)
    assert completed.exit_code == 2 and f"delete {tmp_path / 'result.json'}" in completed.stderr
    (tmp_path / "result.json").unlink()
    assert invoke_cli(arguments).exit_code == 0


@pytest.mark.parametrize("error", [math.nan, math.inf])
def test_an_unknown_error_is_not_printed_as_an_exact_value(error):
    assert str(bhnqs.Estimate(-1.25, error)) == "-1.25 ± unknown"


@pytest.mark.parametrize(
    ("time_limit", "remedy"), [("90", "90s for seconds, or 90m"), ("30:00", "15m"), ("1-12", "15m")]
)
def test_an_ambiguous_time_limit_is_rejected(tmp_path, time_limit, remedy):
    completed = invoke_cli(
        f"run {FAST_OPTIONS} --time-limit {time_limit} --out {tmp_path}/run".split()
    )
    assert completed.exit_code == 2 and remedy in completed.stderr
    assert not list(tmp_path.iterdir())


def test_a_time_limit_in_toml_needs_no_unit(tmp_path):
    (tmp_path / "job.toml").write_text("time_limit = 0.01")
    arguments = (
        f"run {FAST_OPTIONS} --steps 100000000 --config {tmp_path}/job.toml --out {tmp_path}/run"
    )
    assert invoke_cli(arguments.split()).exit_code == 142
