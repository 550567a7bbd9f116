"""The resources of one command: its communicator, threads, signal handlers and progress display."""

import contextlib
import signal
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bhnqs.errors import CalculationError, InputError
from bhnqs.runtime.communicator import Communicator, create_communicator
from bhnqs.runtime.directory_lock import DirectoryLock
from bhnqs.runtime.job import Job
from bhnqs.runtime.progress import Progress, create_progress
from bhnqs.runtime.stopping import StopController, Stopped
from bhnqs.runtime.threads import limit_blas_threads, resolve_thread_count
from bhnqs.settings import ExecutionSettings

_EXIT_STATUSES = {KeyboardInterrupt: 130, InputError: 2, CalculationError: 1, MemoryError: 1}


@dataclass(frozen=True)
class Session:
    communicator: Communicator
    threads: int
    out: Path | None
    checkpoint_interval: float
    stop_controller: StopController
    progress: Progress
    label: str = ""  # identifies a scan's job in progress lines and notes

    @contextlib.contextmanager
    def open_job(self) -> Iterator[Job]:
        """Yield a job that holds the lock on `out`, and writes a checkpoint if it is stopped."""
        with contextlib.ExitStack() as stack:
            lock: DirectoryLock | None = None  # only rank 0 holds one

            def lock_directory(directory: Path) -> None:
                nonlocal lock
                stack.enter_context(create_output_directory(directory))
                lock = DirectoryLock(directory, self.progress.show_note)
                stack.callback(lock.release)

            if out := self.out:
                self.communicator.run_on_root(lambda: lock_directory(out))
            job = Job(
                self.threads,
                self.communicator,
                out,
                self.checkpoint_interval,
                self.stop_controller,
                self.progress,
                self.label,
            )
            if lock:
                job.check_lock = lock.check_ownership
            stack.enter_context(job.flush_on_signal())
            try:
                yield job
            except Stopped:
                job.flush()
                raise
            except CalculationError:
                with contextlib.suppress(CalculationError):  # would mask the original error
                    job.flush()
                raise


@contextlib.contextmanager
def open_session(
    execution: ExecutionSettings, format_note: Callable[[str], str] = str
) -> Iterator[Session]:
    stop_controller = StopController(execution.time_limit)
    communicator = create_communicator(execution.mpi)
    progress = create_progress(execution.progress and communicator.rank == 0, format_note)
    thread_count = resolve_thread_count(execution.threads, communicator.sharing_rank_count)
    # Without these settings, the calling program's signal handlers stay installed.
    should_handle_signals = execution.out or execution.time_limit or execution.mpi
    try:
        with (
            contextlib.closing(progress),
            stop_controller.handle_signals() if should_handle_signals else contextlib.nullcontext(),
            limit_blas_threads(),
        ):
            out = communicator.run_on_root(
                lambda: Path(execution.out).expanduser() if execution.out else None
            )
            interval = execution.checkpoint_interval
            yield Session(communicator, thread_count, out, interval, stop_controller, progress)
    except BaseException as error:
        status = get_exit_status(error)
        communicator.synchronise_exit(status or 1, str(error) if status else traceback.format_exc())
        if isinstance(error, Stopped):
            raise _build_signal_exception(error.signal_number) from None
        raise
    if stop_controller.signal:  # it arrived after the last checkpoint; propagate it to the caller
        raise _build_signal_exception(stop_controller.signal)


def _build_signal_exception(signal_number: int) -> BaseException:
    return KeyboardInterrupt() if signal_number == signal.SIGINT else Stopped(signal_number)


def get_exit_status(error: BaseException) -> int | None:
    """Return the process's exit status for `error`, or None if its type is unexpected."""
    if isinstance(error, Stopped):
        return error.status
    return next((status for cls, status in _EXIT_STATUSES.items() if isinstance(error, cls)), None)


@contextlib.contextmanager
def create_output_directory(directory: Path) -> Iterator[None]:
    """Create `directory` and its missing parents. On exit, remove those that are still empty."""
    try:
        missing_paths = [path for path in (directory, *directory.parents) if not path.exists()]
        directory.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Cannot make directory {directory}: {reason}; change `out`.") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            for path in missing_paths:
                path.rmdir()
