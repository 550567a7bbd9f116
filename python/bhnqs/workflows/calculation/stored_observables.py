"""Keeps the stored observables that a repeated command does not request again."""

from pathlib import Path
from typing import Any

from bhnqs.errors import InputError
from bhnqs.estimate import Estimate
from bhnqs.observables.names import RENYI_ENTROPY
from bhnqs.results.result import Result
from bhnqs.results.storage import load
from bhnqs.runtime import Communicator

DIGESTS = "user_observables"  # the key of a result that identifies their definitions


def keep_stored_observables(result: Result, directory: Path, communicator: Communicator) -> None:
    """Add to `result` the observables that only the stored result of the same state has."""
    if not (
        stored := communicator.run_on_root(lambda: _load_omitted_observables(result, directory))
    ):
        return
    observables, details, region = stored
    result.observables |= observables
    if digests := details.get(DIGESTS):
        result.details[DIGESTS] = digests | result.details.get(DIGESTS, {})
    if extrapolated := [name for name in details.get("extrapolated", ()) if name in observables]:
        result.details["extrapolated"] = extrapolated
    if RENYI_ENTROPY in observables:
        result.settings["renyi"] = region


def _load_omitted_observables(
    result: Result, directory: Path
) -> tuple[dict[str, Estimate], dict[str, Any], list[int] | None] | None:
    """Return those observables, with the stored result's details and region."""
    try:
        stored = load(directory)
    except InputError:  # there is none, or it is damaged
        return None
    if len({each.stored_state and each.state.compute_digest() for each in (stored, result)}) > 1:
        return None
    names = [name for name in stored.observables if name not in result.observables]
    return (
        {name: stored.observables[name] for name in names},
        stored.details,
        stored.settings.get("renyi"),
    )
