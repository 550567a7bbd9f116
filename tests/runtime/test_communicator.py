import os

from command_line import FAST_OPTIONS, build_mpi_launcher, run_cli, run_python

PRELUDE = """
import os, signal, numpy as np
from bhnqs.runtime import Stopped
from bhnqs.runtime.session import open_session
from bhnqs.settings import ExecutionSettings
"""


def test_collectives_agree_and_a_signal_to_one_rank_stops_all(tmp_path):
    code = """
try:
    with open_session(ExecutionSettings(mpi=True, out="run")) as session, session.open_job() as job:
        communicator = job.communicator
        rank = communicator.rank
        for row_count in (2, 7):  # with two rows, one rank's slice is empty
            array = np.arange(row_count * 2, dtype=np.uint8).reshape(row_count, 2)
            local_rows = array[communicator.get_local_slice(row_count)]
            assert np.array_equal(communicator.allgather(local_rows), array)
        assert communicator.allreduce_sum(rank) == 3
        assert communicator.allreduce_max([rank, -rank]).tolist() == [2, 0]
        strided = (np.eye(2) * 1j)[:, ::-1]
        assert np.array_equal(communicator.allreduce_sum(strided), 3 * strided)
        for step in range(100):
            if step == 5 and rank == 2:
                os.kill(os.getpid(), signal.SIGUSR1)
            job.save_checkpoint(lambda: {"ranks": communicator.allgather([rank])})
except Stopped as stop:
    os.write(1, f"{step} {stop.signal_number == signal.SIGUSR1};".encode())
"""
    process = run_python(PRELUDE + code, launcher=build_mpi_launcher(3), cwd=tmp_path)
    assert (process.returncode, process.stdout) == (0, "5 True;" * 3), process.stderr
    assert (tmp_path / "run/checkpoint.npz").exists()


def test_a_failing_rank_aborts_the_job():
    code = """
with open_session(ExecutionSettings(mpi=True)) as session:
    session.communicator.allreduce_sum(1 / (1 - session.communicator.rank))
"""
    process = run_python(PRELUDE + code, launcher=build_mpi_launcher(2))
    assert process.returncode != 0
    assert "Rank 1 aborts the job" in process.stderr and "ZeroDivisionError" in process.stderr


def test_mpi4py_is_required_only_with_mpi():
    code = """
import sys
sys.modules["mpi4py"] = None
from bhnqs.runtime.communicator import create_communicator
print(create_communicator(mpi=False).size)
create_communicator(mpi=True)
"""
    process = run_python(code)
    assert process.stdout == "1\n"
    assert "InputError: `mpi=True` requires mpi4py" in process.stderr


def test_the_mpich_package_under_a_pmix_launcher_is_rejected(tmp_path):
    process = run_cli(
        f"run {FAST_OPTIONS} --mpi", env=os.environ | {"PMIX_NAMESPACE": "job"}, cwd=tmp_path
    )
    assert process.returncode == 2 and "pip uninstall mpich" in process.stderr


def test_a_launcher_that_does_not_match_the_mpi_library_is_rejected(tmp_path):
    srun_environment = os.environ | {"SLURM_STEP_NUM_TASKS": "2"}
    process = run_cli(f"run {FAST_OPTIONS} --mpi", env=srun_environment, cwd=tmp_path)
    assert process.returncode == 2 and "srun --mpi=pmi2" in process.stderr
    assert "pip uninstall mpich" in process.stderr
    assert not list(tmp_path.iterdir())
