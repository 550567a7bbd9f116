"""Runs the tasks of a grid, so that the failure of one does not affect the others."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bhnqs.errors import CalculationError, InputError
from bhnqs.results.points import Point, Scan, format_point_name, get_failure_path
from bhnqs.results.result import Result
from bhnqs.runtime import Communicator, Stopped
from bhnqs.runtime.directory_lock import DirectoryLockedError
from bhnqs.runtime.files import write_text
from bhnqs.runtime.processes import run_in_processes
from bhnqs.runtime.session import Session, create_output_directory
from bhnqs.workflows.grid.table import PointTable


class GridAbortedError(InputError):
    """An error that ends the whole grid, instead of being recorded for one task."""


@dataclass(frozen=True)
class TaskOutcome[Output]:
    output: Output | None = None
    error_message: str | None = None
    note: str | None = None  # says that the task failed or was skipped


@dataclass(frozen=True)
class GridRunner[Task: Point, Output]:
    """Calls `compute_output` for each task, with a session whose `out` is the task's directory."""

    session: Session
    compute_output: Callable[[Session, Task], Output]
    table: PointTable[Scan] | None = None  # if given, it is updated and failures are stored
    is_collective: bool = False  # whether all ranks compute each task together
    process_count: int = 1  # above 1, tasks run in forked single-threaded processes
    progress_title: str | None = None  # if given, the count of finished tasks is displayed

    def run_tasks(self, tasks: Sequence[Task]) -> list[TaskOutcome[Output]]:
        """Run this rank's `tasks`, wait for all ranks, and return the outcomes in task order."""
        progress, outcomes = self.session.progress, {}
        try:
            with contextlib.closing(self._generate_outcomes(tasks)) as indexed_outcomes:
                for index, outcome in indexed_outcomes:
                    outcomes[index] = outcome
                    if self.progress_title:
                        name = format_point_name(tasks[index].values)
                        progress.show_progress(self.progress_title, len(outcomes), len(tasks), name)
                    if outcome.note:
                        progress.show_note(outcome.note)
                    if self.table:
                        self.table.update_if_due()
            self.session.communicator.barrier()
        except Stopped, GridAbortedError:
            if self.table:
                with self.session.stop_controller.defer_interrupts():
                    self.table.update_file()
            raise
        return [outcomes[index] for index in range(len(tasks))]

    def _generate_outcomes(
        self, tasks: Sequence[Task]
    ) -> Generator[tuple[int, TaskOutcome[Output]]]:
        run_task = functools.partial(self._run_task, tasks)
        if self.process_count > 1:
            stop_controller = self.session.stop_controller
            return run_in_processes(run_task, len(tasks), self.process_count, stop_controller)
        return ((index, run_task(index)) for index in range(len(tasks)))

    def _run_task(self, tasks: Sequence[Task], index: int) -> TaskOutcome[Output]:
        task = tasks[index]
        name = format_point_name(task.values)
        session = dataclasses.replace(
            self.session,
            communicator=self.session.communicator if self.is_collective else Communicator(),
            threads=1 if self.process_count > 1 else self.session.threads,
            out=task.directory,
            label=name if self.progress_title else f"{index + 1}/{len(tasks)} {name}",
        )
        stop_controller = session.stop_controller
        if stop_signal := session.communicator.run_on_root(
            lambda: stop_controller.requested_signal
        ):
            raise Stopped(stop_signal)
        try:
            outcome = TaskOutcome(self.compute_output(session, task))
        except GridAbortedError:
            raise
        except DirectoryLockedError as error:
            return TaskOutcome(note=f"{session.label} is left to another process: {error}")
        except (InputError, CalculationError, MemoryError) as error:
            message = str(error) or type(error).__name__
            outcome = TaskOutcome(error_message=message, note=f"{session.label} failed: {message}")
        if self.table and task.directory:
            _update_failure_file(task.directory, outcome.error_message)
        return outcome


def report_energy(session: Session, result: Result) -> None:
    session.progress.show_note(f"{session.label}: energy per site {result.energy_per_site}")


def _update_failure_file(task_directory: Path, error_message: str | None) -> None:
    if error_message:
        with create_output_directory(task_directory.parent):
            write_text(get_failure_path(task_directory), error_message)
    else:
        get_failure_path(task_directory).unlink(missing_ok=True)
