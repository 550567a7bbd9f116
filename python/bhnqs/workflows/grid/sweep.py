"""Runs one calculation at every point of a grid of settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bhnqs.errors import InputError
from bhnqs.results.points import Point, Scan, load_scan
from bhnqs.results.result import Result
from bhnqs.results.storage import IDENTITY
from bhnqs.runtime.files import convert_to_json_types, write_json
from bhnqs.runtime.session import Session
from bhnqs.settings.commands import Keywords, PartitionSettings
from bhnqs.settings.sweeps import Axes, UnusedKeys, split_sweeps
from bhnqs.workflows.calculation.identity import (
    CalculationMismatchError,
    check_settings_match,
    read_identity,
)
from bhnqs.workflows.grid.directory import check_axes_extend, create_points, open_grid_directory
from bhnqs.workflows.grid.runner import GridRunner, report_energy
from bhnqs.workflows.grid.table import PointTable
from bhnqs.workflows.request import Arguments
from bhnqs.workflows.request.base import Request


@dataclass
class SettingsGrid:
    """Its directory is that of a scan, whichever command computes the points."""

    keywords: type[Keywords]
    arguments: Arguments
    fixed: dict[str, Any]  # the settings that are not swept
    axes: Axes
    part: tuple[int, int] | None
    unused_keys: UnusedKeys = field(default_factory=dict)

    @classmethod
    def from_arguments(cls, keywords: type[Keywords], arguments: Arguments) -> SettingsGrid:
        part = PartitionSettings.from_mapping(arguments.values).part
        declarations = keywords.collect_declarations()
        fixed, axes = split_sweeps(
            {key: declarations[key] for key in keywords.sweep_keys}, arguments.to_dict()
        )
        if "U" in axes:
            axes["U"] = axes.pop("U")  # the last axis varies fastest, and warm starts follow it
        return cls(keywords, arguments, fixed, axes, part)

    def compute_points[RequestType: Request](
        self,
        session: Session,
        request_type: type[RequestType],
        compute_result: Callable[[Session, Point, RequestType], Result],
    ) -> Scan:
        def compute_point(session: Session, point: Point) -> None:
            result = compute_result(session, point, self._build_request(request_type, point))
            report_energy(session, result)
            if not point.directory:
                point.summary, point.unstored_result = result.to_dict(), result

        communicator = session.communicator
        with open_grid_directory(session, self.part) as directory:
            points = create_points(directory, self.axes, self.unused_keys)
            self._require_valid_point(request_type, points)
            if directory:
                self.arguments |= communicator.run_on_root(lambda: self._register(directory))
            table = PointTable(directory, load_scan) if directory else None
            part, part_count = self.part or (1, 1)
            start, stop = (len(points) * index // part_count for index in (part - 1, part))
            local_points = points[start:stop][communicator.get_local_slice(stop - start)]
            outcomes = GridRunner(session, compute_point, table).run_tasks(local_points)
            for point, outcome in zip(local_points, outcomes, strict=True):
                point.message = outcome.error_message
            return communicator.run_on_root(table.update_file) if table else Scan(self.axes, points)

    def _build_request[RequestType: Request](
        self, request_type: type[RequestType], point: Point
    ) -> RequestType:
        unused_keys = self.unused_keys.get(point.values.get("ansatz", ""), ())
        return request_type.from_arguments(
            self.arguments | point.values | dict.fromkeys(unused_keys)
        )

    def _require_valid_point(self, request_type: type[Request], points: Iterable[Point]) -> None:
        """Raise the InputError of the first point if every point is invalid."""
        errors = []
        for point in points:
            try:
                self._build_request(request_type, point)
                return
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def _register(self, directory: Path) -> dict[str, Any]:
        """Write calculation.json, or check this sweep against it. Return the seed, unless swept."""
        settings, axes, command = self.fixed, self.axes, self.keywords.command
        if stored := read_identity(directory, "scan"):
            if (stored_command := stored.get("swept_by", "scan")) != command:
                raise CalculationMismatchError(directory, f"that of `bhnqs {stored_command}`")
            check_axes_extend(directory, stored["swept"], axes)
            check_settings_match(directory, stored["settings"], settings, self.keywords)
            settings = stored["settings"]
        if not stored or stored["swept"] != convert_to_json_types(axes):
            identity = {"command": "scan", "settings": settings, "swept": axes}
            identity |= {"unused": self.unused_keys, "swept_by": command}
            write_json(directory / IDENTITY, identity)
        return {} if "seed" in axes else {"seed": settings["seed"]}
