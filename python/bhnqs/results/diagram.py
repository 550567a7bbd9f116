"""The result of a phase diagram. A row is the points at one t, and a sector is one N in a row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.errors import InputError
from bhnqs.results.points import (
    Point,
    Scan,
    get_point_directory,
    load_point,
    read_grid_identity,
    read_task_outcome,
)
from bhnqs.results.result import Result
from bhnqs.results.storage import RESULT
from bhnqs.runtime.files import read_json
from bhnqs.settings.declaration import Location
from bhnqs.settings.sweeps import expand_grid

ROW = "row.json"


@dataclass
class DiagramPoint(Point):
    """A point whose directory and state belong to its sector, which other values of μ share."""

    @property
    def result(self) -> Result:
        sector = super().result
        result = Result.from_dict(self.summary or {})
        result.observables, result.history = sector.observables, sector.history
        result.stored_state, result.directory = sector.stored_state, sector.directory
        return result

    @property
    def particles(self) -> float:
        """N, or its mean in a grand-canonical state; NaN if that was not measured."""
        summary = self.summary or {}
        if summary.get("particles") is not None:
            return summary["particles"]
        return summary.get("observables", {}).get("particle_number", {}).get("mean", np.nan)


@dataclass
class PhaseDiagram(Scan):
    """The ground states over a grid of t and μ; μ varies fastest."""

    points: list[DiagramPoint]  # type: ignore[assignment]
    settings: dict[str, Any] = field(default_factory=dict)  # common to all points

    def __iter__(self) -> Iterator[DiagramPoint]:
        return iter(self.points)

    def maps(self) -> dict[str, NDArray[np.float64]]:
        """Return the numerical columns of points.csv as arrays [t, mu], with NaN where missing."""
        shape = len(self.swept["t"]), len(self.swept["mu"])
        return {
            name: np.array(column, float).reshape(shape)
            for name, column in self.table().items()
            if not any(isinstance(value, str) for value in column)
        }


def get_sector_directory(row_directory: Path, particles: int) -> Path:
    return row_directory / f"N={particles}"


def build_point_summary(sector: Mapping[str, Any], entry: Mapping[str, Any]) -> dict[str, Any]:
    """Combine the result.json of a `sector`, which has no μ, with a point's `entry` in row.json."""
    mu, energy = entry["mu"], sector["energy"]
    energy = {**energy, "mean": energy["mean"] - mu * sector["particles"]}
    observables = sector["observables"]
    matrices = [name for name, estimate in observables.items() if _is_matrix(estimate["mean"])]
    return {
        **sector,
        **{key: value for key, value in entry.items() if key != "mu"},
        "settings": {**sector["settings"], "mu": mu},
        "requested": {**sector["requested"], "mu": mu},
        "energy": energy,
        "energy_per_site": {key: value / sector["sites"] for key, value in energy.items()},
        "observables": {
            name: estimate for name, estimate in observables.items() if name not in matrices
        },
        "large_observables": [*sector["large_observables"], *matrices],
    }


def load_phase_diagram(directory: Location) -> PhaseDiagram:
    """Load the phase diagram in `directory`, which may be unfinished."""
    path = Path(directory).expanduser()
    identity = read_grid_identity(path, "phase-diagram")
    axes, settings = identity["swept"], identity["settings"]
    if settings["method"] == "paper":
        points = [load_point(DiagramPoint, path, values) for values in expand_grid(axes)]
    else:
        points = [point for t in axes["t"] for point in _load_row(path, t, axes["mu"])]
    return PhaseDiagram(axes, points, path, settings=settings)


def _load_row(grid_directory: Path, t: float, mu_values: list[float]) -> list[DiagramPoint]:
    row_directory = get_point_directory(grid_directory, {"t": t})
    row, message = read_task_outcome(row_directory / ROW)
    entries = row["points"] if row else []
    particle_counts = dict.fromkeys(entry["particles"] for entry in entries)
    directories = {count: get_sector_directory(row_directory, count) for count in particle_counts}
    try:
        sectors = {count: read_json(path / RESULT) for count, path in directories.items()}
    except InputError as error:
        entries, message = [], f"{error} Delete {row_directory / ROW} to write this row again."
    return [
        DiagramPoint(
            {"t": t, "mu": entry["mu"]},
            directories[entry["particles"]],
            build_point_summary(sectors[entry["particles"]], entry),
            message,
        )
        for entry in entries
    ] or [DiagramPoint({"t": t, "mu": mu}, message=message) for mu in mu_values]


def _is_matrix(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], list)
