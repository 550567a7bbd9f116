"""The result of a scan: its points, their directories and their table."""

import contextlib
import hashlib
import urllib.parse
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bhnqs.errors import InputError
from bhnqs.results.export import import_extra
from bhnqs.results.result import Result
from bhnqs.results.storage import (
    IDENTITY,
    RESULT,
    load,
    read_counterpart,
    require_keys,
    suggest_recomputation,
)
from bhnqs.runtime.files import FORMAT_VERSION, MissingFileError, format_csv, read_file, read_json
from bhnqs.settings.declaration import Location
from bhnqs.settings.sweeps import Axes, expand_grid

POINTS = "points.csv"

_MAX_NAME_LENGTH = 120
_RESULT_COLUMNS = (
    *("sites", "particles", "n_max", "parameters"),
    *("energy", "energy_per_site", "reference_energy_per_site", "variance_per_site", "v_score"),
    *("acceptance", "r_hat", "steps", "converged", "seed", "seconds"),
)
_COMPARED_COLUMNS = (
    "energy_per_site",
    "condensate_fraction",
    "superfluid_fraction",
    "renyi_entropy",
)
_PER_SITE_OBSERVABLES = ("density", "number_variance", "linear_entropy", "von_neumann_entropy")


@dataclass
class Point:
    """One combination of the swept settings, with its result or error message."""

    values: dict[str, Any]
    directory: Path | None = None
    summary: dict[str, Any] | None = None  # the content of result.json
    message: str | None = None  # the error, if the point failed
    unstored_result: Result | None = field(default=None, repr=False)  # if there is no directory

    @property
    def status(self) -> Literal["done", "failed", "pending"]:
        return "failed" if self.message else "done" if self.summary else "pending"

    @property
    def result(self) -> Result:
        if self.unstored_result:
            return self.unstored_result
        if not (self.directory and self.summary):
            raise InputError(f"The point {format_point_name(self.values)} is {self.status}.")
        return load(self.directory)

    def read_counterpart(self) -> dict[str, Any] | None:
        return read_counterpart(self.directory, self.summary or {})

    def to_dict(self) -> dict[str, Any]:
        return (self.summary or {}) | self.values | {"status": self.status, "message": self.message}

    def to_row(self) -> dict[str, Any]:
        """Return the point's row of the table. Per-site observables are averaged over the sites."""
        row = {**self.values, "status": self.status}
        summary = self.summary or {}
        quantities = {name: summary[name] for name in _RESULT_COLUMNS if name in summary}
        for name, estimate in summary.get("observables", {}).items():
            if name in _PER_SITE_OBSERVABLES:  # the mean of the errors bounds the error of the mean
                quantities[name] = {
                    key: np.mean(np.array(values, float)) for key, values in estimate.items()
                }
            elif not isinstance(estimate["mean"], list):
                is_taken = name in {*row, *quantities, "directory", "message"} or name.endswith(
                    "_error"
                )
                quantities[f"observable_{name}" if is_taken else name] = estimate
        if other := self.read_counterpart():
            estimates = other["observables"] | {"energy_per_site": other["energy_per_site"]}
            prefix = "variational" if other["command"] == "run" else "projected"
            quantities |= {
                f"{prefix}_{name}": estimates[name]
                for name in _COMPARED_COLUMNS
                if name in estimates
            }
        for name, value in quantities.items():
            if isinstance(value, dict):
                row[name], row[f"{name}_error"] = value["mean"], value["error"]
            elif name == "reference_energy_per_site":  # every ansatz has the same columns
                row[name] = row[f"{name}_error"] = None
            else:
                row.setdefault(name, value)
        if "tied_with" in summary:
            row |= {name: summary[name] for name in ("sector_gap", "decided_by")}
            row["tied_with"] = " ".join(map(str, summary["tied_with"]))
        for section in ("comparison", "analysis"):
            row |= {f"{section}_{name}": value for name, value in summary.get(section, {}).items()}
        return row


@dataclass
class Scan:
    """All points of a scan, in grid order."""

    swept: Axes
    points: list[Point]
    directory: Path | None = None
    table_name: str = POINTS

    def __iter__(self) -> Iterator[Point]:
        return iter(self.points)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def failed(self) -> bool:
        return any(point.status == "failed" for point in self)

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT_VERSION, "points": [point.to_dict() for point in self]}

    def table(self) -> dict[str, list[Any]]:
        """Return the columns of points.csv, with None where a point has no value."""
        rows = [point.to_row() for point in self]
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: [row.get(name) for row in rows] for name in names} | {
            "directory": [self._format_relative_path(point.directory) for point in self],
            "message": [point.message for point in self],
        }

    def to_pandas(self) -> Any:
        """Return the table as a `pandas.DataFrame`, with one row per point."""
        return import_extra("pandas").DataFrame(self.table())

    def to_csv(self) -> str:
        table = self.table()
        rows = (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
        return format_csv(list(table), rows)

    def _format_relative_path(self, path: Path | None) -> str | None:
        return str(path.relative_to(self.directory)) if path and self.directory else None


def format_point_name(values: Mapping[str, Any]) -> str:
    """Return a valid directory name for any `values`, such as `shape=6x6,U=16`."""
    texts = {
        key: str(value).removesuffix(".0") if type(value) is float else str(value)
        for key, value in values.items()
        if value is not None
    }
    name = ",".join(f"{key}={urllib.parse.quote(text, safe='')}" for key, text in texts.items())
    if len(name) > _MAX_NAME_LENGTH:
        name = f"{name[: _MAX_NAME_LENGTH - 13]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return name or "point"


def get_point_directory(grid_directory: Path, values: Mapping[str, Any]) -> Path:
    return grid_directory / "points" / format_point_name(values)


def get_failure_path(point_directory: Path) -> Path:
    return point_directory.with_name(f"{point_directory.name}.failed")


def is_scan_directory(directory: Location) -> bool:
    return read_stored_command(directory) == "scan"


def read_stored_command(directory: Location) -> str | None:
    """Return the command in calculation.json, or None if that is absent or result.json exists."""
    path = Path(directory).expanduser()
    if (path / IDENTITY).is_file() and not (path / RESULT).exists():
        return read_json(path / IDENTITY).get("command")
    return None


def load_scan(directory: Location) -> Scan:
    """Load the scan in `directory`, which may be unfinished."""
    path = Path(directory).expanduser()
    identity = read_grid_identity(path, "scan")
    grid = expand_grid(identity["swept"], identity.get("unused"))
    return Scan(identity["swept"], [load_point(Point, path, values) for values in grid], path)


def load_point[PointType: Point](
    point_type: type[PointType], grid_directory: Path, values: dict[str, Any]
) -> PointType:
    directory = get_point_directory(grid_directory, values)
    return point_type(values, directory, *read_task_outcome(directory / RESULT))


def read_grid_identity(directory: Path, command: str) -> dict[str, Any]:
    """Read calculation.json in `directory`, and check that `command` wrote it."""
    identity = read_json(directory / IDENTITY)
    if (stored_command := identity.get("command", "")) != command:
        loader = f"load_{stored_command.replace('-', '_')}" if "swept" in identity else "load"
        raise InputError(
            f"{directory} holds no {command.replace('-', ' ')}; open it with bhnqs.{loader}."
        )
    return require_keys(identity, directory / IDENTITY, "settings", "swept")


def read_task_outcome(final_file: Path) -> tuple[dict[str, Any] | None, str | None]:
    """Return the JSON in a task's `final_file` and the task's error message, or None for each."""
    content = message = None
    try:
        with suggest_recomputation(final_file), contextlib.suppress(MissingFileError):
            content = read_json(final_file)
        message = read_file(get_failure_path(final_file.parent)).decode(errors="replace")
    except MissingFileError:
        pass
    except InputError as error:
        message = str(error)
    return content, message
