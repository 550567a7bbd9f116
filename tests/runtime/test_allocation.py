import math
import os

import pytest

from bhnqs.errors import InputError
from bhnqs.runtime import check_memory, control_groups, get_default_thread_count, memory, threads
from command_line import run_python


@pytest.mark.parametrize(
    ("variables", "process_count", "expected"),
    [
        ({}, 1, 8),
        ({}, 3, 2),
        ({}, 16, 1),
        ({"SLURM_CPUS_PER_TASK": "4", "OMP_NUM_THREADS": "6"}, 1, 4),
        ({"OMP_NUM_THREADS": "3,2"}, 1, 3),
        ({"OMP_NUM_THREADS": "64"}, 1, 8),
        ({"OMP_NUM_THREADS": "", "SLURM_CPUS_PER_TASK": "0"}, 1, 8),
    ],
)
def test_threads_stay_within_the_allocation(monkeypatch, variables, process_count, expected):
    monkeypatch.setattr(threads, "get_allowed_cpus", lambda: frozenset(range(8)))
    monkeypatch.setattr(threads, "read_cpu_quota", lambda: math.inf)
    monkeypatch.setattr(os, "environ", variables)
    assert get_default_thread_count(process_count) == expected


@pytest.fixture
def mount_control_groups(monkeypatch, tmp_path):
    def write_files(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(control_groups, "_MEMBERSHIP_FILE", tmp_path / "membership")
        monkeypatch.setattr(control_groups, "_MOUNT_POINT", tmp_path)

    return write_files


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "120000 100000"}, 1),
        ("0::/", {"cpu.max": "1600000 100000"}, 8),
        ("0::/a/b", {"a/cpu.max": "290000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("2:cpu,cpuacct:/docker/a", {"cpu/cpu.cfs_quota_us": 200, "cpu/cpu.cfs_period_us": 50}, 4),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 8),
    ],
)
def test_threads_stay_within_the_cpu_quota(
    monkeypatch, mount_control_groups, membership, files, expected
):
    mount_control_groups(membership, files)
    monkeypatch.setattr(threads, "get_allowed_cpus", lambda: frozenset(range(8)))
    monkeypatch.setattr(os, "environ", {})
    assert get_default_thread_count() == expected


@pytest.mark.skipif(
    len(threads.get_allowed_cpus()) < 2, reason="binding changes nothing on one CPU"
)
@pytest.mark.parametrize("variables", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}])
@pytest.mark.parametrize("prelude", ["", "import ctypes; ctypes.CDLL('libgomp.so.1')"])
def test_openmp_binding_preserves_the_affinity_of_the_process_and_its_forks(variables, prelude):
    code = f"""{prelude}
import os, bhnqs
from bhnqs.runtime.threads import get_allowed_cpus
bhnqs.exact(shape=8, U=4, threads=2)
print(sorted(get_allowed_cpus()), flush=True)
if os.fork():
    os.wait()
else:
    print(sorted(get_allowed_cpus()))
"""
    process = run_python(code, env=os.environ | variables)
    assert process.stdout == f"{sorted(threads.get_allowed_cpus())}\n" * 2, process.stderr


def test_threads_pinned_to_one_core_give_bit_identical_results():
    code = """
import os, bhnqs
def print_energy():
    settings = dict(ansatz="HD", reference="bec", solver="iterative", steps=30, target_error=0.01)
    print(bhnqs.run(shape=6, U=4, seed=1, threads=2, **settings).energy.mean)
print_energy()
for thread_id in os.listdir("/proc/self/task"):  # OpenMP does not detect this, and busy-waits
    os.sched_setaffinity(int(thread_id), [min(os.sched_getaffinity(0))])
print_energy()
"""
    process = run_python(code)
    assert process.returncode == 0, process.stderr
    unpinned_energy, pinned_energy = process.stdout.split()
    assert unpinned_energy == pinned_energy


def test_every_blas_has_one_thread_within_the_context():
    code = """
import numpy, threadpoolctl
from bhnqs.runtime.threads import limit_blas_threads
with limit_blas_threads():
    import scipy.linalg
    libraries = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
    print({library["num_threads"] for library in libraries})
"""
    assert run_python(code, env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}).stdout == "{1}\n"


def test_check_memory_applies_the_slurm_limit(monkeypatch):
    monkeypatch.setattr(os, "environ", {"SLURM_MEM_PER_CPU": "100", "SLURM_CPUS_PER_TASK": "2"})
    check_memory(2e8, "this", "shrink it")
    with pytest.raises(InputError, match=r"This would need about 3 GB .* 210 MB; shrink it\."):
        check_memory(3e9, "this", "shrink it")
    with pytest.raises(InputError):
        check_memory(10**400, "this", "shrink it")


@pytest.mark.parametrize(
    ("variables", "expected_megabytes"),
    [
        ({"SLURM_CPUS_PER_TASK": "1", "SLURM_CPUS_ON_NODE": "4"}, 400),
        ({"SLURM_CPUS_ON_NODE": "3"}, 300),
        ({}, 500),  # the shell of salloc, which is outside the allocation
    ],
)
def test_memory_per_cpu_counts_all_cpus_on_the_node(monkeypatch, variables, expected_megabytes):
    monkeypatch.setattr(memory, "read_memory_limit", lambda: 500 * 2**20)
    monkeypatch.setattr(os, "environ", {"SLURM_MEM_PER_CPU": "100"} | variables)
    assert memory.get_memory_limit() == expected_megabytes * 2**20


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": 123456, "job/step/memory.max": "max"}),
        ("4:memory:/job/step", {"memory/job/memory.limit_in_bytes": 123456}),
    ],
)
def test_memory_limit_includes_enclosing_control_groups(mount_control_groups, membership, files):
    mount_control_groups(membership, files)
    assert memory.get_memory_limit() == 123456
