"""Helpers that run the command line, in a subprocess or in the test's own process."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

import bhnqs
from bhnqs.cli import main
lazy from bhnqs.runtime.tree import compute_tree_digest

BHNQS = [sys.executable, "-m", "bhnqs"]
MPIEXEC = str(Path(sys.executable).with_name("mpiexec"))
TIMEOUT = 120

RING = "--shape 4 --U 4 --threads 1"
RING_ENERGY = -3.97651301  # the exact ground-state energy of RING
FAST_OPTIONS = f"{RING} --ansatz jastrow --samples 256 --target-error 0.01"


def build_mpi_launcher(count):
    return [MPIEXEC, "-n", str(count)]


def start_cli(arguments, launcher=(), program=BHNQS, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    command = [*launcher, *program, *arguments.split()]
    return subprocess.Popen(command, text=True, **(pipes | options))


def wait_for_exit(process):
    try:
        stdout, stderr = process.communicate(timeout=TIMEOUT)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run_cli(arguments, **options):
    return wait_for_exit(start_cli(arguments, **options))


def invoke_cli(arguments):
    """Run the command line in this process. An unexpected exception propagates."""
    with mock.patch.dict(os.environ):
        return CliRunner().invoke(main, arguments, catch_exceptions=False)


def run_python(code, **options):
    return run_cli("", program=[sys.executable, "-c", code], **options)


def run_cli_json(arguments, **options):
    completed = run_cli(f"{arguments} --json", **options)
    assert completed.returncode == 0, completed.stderr
    return json.loads(completed.stdout)


def wait_until(condition, process):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            raise AssertionError(f"The process ended or hung: {wait_for_exit(process).stderr}")
        time.sleep(0.002)


def count_history_rows(directory):
    path = directory / "history.csv"
    return path.read_text().count("\n") - 1 if path.exists() else 0


def read_fingerprint(directory):
    """Return the parts of a stored run that must be bit-identical when it is repeated."""
    result = bhnqs.load(directory)
    values = {
        key: value for key, value in result.to_dict().items() if key not in ("seconds", "notes")
    }
    return (
        values,
        compute_tree_digest(result.state.to_tree()),
        (directory / "history.csv").read_text(),
    )
