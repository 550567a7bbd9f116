"""One writer per directory, without file-system locks, which clusters often lack.

The writer creates the lock file `claim.N`, which names its host and process, and updates its
modification time as a heartbeat. The lock is stale if that process has exited on this host, or if
the heartbeat from another host is older than `LEASE_DURATION_SECONDS`. The next writer creates
`claim.N+1` exclusively, so only one of several contenders acquires the lock.
"""

import contextlib
import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bhnqs.errors import InputError, StorageError
from bhnqs.runtime.files import TEMPORARY_SUFFIX, translate_write_errors

HEARTBEAT_SECONDS = 3.0
LEASE_DURATION_SECONDS = 60.0


class DirectoryLockedError(InputError):
    """Another process is writing to the directory."""

    @classmethod
    def from_owner(cls, directory: Path, owner: dict[str, Any]) -> DirectoryLockedError:
        return cls(
            f"{directory} is in use by process {owner.get('pid')} on {owner.get('host')}. Wait for "
            "it to exit, or change `out`. Processes that share one run require `mpi=True`."
        )


# filelock.SoftFileLease is unsuitable: it must observe a lock from another host for the whole lease
# duration, whatever its age. Here an expired lock is acquired at once, so a requeued job starts
# without delay, and a live one is detected at its next heartbeat, so a scan can skip that point.
class DirectoryLock:
    def __init__(self, directory: Path, show_note: Callable[[str], None]) -> None:
        self._directory = directory
        self._show_note = show_note
        process = {"pid": os.getpid(), "birth": _read_start_time(os.getpid())}
        self._content = json.dumps(_get_host_identity() | process | {"id": uuid.uuid4().hex})
        with translate_write_errors(directory):
            while not self._try_acquire():
                time.sleep(0.01)
            for temporary_path in directory.glob(f".*{TEMPORARY_SUFFIX}"):
                temporary_path.unlink(missing_ok=True)
        self._released = threading.Event()
        self._heartbeat_thread = threading.Thread(target=self._send_heartbeats, daemon=True)
        self._heartbeat_thread.start()

    def check_ownership(self) -> None:
        """Raise StorageError if the lock was lost, as when the lease expires during suspension."""
        if _read_lock_file(self._path) != self._content:
            raise StorageError(
                f"{self._directory} was removed, or another process acquired its lock while this "
                "process was suspended."
            )

    def release(self) -> None:
        self._released.set()
        self._heartbeat_thread.join()
        if _read_lock_file(self._path) == self._content:
            self._path.unlink(missing_ok=True)

    def _list_lock_files(self) -> set[Path]:
        return {path for path in self._directory.glob("claim.*") if path.suffix[1:].isdecimal()}

    def _try_acquire(self) -> bool:
        """Return whether the lock was acquired; False means a race with another contender."""
        stale_locks = {path: self._wait_until_stale(path) for path in self._list_lock_files()}
        number = max((int(path.suffix[1:]) for path in stale_locks), default=0) + 1
        self._path = self._directory / f"claim.{number}"
        try:
            self._path.touch(exist_ok=False)
        except FileExistsError:
            return False
        is_acquired = False
        try:
            self._path.write_text(self._content)
            other_paths = self._list_lock_files() - {self._path}
            other_locks = {path: _read_lock_file(path) for path in other_paths}
            is_acquired = other_locks.items() <= stale_locks.items()
        finally:
            for path in stale_locks if is_acquired else [self._path]:
                path.unlink(missing_ok=True)
        return is_acquired

    def _wait_until_stale(self, path: Path) -> str | None:
        """Return the lock file's content once it is stale; raise if its owner is running."""
        first_heartbeat = None
        while (content := _read_lock_file(path)) is not None:
            owner, heartbeat = {}, 0.0
            # The file may have been deleted, or be incomplete during a write or after a crash.
            with contextlib.suppress(FileNotFoundError, ValueError):
                heartbeat = path.stat().st_mtime
                owner = json.loads(content)
            if _get_host_identity().items() <= owner.items():
                if _read_start_time(owner["pid"]) != owner["birth"]:
                    break
                raise DirectoryLockedError.from_owner(self._directory, owner)
            if self._read_file_system_time() - heartbeat > LEASE_DURATION_SECONDS:
                break
            if owner and first_heartbeat is None:
                first_heartbeat = heartbeat
                self._show_note(f"Waiting for a heartbeat from the run on {owner.get('host')}.")
            elif owner and heartbeat != first_heartbeat:
                raise DirectoryLockedError.from_owner(self._directory, owner)
            time.sleep(HEARTBEAT_SECONDS / 10)
        return content

    def _read_file_system_time(self) -> float:
        """Read the clock that timestamps the heartbeats, which may differ from this node's."""
        temporary_path = self._directory / f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
        with temporary_path.open("wb") as file:
            current_time = os.fstat(file.fileno()).st_mtime
        temporary_path.unlink(missing_ok=True)
        return current_time

    def _send_heartbeats(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):  # `check_ownership` reports a missing lock file
                os.utime(self._path)


def _read_lock_file(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        return None


def _get_host_identity() -> dict[str, Any]:
    """Return the host name and the PID namespace, which distinguishes containers on one host."""
    path = Path("/proc/self/ns/pid")
    return {"host": socket.gethostname(), "space": path.stat().st_ino if path.exists() else 0}


def _read_start_time(pid: int) -> str | None:
    """Return the process's start time, which detects a reused `pid`, or None if it has exited."""
    try:
        if not Path("/proc/self").exists():
            os.kill(pid, 0)
            return "running"
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except PermissionError:
        return "running"
    except OSError:
        return None
    state, start_time = fields[0], fields[19]
    return None if state in "ZX" else start_time
