"""Runs a child process, and measures its time and peak memory.

A child's peak memory is at least its parent's, so the parent imports neither NumPy nor bhnqs.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCHMARKS_DIRECTORY = Path(__file__).resolve().parent
BIN_DIRECTORY = Path(sys.executable).parent
_TIMEOUT_SECONDS = 600
_TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory(prefix="bhnqs-benchmarks-")


@dataclass(frozen=True)
class ResourceUsage:
    wall_time: float  # seconds
    cpu_time: float  # seconds
    peak_memory: float  # resident, in MB
    output: str

    @property
    def report(self) -> dict[str, Any]:
        """The JSON on the last line of the output."""
        return json.loads(self.output.splitlines()[-1])


def create_temporary_path() -> Path:
    """Return a path that does not exist yet. It is removed when this process exits."""
    return Path(tempfile.mkdtemp(dir=_TEMPORARY_DIRECTORY.name), "out")


def run_process(
    *command: object, one_core: bool = False, expected_status: int = 0
) -> ResourceUsage:
    """Raise unless `command` exits with `expected_status`. `one_core` pins it to one core."""
    cpu_set = {min(os.sched_getaffinity(0))}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as stderr_file:
        start = time.perf_counter()
        child = subprocess.Popen(
            [str(argument) for argument in command],
            stdout=output,
            stderr=stderr_file,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            preexec_fn=(lambda: os.sched_setaffinity(0, cpu_set)) if one_core else None,
        )
        kill_timer = threading.Timer(_TIMEOUT_SECONDS, child.kill)
        kill_timer.start()
        try:
            _, wait_status, usage = os.wait4(child.pid, 0)
        finally:
            kill_timer.cancel()
        wall_time = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(wait_status)
        output.seek(0)
        stderr_file.seek(0)
        if wall_time >= _TIMEOUT_SECONDS:
            raise RuntimeError(f"timed out after {_TIMEOUT_SECONDS} s")
        if child.returncode != expected_status:
            last_line = stderr_file.read().strip().rpartition("\n")[2]
            raise RuntimeError(f"exit status {child.returncode}, {wall_time:.0f} s: {last_line}")
        cpu_time = usage.ru_utime + usage.ru_stime
        return ResourceUsage(wall_time, cpu_time, usage.ru_maxrss / 1024, output.read())


def run_benchmark_function(name: str, ranks: int = 0, **arguments: Any) -> ResourceUsage:
    """Run the function `name` of timers.py in a new process, or on `ranks` MPI ranks."""
    launcher = [BIN_DIRECTORY / "mpiexec", "-n", ranks] if ranks else []
    encoded = json.dumps(arguments, default=str)
    return run_process(*launcher, sys.executable, BENCHMARKS_DIRECTORY / "timers.py", name, encoded)


def require_two_cores() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        raise RuntimeError("this benchmark needs two cores")
