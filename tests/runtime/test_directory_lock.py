import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bhnqs.errors import CalculationError
from bhnqs.runtime import directory_lock
from bhnqs.runtime.directory_lock import DirectoryLock, DirectoryLockedError
from command_line import run_python


def acquire_lock(directory):
    return DirectoryLock(directory, print)


def write_remote_lock_file(directory, age_seconds):
    path = directory / "claim.1"
    path.write_text(json.dumps({"host": "node17", "pid": 42}))
    os.utime(path, (time.time() - age_seconds,) * 2)
    return path


def test_the_lock_is_exclusive_until_released(tmp_path):
    lock = acquire_lock(tmp_path)
    with pytest.raises(DirectoryLockedError, match=f"process {os.getpid()}.*`mpi=True`"):
        acquire_lock(tmp_path)
    lock.release()
    acquire_lock(tmp_path).release()
    assert not list(tmp_path.iterdir())


def test_exactly_one_contender_acquires_a_stale_lock(tmp_path):
    code = """
from pathlib import Path
from bhnqs.runtime.directory_lock import DirectoryLock
DirectoryLock(Path(), print)
"""
    assert run_python(code, cwd=tmp_path).returncode == 0
    assert (tmp_path / "claim.1").exists()
    barrier = threading.Barrier(8)

    def try_acquire_lock(_):
        barrier.wait()
        try:
            return acquire_lock(tmp_path)
        except DirectoryLockedError:
            return None

    with ThreadPoolExecutor(8) as pool:
        (lock,) = filter(None, pool.map(try_acquire_lock, range(8)))
    lock.check_ownership()
    lock.release()


@pytest.mark.parametrize("age_seconds", [59.7, 1000])
def test_a_lock_from_another_host_expires_after_the_lease_duration(tmp_path, age_seconds):
    path = write_remote_lock_file(tmp_path, age_seconds)
    acquire_lock(tmp_path).release()
    assert not path.exists()


def test_a_heartbeat_from_another_host_renews_the_lease(tmp_path, monkeypatch):
    monkeypatch.setattr(directory_lock, "HEARTBEAT_SECONDS", 0.05)
    lock = acquire_lock(tmp_path)
    monkeypatch.setattr(directory_lock.socket, "gethostname", lambda: "node17")
    with pytest.raises(DirectoryLockedError):
        acquire_lock(tmp_path)
    lock.release()


def test_check_ownership_detects_a_lost_lock(tmp_path):
    lock = acquire_lock(tmp_path)
    remote_lock_path = write_remote_lock_file(tmp_path, 0)
    with pytest.raises(CalculationError, match="another process acquired"):
        lock.check_ownership()
    lock.release()
    assert remote_lock_path.exists()
