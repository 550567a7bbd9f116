"""The thread counts of the C++ core and of BLAS."""

import contextlib
import importlib
import os
from collections.abc import Iterator

lazy from threadpoolctl import threadpool_limits

from bhnqs import _cpu  # type: ignore[attr-defined]
from bhnqs.runtime.control_groups import read_cpu_quota

_is_forked = False


def _record_fork() -> None:
    global _is_forked
    _is_forked = True


def _unbind_main_thread() -> None:
    """Give the main thread the CPUs of all OpenMP places.

    With OMP_PROC_BIND or OMP_PLACES, loading the OpenMP runtime binds it to the first place. That
    affinity would determine the default thread count, and child processes would inherit it.
    """
    if place_cpus := _cpu.get_place_cpus():
        os.sched_setaffinity(0, place_cpus)


os.register_at_fork(after_in_child=_record_fork)
_unbind_main_thread()


def get_allowed_cpus() -> frozenset[int]:
    if hasattr(os, "sched_getaffinity"):  # macOS lacks it
        return frozenset(os.sched_getaffinity(0))
    return frozenset(range(os.cpu_count() or 1))


def read_integer_variable(name: str) -> int:
    """Return the environment variable's first comma-separated integer, or 0 if it has none."""
    text = os.environ.get(name, "").split(",")[0].strip()
    return int(text) if text.isdecimal() else 0


def get_default_thread_count(process_count: int = 1) -> int:
    """Return the thread count that the affinity, the CPU quota, Slurm and OpenMP all allow.

    `process_count` processes divide the affinity and the quota, which is rounded to whole CPUs.
    """
    cpu_count = round(min(len(get_allowed_cpus()), read_cpu_quota()))
    limits = filter(None, map(read_integer_variable, ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS")))
    return resolve_thread_count(min([max(1, cpu_count // process_count), *limits]))


def resolve_thread_count(requested_count: int | None, process_count: int = 1) -> int:
    """Return the thread count for the core: `requested_count`, or else the default."""
    # A forked process lacks OpenMP's worker threads, so a parallel region would deadlock.
    return 1 if _is_forked else requested_count or get_default_thread_count(process_count)


@contextlib.contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, since its idle threads busy-wait on the CPUs that the core uses."""
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        # SciPy bundles a separate BLAS, and threadpoolctl limits only loaded libraries.
        importlib.import_module("scipy.linalg")
    with threadpool_limits(1, user_api="blas"):
        yield
