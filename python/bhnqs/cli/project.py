"""`bhnqs project`."""

from pathlib import Path

import bhnqs
from bhnqs.cli.command import CalculationCommand, Values
from bhnqs.cli.summary import summarise_ground_states
from bhnqs.settings.commands import ProjectKeywords
lazy from bhnqs.results.points import is_scan_directory
lazy from bhnqs.results.storage import PROJECTION


def _project_directory(directory: str, values: Values) -> bhnqs.Result | bhnqs.Scan:
    """Compute the exact ground state by projecting a stored state.

    The state stored in DIRECTORY is the guiding wavefunction; a more accurate one gives faster
    convergence. Without --out, the result is written to DIRECTORY/projection/.

    If DIRECTORY holds a scan, each finished point is projected into its own directory, and the
    table is written to projections.csv. If a point fails, the others continue and the exit status
    is 1.
    """
    if is_scan_directory(directory):
        return bhnqs.project_scan(directory, **values)
    values.setdefault("out", Path(directory, PROJECTION))
    return bhnqs.project(directory, **values)


command = CalculationCommand(
    ProjectKeywords,
    _project_directory,
    summarise_ground_states,
    arguments=["directory"],
    examples=["runs/mott", "runs/mott --target-error 2e-5", "runs/transition"],
)
