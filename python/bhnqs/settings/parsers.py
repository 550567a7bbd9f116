"""Parsers that convert command-line text, or a value from TOML or Python, to a setting's value.

Each accepts its own output, and raises a ValueError that describes the expected input.
"""

import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

_MAX_REGION_SITE_COUNT = 1_000_000
_MAX_ARRAY_RANK = 4  # three axes and the sublattice


def parse_number(given: Any) -> float:
    try:
        number = math.nan if isinstance(given, bool) else float(given)
    except TypeError, ValueError, OverflowError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("it must be a finite number")
    return number


def parse_integer(given: Any) -> int:
    if re.fullmatch(r"[+-]?[0-9]+", str(given)):  # exact even beyond the 53 bits of a float
        return int(given)
    try:
        if (number := parse_number(given)).is_integer():
            return int(number)
    except ValueError:
        pass
    raise ValueError("it must be an integer")


def parse_boolean(given: Any) -> bool:
    if str(given).lower() not in ("true", "false"):
        raise ValueError("it must be true or false")
    return str(given).lower() == "true"


def parse_string(given: Any) -> str:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise ValueError("it must be a non-empty string")
    return os.fspath(given)


def _split_items(given: Any, separators: str) -> list[Any]:
    if isinstance(given, str):
        return [item.strip() for item in re.split(separators, given)]
    return list(given) if isinstance(given, Iterable) else [given]


def parse_shape(given: Any) -> str:
    lengths = _split_items(given, "[xX×]")
    if not lengths or not all(re.fullmatch("0*[1-9][0-9]*", str(length)) for length in lengths):
        raise ValueError("give a positive number of unit cells per axis, as in 8, 10x10 or 6x6x6")
    return "x".join(str(int(length)) for length in lengths)


def parse_boundary(given: Any) -> str:
    conditions = tuple(str(item).lower() for item in _split_items(given, ","))
    if not conditions or not set(conditions) <= {"periodic", "open"}:
        raise ValueError("give periodic or open, or one per axis, as in periodic,open")
    return ",".join(conditions)


def parse_region(given: Any) -> tuple[int, ...]:
    """Parse site indices and inclusive ranges, such as `0-3,8` or `0:3,8`."""
    sites: set[int] = set()
    for item in _split_items(given, ","):
        match = re.fullmatch("([0-9]+)(?:[-:]([0-9]+))?", str(item))
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or span.stop > _MAX_REGION_SITE_COUNT:
            raise ValueError("give site indices and ascending ranges, as in 0-3,8")
        sites.update(span)
    if not sites:
        raise ValueError("give at least one site")
    return tuple(sorted(sites))


def parse_duration(given: Any) -> float:
    """Return the seconds in `90`, `90s`, `15m`, `12h`, `2d` or `[days-]hours:minutes:seconds`."""
    text = str(given)
    if match := re.fullmatch("(?:([0-9]+)-)?([0-9]+):([0-9]+):([0-9]+)", text):
        days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
        return float(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    units = {"s": 1, "m": 60, "h": 3600, "d": 86400}
    try:
        return (
            parse_number(text[:-1]) * units[text[-1]] if text[-1:] in units else parse_number(text)
        )
    except ValueError:
        raise ValueError("give a time such as 90s, 15m, 12h or 11:55:00") from None


def parse_partition(given: Any) -> tuple[int, int]:
    match = re.fullmatch("([0-9]+)/([0-9]+)", "/".join(map(str, _split_items(given, "/"))))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError("give K/N with K from 1 to N, as in 3/8")
    return int(match[1]), int(match[2])


def parse_definitions(given: Any) -> str | dict[Any, Any]:
    if isinstance(given, str | os.PathLike):
        return parse_string(given)
    if not isinstance(given, Mapping):
        raise ValueError("give a dictionary from names to definitions")
    return dict(given)


def parse_table(given: Any) -> str | tuple[Any, ...]:
    """Return a file name as a string, or an array of numbers as nested tuples."""
    if isinstance(given, str | os.PathLike):
        return parse_string(given)
    if hasattr(given, "__array__"):  # iterating over a DataFrame would give its column names
        given = given.__array__().tolist()
    if not isinstance(given, Iterable):
        raise ValueError("give the name of a file, or a list")
    entries = tuple(_parse_entry(entry, _MAX_ARRAY_RANK - 1) for entry in given)
    if isinstance(given, Mapping | set) and not all(isinstance(entry, tuple) for entry in entries):
        raise ValueError("give a list in site order, not a dictionary or a set")
    return entries


def _parse_entry(given: Any, max_rank: int) -> Any:
    if max_rank and isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(_parse_entry(entry, max_rank - 1) for entry in given)
    return parse_integer(given) if isinstance(given, numbers.Integral) else parse_number(given)


PARSERS: dict[type, Callable[[Any], Any]] = {
    float: parse_number,
    int: parse_integer,
    bool: parse_boolean,
    str: parse_string,
}
