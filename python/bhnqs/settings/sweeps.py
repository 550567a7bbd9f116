"""Lists and ranges of values, for the commands that compute a grid of settings."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from bhnqs.errors import InputError
from bhnqs.settings.declaration import Declaration
from bhnqs.settings.parsers import parse_number

_MAX_POINT_COUNT = 100_000

type Axes = dict[str, list[Any]]  # the values of each swept setting
type UnusedKeys = dict[str, list[str]]  # by ansatz, the settings that apply only to other ansatzes


def split_sweeps(
    declarations: Mapping[str, Declaration], values: Mapping[str, Any]
) -> tuple[dict[str, Any], Axes]:
    """Parse `values`. Return the value of each fixed setting, and the values of each swept one."""
    fixed, axes = {}, {}
    for key, declaration in declarations.items():
        items = _expand_sweep(declaration, values.get(key))
        if items is None:
            fixed[key] = declaration.parse_value(values.get(key))
            continue
        axes[key] = [declaration.parse_value(item) for item in items]
        if not items or len(set(axes[key])) < len(items):
            raise declaration.build_error(
                values[key], "is empty or repeats a value; give each once."
            )
    if (point_count := math.prod(map(len, axes.values()))) > _MAX_POINT_COUNT:
        raise InputError(f"The grid has {point_count} points; use at most {_MAX_POINT_COUNT}.")
    return fixed, axes


def expand_grid(axes: Axes, unused_keys: UnusedKeys | None = None) -> list[dict[str, Any]]:
    """Return all distinct combinations, with None for unused keys. The last axis varies fastest."""
    points = {}
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        point |= dict.fromkeys(axes.keys() & (unused_keys or {}).get(point.get("ansatz", ""), ()))
        points[repr(point)] = point
    return list(points.values())


def _expand_sweep(declaration: Declaration, given: Any) -> list[Any] | None:
    """Return the values that `given` lists, or None if it is a single value."""
    if isinstance(given, str):
        # Text with a name is one value of `target_error`.
        if not declaration.sweepable or (declaration.value_type is float and "=" in given):
            return None
        items = [item.strip() for item in given.split(",")]
        if declaration.value_type in (int, float) and ":" in given:
            return [value for item in items for value in _expand_range(declaration, item)]
        is_existing_path = declaration.metavar in ("FILE", "DIR") and Path(given).exists()
        return items if len(items) > 1 and not is_existing_path else None
    if not isinstance(given, Iterable) or isinstance(given, Mapping):
        return None
    if declaration.parser is None or declaration.value_type is float:
        return list(given)
    # One shape, region or table is itself a sequence, so only a list of strings is a sweep.
    if isinstance(given, list) and all(isinstance(item, str | os.PathLike) for item in given):
        return list(given)
    return None


def _expand_range(declaration: Declaration, text: str) -> list[str]:
    """Expand the inclusive range `first:last:step`. Decimal arithmetic keeps 0:0.3:0.1 exact."""
    if ":" not in text:
        return [text]
    parts = text.split(":") if text.count(":") > 1 else [*text.split(":"), "1"]
    try:
        first, last, step = (Decimal(repr(parse_number(part))) for part in parts)
        interval_count = math.floor((last - first) / step)
    except ValueError, ArithmeticError:
        interval_count = -1
    if not 0 <= interval_count < _MAX_POINT_COUNT:
        raise declaration.build_error(
            text,
            f"is not a range of 1 to {_MAX_POINT_COUNT} values; "
            "give first:last:step, as in 14:20:0.5.",
        )
    return [str(first + index * step) for index in range(interval_count + 1)]
