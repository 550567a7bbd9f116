"""Atomic file writes, and the JSON and CSV formats of a run directory."""

import contextlib
import csv
import io
import json
import math
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from bhnqs.errors import DamagedFileError, InputError, StorageError

FORMAT_VERSION = 2  # the format version of all files in a run directory
TEMPORARY_SUFFIX = ".partial"  # marks a file that is still being written


class MissingFileError(InputError):
    """The file system reports that the file does not exist."""


def read_file(path: Path) -> bytes:
    """Return the content of `path`. An I/O error raises InputError, not DamagedFileError."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError) as error:
        raise MissingFileError(f"Cannot read {path}: {error.strerror}.") from None
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. The file is unchanged; "
            "repeat the command when it is readable."
        ) from error


@contextlib.contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an OSError from writing `path`, such as a full disk, to a StorageError."""
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Correct the cause and repeat the command; "
            "it resumes from the last checkpoint."
        ) from error


@contextlib.contextmanager
def open_atomic_file(path: Path, backup_path: Path | None = None) -> Iterator[IO[bytes]]:
    """Yield a temporary file that replaces `path` on exit. The old file moves to `backup_path`."""
    temporary_path = path.with_name(f".{path.name}.{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    with translate_write_errors(path):
        try:
            with temporary_path.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if backup_path and path.exists():
                path.replace(backup_path)
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with open_atomic_file(path) as file:
        file.write(text.encode(errors="surrogateescape"))


def convert_to_json_types(value: Any) -> Any:
    """Return `value` in the types of strict JSON, with None for non-finite numbers."""
    if isinstance(value, np.ndarray | np.generic):
        return convert_to_json_types(value.tolist())
    if isinstance(value, Mapping):
        return {key: convert_to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert_to_json_types(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def format_json(value: Any) -> str:
    return json.dumps(convert_to_json_types(value), indent=2, allow_nan=False)


def write_json(path: Path, value: Mapping[str, Any]) -> None:
    write_text(path, format_json({"format": FORMAT_VERSION, **value}) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    content = read_file(path)
    try:
        value = json.loads(content)
        version = int(value["format"])
    except ValueError, KeyError, TypeError, OverflowError:
        raise DamagedFileError(path, "it is not JSON with a format version") from None
    check_format_version(version, path)
    return value


def check_format_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, but the latest supported is {FORMAT_VERSION}; "
            "upgrade bhnqs."
        )


def format_csv(
    columns: Sequence[str], rows: Iterable[Mapping[str, Any]], include_header: bool = True
) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    if include_header:
        writer.writeheader()
    writer.writerows({key: _format_cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _format_cell(value: Any) -> Any:
    # A spreadsheet would evaluate text that starts with one of these characters as a formula.
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return convert_to_json_types(value)
