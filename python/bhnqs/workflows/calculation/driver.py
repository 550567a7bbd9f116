"""Runs a solver in an output directory: locks it, resumes from it and stores the result."""

import dataclasses
import functools
import secrets
from collections.abc import Callable
from pathlib import Path

from bhnqs.errors import DamagedFileError, InputError
from bhnqs.model import BoseHubbard
from bhnqs.results.result import Result
from bhnqs.results.storage import IDENTITY, RESULT, load, store_result
from bhnqs.runtime import Job, checkpoints
from bhnqs.runtime.files import convert_to_json_types, write_json
from bhnqs.runtime.job import HISTORY_FILE_NAME
from bhnqs.runtime.session import Session
from bhnqs.workflows.calculation.identity import (
    CalculationMismatchError,
    check_settings_match,
    read_identity,
)
from bhnqs.workflows.calculation.stored_observables import DIGESTS, keep_stored_observables
from bhnqs.workflows.request.base import Request


def run_calculation[RequestType: Request](
    session: Session,
    request: RequestType,
    compute_result: Callable[[RequestType, Job], Result],
    model: BoseHubbard,
    state_digest: str | None = None,
) -> Result:
    """Start, resume or load the calculation in `session.out`.

    `compute_result` receives `request` with its seed set. `state_digest` identifies an input
    state that no setting names.
    """
    with session.open_job() as job:
        directory, run_on_root = job.directory, job.communicator.run_on_root
        seed = run_on_root(lambda: _register_request(directory, request, state_digest))
        request = dataclasses.replace(request, seed=seed)
        digests = request.user_observables.compute_digests(model)
        if directory and (
            stored_result := _load_matching_result(session, directory, request, digests)
        ):
            session.progress.show_note(f"{directory} already holds this result.")
            return stored_result
        job.load_checkpoint()
        try:
            result = compute_result(request, job)
        except InputError:
            if directory and job.communicator.rank == 0:
                _unregister_request(directory)
            raise
        if digests:
            result.details[DIGESTS] = digests
        if directory:
            keep_stored_observables(result, directory, job.communicator)
            with session.stop_controller.defer_interrupts():
                job.flush()
                job.check_lock()
                run_on_root(lambda: store_result(result, directory))
        return result


def draw_seed() -> int:
    return secrets.randbits(31)


def _register_request(
    directory: Path | None, request: Request, state_digest: str | None
) -> int | None:
    """Write calculation.json, or check `request` against it. Return the seed to use."""
    settings = request.to_dict()
    identity = read_identity(directory, request.command) if directory else None
    if directory and identity:
        check_settings_match(directory, identity["settings"], settings, request.keywords)
        if identity["source"] != state_digest:
            raise CalculationMismatchError(directory, "it started from another state")
        return identity["settings"].get("seed")
    if "seed" in settings and request.seed is None:
        settings["seed"] = draw_seed()
    if directory:
        identity = {"command": request.command, "settings": settings, "source": state_digest}
        write_json(directory / IDENTITY, identity)
    return settings.get("seed")


def _unregister_request(directory: Path) -> None:
    """Remove the files of a rejected request, unless `directory` has a result or a checkpoint."""
    if not ((directory / RESULT).exists() or checkpoints.has_checkpoint(directory)):
        for name in (IDENTITY, HISTORY_FILE_NAME):
            (directory / name).unlink(missing_ok=True)


def _load_matching_result(
    session: Session, directory: Path, request: Request, digests: dict[str, str]
) -> Result | None:
    """Return the stored result of `request`, or None if it must be computed. Rank 0 decides."""
    load_once = functools.cache(load)

    def has_matching_result() -> bool:
        if not (directory / RESULT).exists():
            return False
        try:
            stored = load_once(directory).requested
        except DamagedFileError as error:
            if not checkpoints.has_checkpoint(directory):  # a restart would overwrite the state
                raise
            session.progress.show_note(f"{error.description} Rebuilding it from the checkpoint.")
            return False
        declarations = request.keywords.collect_declarations()
        return digests.items() <= load_once(directory).details.get(DIGESTS, {}).items() and all(
            stored.get(key, declarations[key].default) == convert_to_json_types(value)
            for key, value in request.to_dict().items()
            if declarations[key].may_change and key != "operators"
        )

    return load_once(directory) if session.communicator.run_on_root(has_matching_result) else None
