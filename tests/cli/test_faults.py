"""Signals, full disks, concurrent writers and MPI ranks, tested with real processes."""

import contextlib
import csv
import os
import pty
import random
import resource
import signal
import time

import numpy as np
import pytest

import bhnqs
from bhnqs.runtime import Communicator, Job
from bhnqs.sampling import Sampler, derive_seed
from bhnqs.settings import SamplingSettings
from command_line import (
    FAST_OPTIONS,
    build_mpi_launcher,
    count_history_rows,
    read_fingerprint,
    run_cli,
    run_cli_json,
    run_python,
    start_cli,
    wait_for_exit,
    wait_until,
)

STEPS = 200
RUN = f"run {FAST_OPTIONS} --steps {STEPS} --seed 5"
ENDLESS_RUN = f"run {FAST_OPTIONS} --steps 100000000"


@pytest.fixture(scope="module")
def expected_fingerprint(tmp_path_factory):
    directory = tmp_path_factory.mktemp("expected")
    run_cli_json(f"{RUN} --out {directory}")
    return read_fingerprint(directory)


@contextlib.contextmanager
def start_background_run(arguments, directory, min_row_count=3, **options):
    process = start_cli(f"{arguments} --out {directory}", **options)
    try:
        wait_until(lambda: count_history_rows(directory) >= min_row_count, process)
        yield process
    finally:
        process.terminate()
        if process.returncode is None:
            wait_for_exit(process)


def test_a_run_killed_twenty_times_has_the_same_result(tmp_path, expected_fingerprint):
    generator = random.Random(1)
    arguments = f"{RUN} --checkpoint-interval 0 --out {tmp_path}"
    for rows in sorted(generator.sample(range(1, STEPS), 20)):
        process = start_cli(arguments)
        wait_until(lambda: count_history_rows(tmp_path) >= rows, process)  # noqa: B023
        time.sleep(generator.uniform(0, 0.005))
        process.kill()
        wait_for_exit(process)
    run_cli_json(arguments)
    assert read_fingerprint(tmp_path) == expected_fingerprint
    assert not [*tmp_path.glob(".*"), *tmp_path.glob("claim*")]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_writes_a_checkpoint_and_sets_the_exit_status(
    tmp_path, expected_fingerprint, signal_number
):
    with start_background_run(f"{ENDLESS_RUN} --seed 5", tmp_path) as process:
        process.send_signal(signal.SIGSTOP)
        rows = count_history_rows(tmp_path)
        process.send_signal(signal_number)
        process.send_signal(signal.SIGCONT)
        completed = wait_for_exit(process)
    assert completed.returncode == 128 + signal_number
    assert f"--out {tmp_path}" in completed.stderr and "Traceback" not in completed.stderr
    assert count_history_rows(tmp_path) >= rows and (tmp_path / "checkpoint.npz").exists()
    if count_history_rows(tmp_path) < STEPS:
        run_cli_json(f"{RUN} --out {tmp_path}")
        assert read_fingerprint(tmp_path) == expected_fingerprint


def test_a_closed_terminal_does_not_end_the_run_and_sighup_saves_it(tmp_path):
    controller, terminal = pty.openpty()
    options = {
        "stderr": terminal,
        "env": os.environ | {"TERM": "xterm", "PYTHONUNBUFFERED": "1"},
        "preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    }
    with start_background_run(ENDLESS_RUN, tmp_path, **options) as process:
        os.close(terminal)
        os.close(controller)
        row_count = count_history_rows(tmp_path) + 20
        wait_until(lambda: count_history_rows(tmp_path) >= row_count, process)
        process.send_signal(signal.SIGHUP)
        assert wait_for_exit(process).returncode == 128 + signal.SIGHUP
    assert count_history_rows(tmp_path) >= row_count and (tmp_path / "checkpoint.npz").exists()


def test_ctrl_c_interrupts_a_long_kernel_call(tmp_path):
    process = start_cli(f"run {FAST_OPTIONS} --sweeps 1e11 --out {tmp_path}")
    wait_until((tmp_path / "calculation.json").exists, process)
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert wait_for_exit(process).returncode == 130


def test_a_scan_resumes_after_the_time_limit(tmp_path):
    scan = f"scan {FAST_OPTIONS} --t 1,2 --out {tmp_path}"
    completed = run_cli(f"{scan} --steps 100000000 --time-limit 1s")
    assert completed.returncode == 142 and "time limit" in completed.stderr
    assert [point.status for point in bhnqs.load_scan(tmp_path)] == ["pending"] * 2
    steps = count_history_rows(tmp_path / "points/t=1") + 1
    assert [point["steps"] for point in run_cli_json(f"{scan} --steps {steps}")["points"]] == [
        steps
    ] * 2


def test_a_second_writer_reports_the_lock_owner_and_exits(tmp_path):
    with start_background_run(ENDLESS_RUN, tmp_path) as first:
        second = run_cli(f"{ENDLESS_RUN} --out {tmp_path}")
        assert first.poll() is None
    assert second.returncode == 2
    assert f"in use by process {first.pid}" in second.stderr


def test_a_run_recovers_from_a_full_disk_and_a_damaged_checkpoint(tmp_path, expected_fingerprint):
    run_cli_json(f"{RUN} --steps 20 --checkpoint-interval 0 --out {tmp_path}")
    size_limit = (tmp_path / "checkpoint.npz").stat().st_size + 3000

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))

    completed = run_cli(
        f"{RUN} --checkpoint-interval 0 --out {tmp_path}", preexec_fn=limit_file_size
    )
    assert completed.returncode == 1
    assert "Cannot write" in completed.stderr and "Traceback" not in completed.stderr
    os.truncate(tmp_path / "checkpoint.npz", 1000)
    assert "checkpoint.npz is damaged" in run_cli_json(f"{RUN} --out {tmp_path}")["notes"][0]
    assert read_fingerprint(tmp_path) == expected_fingerprint


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="reads Linux's /proc")
@pytest.mark.parametrize(
    "cpu_limit",
    [
        {"env": os.environ | {"SLURM_CPUS_PER_TASK": "1"}},
        {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])},
    ],
)
def test_one_cpu_gives_one_compute_thread(tmp_path, cpu_limit):
    with start_background_run(
        ENDLESS_RUN.replace("--threads 1", ""), tmp_path, **cpu_limit
    ) as process:
        threads = len(os.listdir(f"/proc/{process.pid}/task"))  # noqa: PTH208
    assert threads == 3  # the other two are idle: the lock heartbeat and the signal watchdog


def test_a_forked_pool_works_after_a_multithreaded_run():
    code = """
import multiprocessing, bhnqs
def compute_energy(U):
    settings = dict(steps=5, samples=4096, target_error=0.01, threads=2)
    return bhnqs.run(shape=4, U=U, ansatz="jastrow", **settings).energy.mean
compute_energy(1)
with multiprocessing.get_context("fork").Pool(2) as pool:
    energies = pool.map(compute_energy, [0, 2, 4, 16])
assert energies == sorted(energies), energies
"""
    completed = run_python(code)
    assert completed.returncode == 0, completed.stderr


def test_a_run_resumes_with_a_different_rank_count(tmp_path):
    arguments = f"run {FAST_OPTIONS} --seed 5 --compare-exact --out {tmp_path}"
    for ranks, steps in ((2, 10), (1, 20), (3, 25)):
        result = run_cli_json(
            f"{arguments} --steps {steps} --mpi", launcher=build_mpi_launcher(ranks)
        )
        assert (result["ranks"], result["steps"]) == (ranks, steps)
        energy = result["energy"]
        assert abs(energy["mean"] - result["comparison"]["summed_energy"]) < 5 * energy["error"]
    with (tmp_path / "history.csv").open() as file:
        rows = [(row["stage"], row["step"]) for row in csv.DictReader(file)]
    assert len(set(rows)) == len(rows) >= 25


def test_only_one_rank_prints_an_input_error(tmp_path):
    completed = run_cli(
        f"run {FAST_OPTIONS} --renyi 9 --mpi", launcher=build_mpi_launcher(2), cwd=tmp_path
    )
    assert completed.returncode == 2 and completed.stderr.count("site 9") == 1


def test_ranks_share_the_points_of_a_scan(tmp_path):
    arguments = f"scan {FAST_OPTIONS} --U 1:3 --steps 3 --mpi"
    points = run_cli_json(arguments, launcher=build_mpi_launcher(2), cwd=tmp_path)["points"]
    assert [(point["U"], point["ranks"]) for point in points] == [(1, 1), (2, 1), (3, 1)]
    assert [bool(point["settings"]["init"]) for point in points] == [False, False, True]
    assert len(list((tmp_path / "runs").iterdir())) == 1


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_no_two_ranks_or_seeds_share_a_random_stream(ranks):
    model, stream_states = bhnqs.BoseHubbard(bhnqs.Lattice.chain(4), U=4), []
    for seed, rank in np.ndindex(2, ranks):
        communicator = Communicator()
        communicator.rank, communicator.size = rank, ranks
        sampler = Sampler(
            model, SamplingSettings(chains=10), Job(1, communicator), derive_seed(seed, "ansatz")
        )
        stream_states += sampler.streams.ravel().tolist()
    assert len(set(stream_states)) == len(stream_states) == 2 * 10 * 4


def test_a_network_that_exceeds_the_memory_allocation_is_rejected(tmp_path):
    arguments = "run --shape 32x32 --U 20 --trap 0.01 --ansatz HD --alpha 8 --threads 1"
    completed = run_cli(arguments, env=os.environ | {"SLURM_MEM_PER_NODE": "4096"}, cwd=tmp_path)
    assert (
        completed.returncode == 2
        and "memory" in completed.stderr
        and "Traceback" not in completed.stderr
    )
    assert not list(tmp_path.iterdir())


def test_all_solvers_agree_on_two_sites():
    model = bhnqs.BoseHubbard(bhnqs.Lattice.chain(2, boundary="open"), U=4)
    run = bhnqs.run(model, "gutzwiller", seed=0, threads=1)
    projected = bhnqs.project(run, seed=0, threads=1)
    for result in (bhnqs.exact(model, threads=1), run, projected):
        assert result.energy.mean == pytest.approx(-0.82842712, abs=5e-4)
