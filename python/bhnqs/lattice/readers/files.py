"""Reads an input file as text or as a NumPy array, within a size limit."""

import io
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.errors import InputError


@dataclass(frozen=True)
class InputFile:
    path: str | PathLike[str]
    keyword: str  # the setting that names the file, for messages
    max_megabytes: int
    max_lines: int

    def __str__(self) -> str:
        return f"`{self.keyword}={fspath(self.path)!r}`"

    @property
    def is_array(self) -> bool:
        return Path(self.path).suffix.lower() == ".npy"

    def read_lines(self) -> list[str]:
        text = io.TextIOWrapper(self._read_bytes(), "utf-8-sig", errors="replace").read()
        if "\0" in text:
            raise InputError(f"{self} is not UTF-8 text. Save it as UTF-8 CSV, or as a .npy file.")
        if (line_count := text.count("\n")) > self.max_lines:
            raise self._build_size_error(f"has {line_count} lines; the limit is {self.max_lines}")
        return text.split("\n")

    def read_array(self) -> NDArray[Any]:
        content = self._read_bytes()
        try:
            array = np.lib.format.read_array(content, allow_pickle=False)
        except (ValueError, MemoryError) as error:
            raise InputError(
                f"{self} is not a numeric NumPy array ({error}). Write it with numpy.save."
            ) from None
        if array.dtype.kind not in "biuf":
            raise InputError(f"{self} has dtype {array.dtype}; save an array of real numbers.")
        return array

    def _read_bytes(self) -> io.BytesIO:
        max_bytes = self.max_megabytes * 10**6
        try:
            with Path(self.path).open("rb") as stream:  # a pipe has no size to check in advance
                content = stream.read(max_bytes + 1)
        except OSError as error:
            raise InputError(f"Cannot read {self}: {error.strerror}.") from None
        if len(content) > max_bytes:
            raise self._build_size_error(f"is larger than the limit of {self.max_megabytes} MB")
        return io.BytesIO(content)

    def _build_size_error(self, detail: str) -> InputError:
        return InputError(f"{self} {detail}. Check the path, or pass an array from Python.")
