"""The rows that solvers record, one per step, and their CSV file."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.errors import DamagedFileError
from bhnqs.runtime.files import format_csv, read_file, translate_write_errors, write_text

type Columns = dict[str, NDArray[Any]]


class History:
    """The rows in memory, mirrored to `path`. On resuming, a checkpoint restores both."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._rows: list[dict[str, Any]] = []
        self._column_names = ["stage"]

    def __len__(self) -> int:
        return len(self._rows)

    def append(self, row: dict[str, Any]) -> None:
        self._rows.append(row)
        new_names = [name for name in row if name not in self._column_names]
        self._column_names += new_names
        if new_names:
            self._rewrite_file()
        elif self._path:
            with translate_write_errors(self._path), self._path.open("a", encoding="utf-8") as file:
                file.write(format_csv(self._column_names, [row], include_header=False))

    def to_columns(self, row_count: int | None = None) -> Columns:
        """Return the first `row_count` rows by column, with NaN for missing values."""
        rows = self._rows[:row_count]
        return {
            name: np.array([np.nan if row.get(name) is None else row[name] for row in rows])
            for name in self._column_names
        }

    def replace_rows(self, columns: Columns) -> None:
        self._column_names = list(columns) or ["stage"]
        row_values = zip(*(column.tolist() for column in columns.values()), strict=True)
        self._rows = [dict(zip(columns, values, strict=True)) for values in row_values]
        self._rewrite_file()

    def _rewrite_file(self) -> None:
        if self._path and (self._rows or self._path.exists()):
            write_text(self._path, format_csv(self._column_names, self._rows))


def read_history(path: Path) -> Columns:
    """Return the complete rows of `path` by column. A running job may be appending to the file."""
    content = read_file(path)
    try:
        names, *rows = csv.reader(content.decode().split("\n")[:-1])
        return {
            name: np.array(cells if name == "stage" else [float(cell or "nan") for cell in cells])
            for name, *cells in zip(names, *rows, strict=True)
        }
    except ValueError, csv.Error:
        remedy = "Repeat the command that created it to rewrite it."
        raise DamagedFileError(path, "it is not a table of numbers", remedy) from None
