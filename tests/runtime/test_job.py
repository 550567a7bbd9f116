import csv
import errno
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from bhnqs.errors import DamagedFileError, InputError
from bhnqs.runtime import Job, Stopped, stopping
from bhnqs.runtime.session import open_session
from bhnqs.settings import ExecutionSettings
from command_line import TIMEOUT


def run_counter(job, step_count, step_callback=lambda step: None):
    """Count steps as a solver does, and call `step_callback` before each checkpoint."""
    stage = job.create_stage("outer").create_stage("count")
    steps = (stage.load_state() or {"steps": np.zeros(1, int)})["steps"]
    while steps[0] < step_count:
        steps += 1
        stage.record_step({"step": int(steps[0])})
        step_callback(steps[0])
        stage.save_checkpoint({"steps": steps}.copy)
    stage.save_state({"steps": steps})


def run_job(directory, step_count, step_callback=lambda step: None, **settings):
    with (
        open_session(ExecutionSettings(out=directory, **settings)) as session,
        session.open_job() as job,
    ):
        job.load_checkpoint()
        run_counter(job, step_count, step_callback)
        job.flush()
    return job


def resume_job(directory):
    job = Job(directory=directory)
    job.load_checkpoint()
    return job


def read_saved_step(directory):
    return resume_job(directory).create_stage("outer/count").load_state()["steps"][0]


def read_history_steps(directory):
    with (directory / "history.csv").open() as file:
        return [int(row["step"]) for row in csv.DictReader(file)]


@pytest.fixture
def set_handler(request):
    def install_handler(signal_number, handler):
        previous_handler = signal.signal(signal_number, handler)
        request.addfinalizer(lambda: signal.signal(signal_number, previous_handler))

    return install_handler


def test_a_job_without_a_directory_skips_snapshots_but_keeps_saved_state():
    job = Job()
    job.save_checkpoint(lambda: pytest.fail("a job without a directory must not create snapshots"))
    run_counter(job, 3)
    assert job.create_stage("outer/count").load_state() == {"steps": 3}
    assert job.history["stage"].tolist() == ["outer/count"] * 3


def test_rows_after_the_checkpoint_are_dropped(tmp_path):
    with pytest.raises(ZeroDivisionError):
        run_job(tmp_path, 9, lambda step: 1 // int(step - 5), checkpoint_interval=0)
    assert read_history_steps(tmp_path) == [1, 2, 3, 4, 5]
    assert read_saved_step(tmp_path) == 4
    run_job(tmp_path, 9)
    assert read_history_steps(tmp_path) == list(range(1, 10))


def test_history_accepts_new_columns(tmp_path):
    job = Job(directory=tmp_path)
    for row in ({"step": 1}, {"step": 2, "shift": 0.5}, {"step": 3}):
        job.create_stage("a").record_step(row)
    assert (tmp_path / "history.csv").read_text() == "stage,step,shift\na,1,\na,2,0.5\na,3,\n"


@pytest.mark.parametrize(
    ("signal_number", "expected_exception"),
    [
        (signal.SIGINT, KeyboardInterrupt),
        (signal.SIGTERM, Stopped),
        (signal.SIGHUP, Stopped),
        (signal.SIGUSR1, Stopped),
        (signal.SIGUSR2, Stopped),
        (signal.SIGXCPU, Stopped),
    ],
)
def test_a_signal_saves_at_the_next_checkpoint(
    tmp_path, signal_number, expected_exception, set_handler
):
    set_handler(signal_number, previous_handler := lambda *_: None)
    with pytest.raises(expected_exception):
        run_job(tmp_path, 9, lambda step: step == 5 and os.kill(os.getpid(), signal_number))
    assert read_saved_step(tmp_path) == 5
    assert signal.getsignal(signal_number) == previous_handler


def test_sighup_stays_ignored_under_nohup(tmp_path, set_handler):
    set_handler(signal.SIGHUP, signal.SIG_IGN)
    run_job(tmp_path, 9, lambda step: os.kill(os.getpid(), signal.SIGHUP))
    assert read_saved_step(tmp_path) == 9


def test_a_signal_saves_while_the_step_is_still_running(tmp_path, monkeypatch):
    monkeypatch.setattr(stopping, "_GRACE_PERIOD_SECONDS", 2 * TIMEOUT)
    steps_saved_early = []

    def wait_for_checkpoint(step):
        if step == 2:
            os.kill(os.getpid(), signal.SIGTERM)
            deadline = time.monotonic() + TIMEOUT
            while not (tmp_path / "checkpoint.npz").exists() and time.monotonic() < deadline:
                time.sleep(0.002)
            steps_saved_early.append(read_saved_step(tmp_path))

    with pytest.raises(Stopped):
        run_job(tmp_path, 9, wait_for_checkpoint)
    assert (steps_saved_early, read_saved_step(tmp_path)) == ([1], 2)


def test_a_read_error_leaves_the_checkpoint_files_unchanged(tmp_path, monkeypatch):
    run_job(tmp_path, 9, checkpoint_interval=0)
    files_before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def raise_io_error(*_, **__):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", raise_io_error)
        patch.setattr(Path, "exists", lambda _: False)  # its value after any OSError
        with pytest.raises(InputError, match=r"Cannot read .*checkpoint\.npz") as caught:
            resume_job(tmp_path)
    assert not isinstance(caught.value, DamagedFileError)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files_before


def test_the_time_limit_interrupts_a_long_step_and_writes_the_last_snapshot(tmp_path):
    with pytest.raises(Stopped, match="time limit"):
        run_job(tmp_path, 9, lambda step: step == 2 and time.sleep(100), time_limit=0.6)
    assert read_saved_step(tmp_path) == 1
    assert read_history_steps(tmp_path) == [1]


def test_a_second_interrupt_aborts(tmp_path):
    def send_two_interrupts(step):
        for _ in range(2):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.1)

    with pytest.raises(KeyboardInterrupt):
        run_job(tmp_path, 9, send_two_interrupts)
    assert not (tmp_path / "checkpoint.npz").exists()


def test_a_damaged_checkpoint_falls_back_to_the_previous_one(tmp_path):
    with pytest.raises(ZeroDivisionError):
        run_job(tmp_path, 9, lambda step: 1 // int(step - 5), checkpoint_interval=0)
    (tmp_path / "checkpoint.npz").write_bytes(b"")
    assert "checkpoint.npz is damaged" in resume_job(tmp_path).notes[0]
    assert read_saved_step(tmp_path) == 3
    (tmp_path / "checkpoint.previous.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match="No checkpoint is usable"):
        resume_job(tmp_path)
