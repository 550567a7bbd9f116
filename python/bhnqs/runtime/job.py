"""A solver's interface to threads, ranks, checkpoints, history and progress."""

import contextlib
import copy
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bhnqs.runtime.checkpoints import read_checkpoint, write_checkpoint
from bhnqs.runtime.communicator import Communicator
from bhnqs.runtime.history import Columns, History
from bhnqs.runtime.progress import Progress
from bhnqs.runtime.stopping import StopController, Stopped
from bhnqs.runtime.threads import resolve_thread_count
from bhnqs.runtime.tree import Tree

HISTORY_FILE_NAME = "history.csv"
# Between checkpoints a snapshot is kept in memory, and written if a signal interrupts a step.
_MIN_SNAPSHOT_INTERVAL_SECONDS = 0.5
_MAX_SNAPSHOT_TIME_FRACTION = 0.01


@dataclass
class _SharedJobState:
    """The state that all stages of a job share. Times are values of `time.monotonic`."""

    history: History
    next_write_time: float
    next_snapshot_time: float = 0.0
    start_time: float = field(default_factory=time.monotonic)  # minus the time of earlier attempts
    snapshots: dict[str, Tree] = field(default_factory=dict)  # by stage name
    notes: list[str] = field(default_factory=list)
    snapshot_row_count: int = 0  # the length of `history` at the latest snapshot
    is_dirty: bool = False  # whether `snapshots` has changed since the last write
    # Protects `snapshots`, which the watchdog thread writes to disk after a signal.
    lock: threading.RLock = field(default_factory=threading.RLock)


class Job:
    """`Job()` uses one process with the default thread count, and prints and writes nothing."""

    def __init__(
        self,
        threads: int | None = None,
        communicator: Communicator | None = None,
        directory: Path | None = None,
        checkpoint_interval: float = 60.0,
        stop_controller: StopController | None = None,
        progress: Progress | None = None,
        label: str = "",
    ) -> None:
        self.threads = resolve_thread_count(threads)
        self.communicator = communicator or Communicator()
        self.directory = directory
        self.name = ""
        self.check_lock: Callable[[], None] = lambda: None  # raises if the directory lock is lost
        self._auxiliary_notes: list[str] | None = None
        self._checkpoint_interval = checkpoint_interval
        self._stop_controller = stop_controller or StopController()
        self._progress = progress or Progress()
        self._label = label
        self._write_directory = directory if self.communicator.rank == 0 else None
        history = History(self._write_directory and self._write_directory / HISTORY_FILE_NAME)
        self._shared = _SharedJobState(history, time.monotonic() + checkpoint_interval)

    def create_stage(self, name: str) -> Job:
        """Return a view of this job for one stage, named `self.name`/`name`."""
        stage = copy.copy(self)
        stage.name = f"{self.name}/{name}" if self.name else name
        return stage

    def create_auxiliary_stage(self, name: str, notes: list[str]) -> Job:
        """Return a stage that records no history, and appends its notes to `notes`."""
        stage = self.create_stage(name)
        stage._auxiliary_notes = notes
        return stage

    def load_state(self) -> Tree | None:
        """Return a copy of the state that this stage last saved, if any."""
        return copy.deepcopy(self._shared.snapshots.get(self.name))

    def save_state(self, tree: Tree) -> None:
        """Store a copy of `tree` as this stage's state in all later checkpoints."""
        shared = self._shared
        with self._stop_controller.defer_interrupts(), shared.lock:
            shared.snapshots[self.name] = copy.deepcopy(tree)
            shared.snapshot_row_count, shared.is_dirty = len(shared.history), True

    def save_checkpoint(self, create_snapshot: Callable[[], Tree]) -> None:
        """Mark a point from which the stage can resume. All ranks must call this method.

        `create_snapshot` must have no side effects: it is called only when a snapshot is due, and
        then on all ranks. If any rank has a stop request, write a checkpoint and raise `Stopped`.
        """
        shared, now = self._shared, time.monotonic()
        due_flags = now >= shared.next_write_time, now >= shared.next_snapshot_time
        requests = np.array([self._stop_controller.requested_signal, *due_flags], np.int64)
        signal_number, is_write_due, is_snapshot_due = self.communicator.allreduce_max(requests)
        if self.directory and (signal_number or is_write_due or is_snapshot_due):
            self.save_state(create_snapshot())
            interval = (time.monotonic() - now) / _MAX_SNAPSHOT_TIME_FRACTION
            shared.next_snapshot_time = now + max(_MIN_SNAPSHOT_INTERVAL_SECONDS, interval)
            if signal_number or is_write_due:
                self.flush()
        if signal_number:
            raise Stopped(int(signal_number))

    def finalise_stage(self, tree: Tree) -> None:
        """Save `tree` as this stage's state, and delete the states of its nested stages."""
        snapshots = self._shared.snapshots
        with self._stop_controller.defer_interrupts(), self._shared.lock:
            self.save_state(tree)
            for name in [name for name in snapshots if name.startswith(f"{self.name}/")]:
                del snapshots[name]

    def record_step(self, row: dict[str, float]) -> None:
        self.check_lock()
        if self._auxiliary_notes is None:
            self._shared.history.append({"stage": self.name, **row})

    def report_progress(self, completed: float, total: float | None, text: str) -> None:
        self._progress.show_progress(f"{self._label} {self.name}".strip(), completed, total, text)

    def add_note(self, text: str) -> None:
        """Display `text` and store it for the result, unless it is a duplicate."""
        if self._auxiliary_notes is not None:
            self._auxiliary_notes.append(text)
        elif text not in self._shared.notes:
            self._shared.notes.append(text)
            self._progress.show_note(f"{self._label}: {text}" if self._label else text)

    # The members below are for the workflow that owns the job.

    @property
    def notes(self) -> list[str]:
        return list(self._shared.notes)

    @property
    def history(self) -> Columns:
        return self._shared.history.to_columns()

    @property
    def elapsed_seconds(self) -> float:
        """The wall-clock time of the job, including earlier attempts."""
        return time.monotonic() - self._shared.start_time

    def load_checkpoint(self) -> None:
        """Restore the directory's checkpoint, and discard the history rows recorded after it."""
        if not (directory := self.directory):
            return
        shared = self._shared
        stored = self.communicator.run_on_root(lambda: read_checkpoint(directory, self.add_note))
        shared.history.replace_rows(stored["history"] if stored else {})
        if stored:
            shared.snapshots, shared.snapshot_row_count = stored["stages"], len(shared.history)
            shared.notes[:0] = stored["notes"]
            shared.start_time -= stored["seconds"]
            self._progress.show_note(f"Resuming from the checkpoint in {directory}.")

    def flush(self) -> None:
        """Write the latest snapshots as a checkpoint, unless they are already on disk."""
        with self._stop_controller.defer_interrupts():
            self._write_snapshots()

    @contextlib.contextmanager
    def flush_on_signal(self) -> Iterator[None]:
        """Within the context, a signal writes the latest snapshots while the solver continues."""
        try:
            with self._stop_controller.save_on_signal(self._write_snapshots):
                yield
        finally:
            with self._shared.lock:  # no write may continue after the directory is unlocked
                self._shared.is_dirty = False

    def _write_snapshots(self) -> None:
        shared = self._shared
        with shared.lock:
            if self._write_directory and shared.is_dirty:
                self.check_lock()
                tree = {
                    "stages": shared.snapshots,
                    "history": shared.history.to_columns(shared.snapshot_row_count),
                    "notes": shared.notes,
                    "seconds": self.elapsed_seconds,
                }
                write_checkpoint(self._write_directory, tree)
            shared.is_dirty = False
            shared.next_write_time = time.monotonic() + self._checkpoint_interval
