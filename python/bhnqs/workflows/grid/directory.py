"""The output directory of a grid, which its parts and ranks share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bhnqs.errors import InputError
from bhnqs.results.points import Point, get_point_directory
from bhnqs.runtime.files import convert_to_json_types
from bhnqs.runtime.session import Session, create_output_directory
from bhnqs.settings.sweeps import Axes, UnusedKeys, expand_grid
from bhnqs.workflows.calculation.identity import CalculationMismatchError


@contextlib.contextmanager
def open_grid_directory(session: Session, part: tuple[int, int] | None) -> Iterator[Path | None]:
    """Create and yield `session.out`, which is required if the grid is divided."""
    directory = session.out
    if not directory and (part or session.communicator.size > 1):
        raise InputError("The parts of a grid are merged in its output directory; give `out`.")
    with contextlib.ExitStack() as stack:
        if directory:
            session.communicator.run_on_root(
                lambda: stack.enter_context(create_output_directory(directory))
            )
        yield directory


def create_points(
    directory: Path | None, axes: Axes, unused_keys: UnusedKeys | None = None
) -> list[Point]:
    return [
        Point(values, directory and get_point_directory(directory, values))
        for values in expand_grid(axes, unused_keys)
    ]


def check_axes_extend(directory: Path, stored_axes: dict[str, Any], axes: Axes) -> None:
    """Raise CalculationMismatchError unless `axes` has the same keys and all stored values."""
    if stored_axes.keys() != axes.keys():
        raise CalculationMismatchError(
            directory, f"it sweeps {', '.join(stored_axes) or 'nothing'}"
        )
    for key, values in convert_to_json_types(axes).items():
        for value in stored_axes[key]:
            if value not in values:
                raise CalculationMismatchError(directory, f"it includes {key} = {value}")
