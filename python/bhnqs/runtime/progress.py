"""Progress on standard error: a bar on a terminal, occasional lines in a log, or no output.

Write errors are ignored: a closed terminal or pipe must not end the calculation.
"""

import contextlib
import sys
import time
from collections.abc import Callable

lazy from rich import console, progress


class Progress:
    """The base class, which prints nothing."""

    def show_progress(self, stage: str, completed: float, total: float | None, text: str) -> None:
        pass

    def show_note(self, text: str) -> None:
        pass

    def close(self) -> None:
        pass


class LogProgress(Progress):
    """Prints a line when a stage starts, then at intervals that grow from 5 s to 600 s."""

    def __init__(self, format_note: Callable[[str], str] = str) -> None:
        self._format_note = format_note
        self._start_time = time.monotonic()
        self._stage: str | None = None
        self._next_line_seconds = 0.0

    def show_progress(self, stage: str, completed: float, total: float | None, text: str) -> None:
        if not (completed or total):
            return  # the call reports only that the stage has started
        elapsed_seconds = time.monotonic() - self._start_time
        if stage != self._stage or elapsed_seconds >= self._next_line_seconds:
            self._stage = stage
            self._next_line_seconds = elapsed_seconds + min(max(5.0, elapsed_seconds / 10), 600.0)
            percentage = f" {min(completed / total, 1):.0%}" if total else ""
            self._print_line(f"[{elapsed_seconds:5.0f} s] {stage}{percentage}  {text}")

    def show_note(self, text: str) -> None:
        self._print_line(self._format_note(text))

    def _print_line(self, text: str) -> None:
        with contextlib.suppress(OSError):
            print(text, file=sys.stderr, flush=True)


class TerminalProgress(Progress):
    def __init__(self, format_note: Callable[[str], str] = str) -> None:
        self._format_note = format_note
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[text]}", markup=False),
            console=console.Console(stderr=True),
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,
        )
        self._task_key: tuple[str, bool] | None = None

    def show_progress(self, stage: str, completed: float, total: float | None, text: str) -> None:
        # Rich cannot reset a task's total to None, so the task is replaced.
        if (stage, total is None) != self._task_key:
            self._task_key = (stage, total is None)
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            with contextlib.suppress(OSError):  # `add_task` registers the task before it draws
                self._bar.add_task(stage, total=total, text=text)
                self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=completed, total=total, text=text)

    def show_note(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._bar.console.print(
                self._format_note(text), markup=False, highlight=False, emoji=False, soft_wrap=True
            )

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._bar.stop()


def create_progress(is_enabled: bool, format_note: Callable[[str], str] = str) -> Progress:
    """Return a terminal or log display for stderr. It applies `format_note` to each note."""
    if not is_enabled:
        return Progress()
    return TerminalProgress(format_note) if sys.stderr.isatty() else LogProgress(format_note)
