"""Stores and loads the files of a finished calculation."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bhnqs.errors import DamagedFileError, InputError
from bhnqs.results.result import Result, decode_estimates, encode_estimates
from bhnqs.runtime.files import read_json, write_json
from bhnqs.runtime.tree import read_tree, write_tree
from bhnqs.settings.declaration import Location as Location
from bhnqs.variational import State

IDENTITY = "calculation.json"
RESULT = "result.json"
STATE = "state.npz"
ARRAYS = "arrays.npz"
PROJECTION = "projection"  # the subdirectory of a run

StateSource = State | Result | Location


def store_result(result: Result, directory: Path) -> None:
    """Write result.json last, so that its existence implies that of the other files."""
    if result.stored_state is not None:
        write_tree(directory / STATE, result.state.to_tree())
    arrays = {"observables": encode_estimates(result.observables), "history": result.history}
    write_tree(directory / ARRAYS, arrays)
    write_json(directory / RESULT, result.to_dict())


def load(directory: Location) -> Result:
    """Load the result stored in `directory`, with its state, history and all observables."""
    path = _resolve_result_directory(directory)
    with suggest_recomputation(path / RESULT):
        content = read_json(path / RESULT)
        try:
            result = Result.from_dict(content)
        except KeyError, TypeError, ValueError:
            raise DamagedFileError(path / RESULT, "a key is missing or invalid") from None
        arrays = read_tree(path / ARRAYS)
    result.observables = decode_estimates(arrays["observables"])
    result.history, result.directory = arrays["history"], path
    if (path / STATE).exists():
        result.stored_state = load_state(path)
    return result


def load_state(source: StateSource) -> State:
    """Return the variational state of a result or a directory. A `State` is returned unchanged."""
    if isinstance(source, State):
        return source
    if isinstance(source, Result):
        return source.state
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{source!r} is not a state; give a State, a Result or a directory.")
    path = _resolve_result_directory(source)
    if not (path / STATE).exists():
        raise InputError(f"{path} holds no variational state; give a directory of `bhnqs run`.")
    with suggest_recomputation(path / RESULT):
        return State.from_tree(read_tree(path / STATE))


def read_counterpart(directory: Path | None, summary: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the result.json of a run's projection, or of the run in which a projection lies."""
    if directory and summary.get("command") == "run":
        path, command = directory / PROJECTION / RESULT, "project"
    elif directory and summary.get("command") == "project" and directory.name == PROJECTION:
        path, command = directory.parent / RESULT, "run"
    else:
        return None
    with contextlib.suppress(InputError):  # a missing or damaged counterpart is left out
        content = read_json(path)
        keys = "sites", "particles", "n_max"
        if content.get("command") == command and all(content.get(k) == summary[k] for k in keys):
            return content
    return None


def require_keys(content: dict[str, Any], path: Path, *keys: str) -> dict[str, Any]:
    """Return `content`, which was read from `path`, after checking that it has all `keys`."""
    if missing_keys := [key for key in keys if key not in content]:
        raise DamagedFileError(path, f"it has no '{missing_keys[0]}'")
    return content


@contextlib.contextmanager
def suggest_recomputation(final_file: Path) -> Iterator[None]:
    """Add to a DamagedFileError the remedy of deleting `final_file`, which marks completion."""
    try:
        yield
    except DamagedFileError as error:
        remedy = f"Restore it from a backup, or delete {final_file} and repeat its command."
        raise DamagedFileError(error.path, error.reason, remedy) from None


def _resolve_result_directory(directory: Location) -> Path:
    """Return the path of `directory`, or raise an InputError that says why it has no result."""
    path = Path(directory).expanduser()
    if (path / RESULT).is_file():
        return path
    if not path.is_dir():
        raise InputError(f"{path} is not a directory; give the `out` of an earlier run.")
    if not (path / IDENTITY).is_file():
        raise InputError(f"{path} holds no {RESULT}; give the `out` of an earlier run.")
    if (identity := read_json(path / IDENTITY)).get("swept") is not None:
        command = identity["command"]
        raise InputError(
            f"{path} holds a {command.replace('-', ' ')}; give one of the directories in "
            f"{path / 'points'}, or load all with bhnqs.load_{command.replace('-', '_')}."
        )
    raise InputError(f"The calculation in {path} is not finished; repeat its command to resume it.")
