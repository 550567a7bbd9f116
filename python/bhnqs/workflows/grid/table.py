"""Maintains points.csv, which merges the results of all parts of a grid."""

import time
from collections.abc import Callable
from pathlib import Path

from bhnqs.results.points import POINTS, Scan
from bhnqs.runtime.files import write_text

_MAX_UPDATE_TIME_FRACTION = 0.01


class PointTable[Grid: Scan]:
    def __init__(self, directory: Path, load_grid: Callable[[Path], Grid]) -> None:
        self._directory, self._load_grid = directory, load_grid
        self._next_update_time = 0.0

    def update_file(self) -> Grid:
        """Rewrite points.csv and return the grid. Several processes may call this concurrently."""
        written_text = None
        # Reload after writing, as this write may have replaced another process's newer table.
        while (text := (grid := self._load_grid(self._directory)).to_csv()) != written_text:
            write_text(self._directory / POINTS, written_text := text)
        return grid

    def update_if_due(self) -> None:
        if (start_time := time.monotonic()) >= self._next_update_time:
            self.update_file()
            duration = time.monotonic() - start_time
            self._next_update_time = start_time + duration / _MAX_UPDATE_TIME_FRACTION
