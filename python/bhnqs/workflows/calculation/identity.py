"""Checks that calculation.json in an output directory describes the requested calculation."""

import json
import textwrap
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from bhnqs.errors import InputError
from bhnqs.results.points import POINTS
from bhnqs.results.storage import ARRAYS, IDENTITY, RESULT, STATE, require_keys
from bhnqs.runtime import checkpoints
from bhnqs.runtime.files import convert_to_json_types, read_json
from bhnqs.runtime.job import HISTORY_FILE_NAME
from bhnqs.settings.commands import Keywords

_OUTPUT_FILES = (
    RESULT,
    STATE,
    ARRAYS,
    POINTS,
    HISTORY_FILE_NAME,
    checkpoints.LATEST_FILE_NAME,
    checkpoints.PREVIOUS_FILE_NAME,
)


class CalculationMismatchError(InputError):
    """The output directory belongs to a different calculation."""

    def __str__(self) -> str:
        directory, difference = self.args
        return f"{directory} holds another calculation ({difference}); give another `out`."


def read_identity(directory: Path, command: str) -> dict[str, Any] | None:
    """Return the content of calculation.json, or None if `directory` has no calculation."""
    if not (directory / IDENTITY).exists():
        for name in _OUTPUT_FILES:
            if (directory / name).exists():
                raise CalculationMismatchError(directory, f"it has a {name}, but no {IDENTITY}")
        return None
    identity = read_json(directory / IDENTITY)
    if identity.get("command") != command:
        raise CalculationMismatchError(directory, f"that of `bhnqs {identity.get('command')}`")
    return require_keys(identity, directory / IDENTITY, "settings")


def check_settings_match(
    directory: Path,
    stored: Mapping[str, Any],
    requested: Mapping[str, Any],
    keywords: type[Keywords],
    immutable_keys: Collection[str] = (),
) -> None:
    """Raise CalculationMismatchError if a `requested` setting differs from the `stored` one.

    An omitted seed is not compared, nor is a `may_change` setting outside `immutable_keys`.
    """
    declarations, differences = keywords.collect_declarations(), []
    for key, value in convert_to_json_types(requested).items():
        # A directory that is older than a setting has the default value of that setting.
        stored_value = stored.get(key, convert_to_json_types(declarations[key].default))
        is_mutable = declarations[key].may_change and key not in immutable_keys
        if value != stored_value and not is_mutable and not (key == "seed" and value is None):
            differences.append(
                f"`{key}` is {_format_value(stored_value)}, not {_format_value(value)}"
            )
    if differences:
        raise CalculationMismatchError(directory, "; ".join(differences))


def _format_value(value: Any) -> str:
    if value is None:
        return "unset"
    return value if isinstance(value, str) else textwrap.shorten(json.dumps(value), 40)
