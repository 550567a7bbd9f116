"""`scan`: `run` at every point of a grid of settings."""

from dataclasses import dataclass
from typing import Any

from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.results.points import Point, Scan
from bhnqs.results.result import Result
from bhnqs.runtime.session import Session
from bhnqs.settings import Ansatz, collect_declarations
from bhnqs.settings.commands import ScanKeywords, WarmStartSettings
from bhnqs.settings.signature import Sweep, declare_sweep_signature
from bhnqs.settings.sweeps import Axes, UnusedKeys
from bhnqs.wavefunction import resolve_ansatz
from bhnqs.workflows.calculation.session import open_command_session
from bhnqs.workflows.grid.sweep import SettingsGrid
from bhnqs.workflows.grid.warm_starts import WarmStarts
from bhnqs.workflows.request import collect_arguments
from bhnqs.workflows.run import RunRequest, run_optimisation


@dataclass(frozen=True)
class ScanSignature(ScanKeywords):
    model: BoseHubbard | None = None
    ansatz: Ansatz | Sweep | None = None


@declare_sweep_signature(ScanSignature)
def scan(
    model: BoseHubbard | None = None, ansatz: Ansatz | Sweep | None = None, **settings: Any
) -> Scan:
    """Perform `run` for every combination of the settings that are lists or ranges.

    An example is `scan(shape=["6x6", "8x8"], U="14:20:0.5", ansatz="jmb")`. Keywords override the
    settings of `model`. A failed point has the status "failed" and a message, and does not stop
    the scan.
    """
    if isinstance(ansatz, list | tuple) and any(isinstance(item, Ansatz) for item in ansatz):
        raise InputError("Sweep an ansatz by its settings: ansatz=['OH', 'HD'], alpha=[1, 2].")
    arguments = collect_arguments(ScanKeywords, settings | {"ansatz": ansatz}, model)
    with open_command_session(arguments) as session:
        grid, warm_starts = SettingsGrid.from_arguments(ScanKeywords, arguments), WarmStarts()
        grid.unused_keys = _find_unused_keys(grid.fixed, grid.axes)
        grid.fixed |= WarmStartSettings.from_mapping(arguments.values).to_dict()

        def run_point(session: Session, point: Point, request: RunRequest) -> Result:
            result = run_optimisation(session, request, warm_starts.find_source(point, request))
            if grid.fixed["warm_start"]:
                warm_starts.add_result(point, result)
            return result

        return grid.compute_points(session, RunRequest, run_point)


def _find_unused_keys(fixed: dict[str, Any], axes: Axes) -> UnusedKeys:
    """For each swept ansatz, list the settings that it rejects and another one accepts."""
    names = axes.get("ansatz", [])
    model = BoseHubbard(Lattice.chain(2, "open"), U=1)  # valid with any number of hidden units

    def accepts_key(name: str, key: str) -> bool:
        try:
            for value in axes.get(key) or [fixed[key]]:
                resolve_ansatz(model, Ansatz.from_mapping({key: value, "ansatz": name}))
        except InputError:
            return False
        return True

    keys = [key for key in collect_declarations(Ansatz) if any(accepts_key(n, key) for n in names)]
    return {name: [key for key in keys if not accepts_key(name, key)] for name in names}
