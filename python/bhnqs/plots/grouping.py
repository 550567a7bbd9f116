"""Grouping of results by the settings in which they differ."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bhnqs.plots.labels import format_method, format_title_settings
from bhnqs.results.result import Result
from bhnqs.settings import Ansatz, OptimisationSettings, SamplingSettings, collect_declarations
from bhnqs.settings.model import COUPLING_KEYS, MODEL_DEFAULTS, MODEL_KEYS

ANSATZ_KEYS = ("method", *(key for key in collect_declarations(Ansatz) if key != "ansatz"))
WIDTH_KEYS = ("alpha", "hidden", "filters")
_RUN_KEYS = (*collect_declarations(OptimisationSettings, SamplingSettings), "target_error", "seed")
_DERIVED_KEYS = ("particles", "n_max")  # by default, these follow from the shape and from U
_PRIMARY_KEYS = ("method", *(key for key in MODEL_KEYS if key not in _DERIVED_KEYS))


@dataclass(frozen=True, eq=False)
class Entry:
    result: Result
    projection: Result | None
    settings: dict[str, Any]  # hashable values; "method" is the name of the ansatz or the solver

    @classmethod
    def from_result(cls, result: Result, projection: Result | None = None) -> Entry:
        values = dict.fromkeys(ANSATZ_KEYS + _RUN_KEYS)
        values |= {key: result.settings.get(key, MODEL_DEFAULTS[key]) for key in MODEL_KEYS}
        if result.command in ("run", "measure"):
            values |= {key: result.settings.get(key) for key in ANSATZ_KEYS}
            values |= {key: result.requested.get(key) for key in _RUN_KEYS}
        values["method"] = format_method(result)
        return cls(
            result, projection, {key: _make_hashable(value) for key, value in values.items()}
        )


type Groups = list[tuple[dict[str, Any], list[Entry]]]


def find_varied_keys(entries: Sequence[Entry]) -> list[str]:
    """Return the settings that distinguish `entries`.

    A key outside `_PRIMARY_KEYS` is included only if it splits a group of the preceding keys.
    `seed` is included only if no other key is; otherwise seeds are repetitions within a series.
    """
    keys = [key for key in _PRIMARY_KEYS if count_groups(entries, [key]) > 1]
    for key in (*_DERIVED_KEYS, *ANSATZ_KEYS[1:], *_RUN_KEYS):
        is_varied = count_groups(entries, [*keys, key]) > count_groups(entries, keys)
        is_varied |= key == "alpha" and count_groups(entries, [key]) > 1  # part of an RBM's name
        if is_varied and not (key == "seed" and keys):
            keys.append(key)
    return keys


def group_entries(entries: Iterable[Entry], keys: Sequence[str]) -> Groups:
    """Return each distinct set of values of `keys` with its entries, in order of appearance."""
    groups: dict[tuple[Any, ...], list[Entry]] = {}
    for entry in entries:
        groups.setdefault(tuple(entry.settings[key] for key in keys), []).append(entry)
    return [(dict(zip(keys, values, strict=True)), group) for values, group in groups.items()]


def count_groups(entries: Iterable[Entry], keys: Sequence[str]) -> int:
    return len(group_entries(entries, keys))


def format_common_settings(entries: Sequence[Entry]) -> str:
    keys = ("method", "lattice", "shape", *COUPLING_KEYS, "n_max")
    common_keys = [key for key in keys if count_groups(entries, [key]) == 1]
    return format_title_settings(entries[0].settings, common_keys)


def _make_hashable(value: Any) -> Any:
    return tuple(map(_make_hashable, value)) if isinstance(value, list) else value
