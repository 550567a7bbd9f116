"""A command that is interrupted repeatedly, in every stage, gives the uninterrupted result."""

import collections
import random
import signal

import pytest

import bhnqs
from bhnqs.runtime import Job
from command_line import RING_ENERGY, read_fingerprint, run_python

RING = {"shape": 4, "U": 4, "seed": 5, "threads": 1}
DEFAULT = RING | {"filters": 2, "renyi": "0-1"}  # conv, until it has converged
FAST_SETTINGS = RING | {"ansatz": "jmb", "steps": 12, "samples": 256, "target_error": 0.01}

# Each run is killed `delay` seconds after it reaches `step` of `stage`.
# The runs are forked, so that Python starts only once.
KILL_RUNS_SCRIPT = """
import os, signal, time, bhnqs.workflows.run, scipy.linalg, threading
from bhnqs.runtime import Job

def run_until_killed(stage, step, delay):
    checkpoint, record, current = Job.save_checkpoint, Job.record_step, {"step": 0}
    def track_step(job, row):
        current["step"] = row["step"] if job.name == stage else 0
        record(job, row)
    def save_and_schedule_kill(job, snapshot):
        checkpoint(job, snapshot)
        if job.name == stage and current["step"] >= step:
            if not delay:
                os.kill(os.getpid(), signal.SIGKILL)
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL)).start()
    Job.save_checkpoint, Job.record_step = save_and_schedule_kill, track_step
    bhnqs.run(**SETTINGS)

for kill_point in KILL_POINTS:
    if not (child := os.fork()):
        run_until_killed(*kill_point)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return bhnqs.run(**DEFAULT, out=tmp_path_factory.mktemp("uninterrupted"))


def extract_values(result):
    ignored = ("seconds", "notes", "settings", "requested")  # these hold the directories
    return {key: value for key, value in result.to_dict().items() if key not in ignored}


def run_with_crashes(monkeypatch, command, crash_interval):
    """Repeat `command`, replacing each `crash_interval`-th checkpoint by an exception."""
    checkpoint, calls, crash_counts = Job.save_checkpoint, [], collections.Counter()

    def crash_or_save(job, snapshot):
        calls.append(job.name)
        if len(calls) % crash_interval == 0:
            crash_counts[job.name] += 1
            raise ZeroDivisionError
        checkpoint(job, snapshot)

    with monkeypatch.context() as patch:
        patch.setattr(Job, "save_checkpoint", crash_or_save)
        for _ in range(200):
            try:
                return command(checkpoint_interval=0), crash_counts
            except ZeroDivisionError:
                continue
    raise AssertionError(f"The command makes no progress: {crash_counts}")


def test_a_default_run_resumes_after_kills_in_all_stages(uninterrupted, tmp_path):
    generator, last_step = random.Random(1), uninterrupted.steps
    averaging_step = last_step - last_step // 6 + 1
    reference = uninterrupted.history["stage"].tolist().count("reference")

    def draw_kill_points(stage, steps, count):
        chosen = sorted(generator.sample(steps, count))
        return [(stage, step, generator.uniform(0, 0.004)) for step in chosen]

    kill_points = [
        *draw_kill_points("reference", range(1, reference - 20), 5),
        ("reference", reference - 2, 0),
        ("reference-energy", 0, 0),
        *draw_kill_points("reference-energy", [0], 1),
        *draw_kill_points("ansatz", range(1, averaging_step - 8), 5),
        ("ansatz", averaging_step, 0),
        *draw_kill_points("ansatz", [averaging_step], 1),
        (f"measure-{last_step}", 0, 0),
        *draw_kill_points(f"measure-{last_step}", [0], 1) * 2,
        *draw_kill_points(f"measure-{last_step}/renyi", [0], 1) * 2,
    ]
    settings = DEFAULT | {"out": str(tmp_path), "checkpoint_interval": 0}
    completed = run_python(f"SETTINGS, KILL_POINTS = {settings}, {kill_points}" + KILL_RUNS_SCRIPT)
    assert len(completed.stdout.split()) == 20 and not completed.stderr
    # On a busy machine a late timer can let the run pass the following kill points.
    assert completed.stdout.split().count(str(-signal.SIGKILL)) >= 10
    bhnqs.run(**settings)
    assert read_fingerprint(tmp_path) == read_fingerprint(uninterrupted.directory)


def test_steps_extend_a_run_that_has_converged(tmp_path):
    first = bhnqs.run(**DEFAULT, out=tmp_path)
    longer = bhnqs.run(**DEFAULT, steps=first.steps + 10, out=tmp_path)
    assert first.converged and longer.steps == first.steps + 10
    energies = [result.history["energy_per_site"].tolist() for result in (first, longer)]
    assert energies[1][:-10] == energies[0]
    assert longer.energy != first.energy
    assert longer.energy.mean == pytest.approx(RING_ENERGY, rel=1e-3)
    assert extract_values(bhnqs.run(**DEFAULT, out=tmp_path)) == extract_values(longer)


def test_a_measurement_resumes(uninterrupted, tmp_path, monkeypatch):
    def measure_state(**settings):
        return bhnqs.measure(uninterrupted, seed=2, threads=1, renyi="0-1", **settings)

    resumed, crash_counts = run_with_crashes(
        monkeypatch, lambda **settings: measure_state(out=tmp_path, **settings), 3
    )
    assert crash_counts.keys() == {"measure", "measure/renyi"}
    assert extract_values(resumed) == extract_values(measure_state())


def test_a_scan_with_warm_starts_resumes(tmp_path, monkeypatch):
    def run_scan(name, **settings):
        points = bhnqs.scan(**FAST_SETTINGS | {"U": [2, 3, 4]}, out=tmp_path / name, **settings)
        return [extract_values(point.result) for point in points]

    resumed, crash_counts = run_with_crashes(
        monkeypatch, lambda **settings: run_scan("resumed", **settings), 5
    )
    assert crash_counts["ansatz"] > 3 and crash_counts["measure-12"]
    assert resumed == run_scan("uninterrupted")


def test_a_sector_search_resumes(tmp_path, monkeypatch):
    def run_search(**settings):
        return bhnqs.run(**FAST_SETTINGS | {"mu": 0.5, "n_max": 3, "effort": 0.1}, **settings)

    resumed, crash_counts = run_with_crashes(
        monkeypatch, lambda **settings: run_search(out=tmp_path, **settings), 25
    )
    assert any("N=" in stage for stage in crash_counts)
    assert extract_values(resumed) == extract_values(run_search())
