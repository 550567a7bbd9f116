"""Settings from a file: TOML, or the result.json of an earlier calculation."""

import json
import os
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from bhnqs.errors import InputError
from bhnqs.settings.declaration import format_setting, reject_unknown_keys


def read_config(file: str | os.PathLike[str], known_keys: Collection[str]) -> dict[str, Any]:
    """Return the settings in `file`. An unknown key is an error in TOML, and skipped in JSON."""
    path = Path(file)
    argument = format_setting("config", path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".json":
            requested = json.loads(text)["requested"]
            return {key: requested[key] for key in known_keys if key in requested}
        values = {key.replace("-", "_"): value for key, value in tomllib.loads(text).items()}
    except OSError as error:
        raise InputError(f"Cannot read {argument}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{argument} is not valid: {error}.") from None
    except KeyError, TypeError:
        raise InputError(f"{argument} is not a result.json; give a result.json or TOML.") from None
    for key, value in values.items():
        if isinstance(value, dict):
            raise InputError(f"{path} has a table [{key}]; put all settings at the top level.")
    reject_unknown_keys(values, known_keys, f" (in {path})")
    return values
