"""The limits that Linux control groups, of version 1 or 2, set for this process."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIP_FILE = Path("/proc/self/cgroup")
_MOUNT_POINT = Path("/sys/fs/cgroup")


def read_memory_limit() -> float:
    """Return the limit in bytes, or infinity if there is none."""
    limits = [*_read_limits("", "memory.max"), *_read_limits("memory", "memory.limit_in_bytes")]
    return min((byte_count for (byte_count,) in limits), default=math.inf)


def read_cpu_quota() -> float:
    """Return the CPU seconds allowed per second, or infinity if there is no quota."""
    limits = [
        *_read_limits("", "cpu.max"),
        *_read_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min((quota / period for quota, period in limits), default=math.inf)


def _read_limits(controller: str, *file_names: str) -> Iterator[list[int]]:
    """Yield the integers in `file_names` for each enclosing group that sets a limit."""
    for group in _list_groups(controller):
        # A group without a limit has no such file, or the file contains "max" or -1.
        with contextlib.suppress(OSError, ValueError):
            fields = " ".join((group / name).read_text() for name in file_names).split()
            if min(values := list(map(int, fields))) > 0:
                yield values


def _list_groups(controller: str) -> Iterator[Path]:
    """Yield this process's group and its ancestors. `controller` is empty for version 2."""
    lines = _MEMBERSHIP_FILE.read_text().splitlines() if _MEMBERSHIP_FILE.exists() else []
    for line in lines:
        _, controllers, name = line.split(":", 2)
        if controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (_MOUNT_POINT / controller / level for level in (group, *group.parents))
