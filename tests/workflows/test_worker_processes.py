"""Each test forks from a new interpreter, as the test process may have threads."""

import pytest

from command_line import run_python

SCRIPT = """
import multiprocessing, os, pathlib, signal, time
from bhnqs.runtime.processes import run_in_processes
from bhnqs.runtime.stopping import StopController, Stopped

controller = StopController()

def run_task(index):
    if index == 0:
        while not pathlib.Path("started").exists():
            time.sleep(0.01)
        return FAULT
    pathlib.Path("started").touch()
    while not controller.requested_signal:
        time.sleep(0.01)
    with controller.defer_interrupts():
        time.sleep(0.3)
        pathlib.Path("checkpoint").touch()
    raise Stopped(controller.requested_signal)

try:
    with controller.handle_signals():
        list(run_in_processes(run_task, 2, 2, controller))
except Exception as error:
    print(error, os.path.exists("checkpoint"), len(multiprocessing.active_children()))
"""


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("os.kill(os.getppid(), signal.SIGUSR2)", "Stopped by SIGUSR2"),
        ("os.kill(os.getpid(), signal.SIGUSR2)", "Stopped by SIGUSR2"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "exited with status -9"),
        ("1 / 0", "division by zero"),
    ],
)
def test_a_fault_is_raised_after_the_other_workers_have_written_checkpoints(
    tmp_path, fault, message
):
    completed = run_python(SCRIPT.replace("FAULT", fault), cwd=tmp_path)
    assert message in completed.stdout and completed.stdout.endswith(" True 0\n")
    assert not completed.stderr
