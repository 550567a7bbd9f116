"""Runs independent tasks in forked worker processes, which stop when their parent does."""

import contextlib
import multiprocessing
import os
import threading
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, ProcessPoolExecutor, wait
from typing import Any

from bhnqs.errors import CalculationError
from bhnqs.runtime.stopping import StopController, Stopped

_POLL_INTERVAL_SECONDS = 0.05
_SEND_TIMEOUT_SECONDS = 0.2  # delays a stopped worker's exit, so that its last output is sent

# The state of a worker process.
_task_function: Callable[[int], Any]
_task_lock = threading.Lock()  # held while a task runs
_signal_handlers = contextlib.ExitStack()  # stays open until the process exits


def can_fork() -> bool:
    has_fork = "fork" in multiprocessing.get_all_start_methods()
    return has_fork and not multiprocessing.current_process().daemon


def run_in_processes[Output](
    run_task: Callable[[int], Output],
    task_count: int,
    process_count: int,
    stop_controller: StopController,
) -> Generator[tuple[int, Output]]:
    """Yield `(index, run_task(index))` for each task index, in order of completion.

    The workers inherit `run_task` through the fork, so only its outputs must be picklable.
    """
    other_children = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork")
    executor = ProcessPoolExecutor(
        process_count, context, _initialise_worker, (run_task, stop_controller)
    )
    workers = set()
    try:
        try:
            pending = {executor.submit(_run_task, index): index for index in range(task_count)}
            workers = set(multiprocessing.active_children()) - other_children
            while pending:
                completed, _ = wait(pending, _POLL_INTERVAL_SECONDS, FIRST_COMPLETED)
                if stop_controller.requested_signal:
                    raise Stopped(stop_controller.requested_signal)
                for future in completed:
                    yield pending.pop(future), future.result()
            executor.shutdown()
        finally:
            # `executor.terminate_workers` would return before the checkpoints are written.
            with stop_controller.defer_interrupts():
                for worker in workers:
                    worker.terminate()
                executor.shutdown(cancel_futures=True)
    except BrokenExecutor:
        status = min((worker.exitcode or 0 for worker in workers), default=1)
        if status > 128:
            raise Stopped(stop_controller.requested_signal or status - 128) from None
        raise CalculationError(
            f"A worker process exited with status {status}. If it ran out of memory, reduce "
            "`threads`; the same command resumes from the checkpoints."
        ) from None


def _initialise_worker(run_task: Callable[[int], Any], stop_controller: StopController) -> None:
    global _task_function
    _task_function = run_task
    _signal_handlers.enter_context(stop_controller.handle_signals())
    threading.Thread(target=_exit_when_stopped, args=(stop_controller,), daemon=True).start()


def _run_task(index: int) -> Any:
    with _task_lock:
        return _task_function(index)


def _exit_when_stopped(stop_controller: StopController) -> None:
    """Exit between tasks after a stop signal, and immediately if the parent process dies.

    An orphaned worker would keep the lock on its output directory.
    """
    parent = multiprocessing.parent_process()
    while parent and parent.is_alive():
        if stop_controller.requested_signal and _task_lock.acquire(blocking=False):
            with stop_controller.defer_interrupts():
                parent.join(_SEND_TIMEOUT_SECONDS)
                os._exit(128 + stop_controller.requested_signal)
        parent.join(_POLL_INTERVAL_SECONDS)
    os._exit(1)
