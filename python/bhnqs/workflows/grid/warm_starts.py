"""Selects the finished point of a scan from whose state another point starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bhnqs.errors import InputError
from bhnqs.optimisation.stages import allows_growth, is_growable
from bhnqs.results.points import Point
from bhnqs.results.result import Result
from bhnqs.results.storage import load
from bhnqs.variational.transfer import inherit_ansatz
from bhnqs.wavefunction import resolve_ansatz
from bhnqs.workflows.grid.runner import GridAbortedError
from bhnqs.workflows.run import RunRequest

type _LineKey = tuple[tuple[str, Any], ...]  # a point's values on all axes except one


class WarmStarts:
    """Tracks the latest finished point on each grid line along `U` and along `shape`."""

    def __init__(self) -> None:
        # `U` varies fastest, so only its current line is needed.
        self._along_u: dict[_LineKey, Result] = {}
        # To limit the memory, these results are loaded again when they have a directory.
        self._along_shape: dict[_LineKey, Result | Path] = {}

    def add_result(self, point: Point, result: Result) -> None:
        self._along_u = {_get_line_key(point.values, "U"): result}
        self._along_shape[_get_line_key(point.values, "shape")] = point.directory or result

    def find_source(self, point: Point, request: RunRequest) -> Result | None:
        """Return the result at the previous `U`, or else, without `init`, at the previous size."""
        if result := self._along_u.get(_get_line_key(point.values, "U")):
            return result
        source = self._along_shape.get(_get_line_key(point.values, "shape"))
        if not source or request.init:
            return None
        try:
            result = source if isinstance(source, Result) else load(source)
        except InputError as error:
            # Skipping this point would change the initial states of the following points.
            raise GridAbortedError(str(error)) from error
        return result if _is_transferable(result, request) else None


def _get_line_key(values: Mapping[str, Any], axis: str) -> _LineKey:
    return tuple((key, value) for key, value in values.items() if key != axis)


def _is_transferable(source: Result, request: RunRequest) -> bool:
    """Whether transferring the state of `source` gives the same ansatz as a cold start."""
    try:
        inherited_ansatz = inherit_ansatz(source.state, request.model, request.ansatz)
    except InputError:
        return False
    ansatz = request.ansatz.replace(backflow=inherited_ansatz.backflow)
    if ansatz.backflow and is_growable(ansatz) and allows_growth(request.optimisation):
        ansatz = ansatz.replace(depth=2)
    return inherited_ansatz == resolve_ansatz(request.model, ansatz)
