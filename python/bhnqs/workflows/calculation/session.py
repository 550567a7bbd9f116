"""Opens the session of a command."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar

from bhnqs.runtime.session import Session, open_session
from bhnqs.settings import ExecutionSettings
from bhnqs.workflows.request import Arguments

# The command line sets this, to display the settings in progress notes as options.
NOTE_FORMATTER = ContextVar[Callable[[str], str]]("note_formatter", default=str)


def open_command_session(arguments: Arguments) -> AbstractContextManager[Session]:
    execution = ExecutionSettings.from_mapping(arguments.values)
    return open_session(execution, format_note=NOTE_FORMATTER.get())
