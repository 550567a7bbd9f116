"""The exceptions that bhnqs raises.

A message writes a setting as `n_max`, or with its value as `n_max=3`, in backticks. The command
line displays these as options.
"""

from pathlib import Path


class InputError(ValueError):
    """Invalid or unreadable input. The message gives the value, the limit and the remedy."""


class CalculationError(RuntimeError):
    """A calculation failed to produce a reliable result."""


class StorageError(CalculationError):
    """The output directory cannot be written. Unlike a numerical failure, a retry can succeed."""


class DamagedFileError(InputError):
    """A stored file was read completely, but its content fails a checksum or cannot be parsed."""

    def __init__(
        self,
        path: Path,
        reason: str,
        remedy: str = "Restore it from a backup, or use another directory.",
    ) -> None:
        super().__init__(path, reason, remedy)
        self.path, self.reason, self.remedy = path, reason, remedy

    @property
    def description(self) -> str:
        return f"{self.path} is damaged ({self.reason})."

    def __str__(self) -> str:
        return f"{self.description} {self.remedy}"
