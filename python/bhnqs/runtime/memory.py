"""The memory limit of this process."""

import os
import resource
import sys

from bhnqs.errors import InputError
from bhnqs.runtime.control_groups import read_memory_limit
from bhnqs.runtime.threads import read_integer_variable


def check_memory(byte_count: float, description: str, remedy: str) -> None:
    """Raise InputError if `byte_count` exceeds the limit. `description` names the allocation."""
    if byte_count > (limit := get_memory_limit()):
        raise InputError(
            f"{description[:1].upper()}{description[1:]} would need about "
            f"{_format_size(byte_count)} of memory, and the limit for this process is "
            f"{_format_size(limit)}; {remedy.rstrip('.')}."
        )


def get_memory_limit() -> float:
    """Return the minimum of physical memory and the limits of ulimit, control groups and Slurm."""
    limits: list[float] = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(resource.RLIMIT_AS)[0], read_memory_limit()]
    limits.append(read_integer_variable("SLURM_MEM_PER_NODE") * 2**20)
    # Slurm enforces --mem-per-cpu on the total of a node's CPUs, not on each task.
    cpu_count = max(map(read_integer_variable, ("SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK")))
    limits.append(read_integer_variable("SLURM_MEM_PER_CPU") * cpu_count * 2**20)
    return min(limit for limit in limits if limit > 0)


def _format_size(byte_count: float) -> str:
    size = min(byte_count, sys.float_info.max)  # an integer can exceed the range of a float
    unit, scale = ("TB", 1e12) if size >= 1e12 else ("GB", 1e9) if size >= 1e9 else ("MB", 1e6)
    return f"{size / scale:.3g} {unit}"
