"""`phase_diagram`: the ground states over a grid of t and μ."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bhnqs.diagonalisation.basis import MAX_GROUP_SIZE
from bhnqs.diagonalisation.size import check_sector_size
from bhnqs.errors import InputError
from bhnqs.grand_canonical import estimate_particle_count
from bhnqs.model import BoseHubbard
from bhnqs.results.diagram import (
    DiagramPoint,
    PhaseDiagram,
    build_point_summary,
    load_phase_diagram,
)
from bhnqs.results.points import Point
from bhnqs.results.storage import IDENTITY
from bhnqs.runtime.files import convert_to_json_types, write_json
from bhnqs.runtime.processes import can_fork
from bhnqs.runtime.progress import Progress
from bhnqs.runtime.session import Session
from bhnqs.settings import Ansatz
from bhnqs.settings.commands import PhaseDiagramKeywords
from bhnqs.settings.declaration import format_setting
from bhnqs.settings.model import MODEL_KEYS
from bhnqs.settings.signature import declare_sweep_signature
from bhnqs.settings.sweeps import Axes, expand_grid, split_sweeps
from bhnqs.workflows.calculation.identity import (
    CalculationMismatchError,
    check_settings_match,
    read_identity,
)
from bhnqs.workflows.calculation.session import open_command_session
from bhnqs.workflows.grid.diagram_row import RowRequest, solve_row
from bhnqs.workflows.grid.directory import check_axes_extend, create_points, open_grid_directory
from bhnqs.workflows.grid.runner import GridRunner
from bhnqs.workflows.grid.table import PointTable
from bhnqs.workflows.request import Arguments, collect_arguments
from bhnqs.workflows.run import RunRequest, run_optimisation

# For each method, the size up to which a task is too short to benefit from threads.
_MAX_SITES_FOR_PROCESSES = {"vmc": 64, "paper": 64, "exact": 10}


@dataclass(frozen=True)
class PhaseDiagramSignature(PhaseDiagramKeywords):
    model: BoseHubbard | None = None
    ansatz: Ansatz | str | None = None


@dataclass
class DiagramRequest:
    row: RowRequest  # at the largest t
    arguments: Arguments  # with the model of `row`, so that input files are read only once
    axes: Axes
    part: tuple[int, int] | None

    @classmethod
    def from_arguments(cls, arguments: Arguments) -> DiagramRequest:
        fixed, axes = split_sweeps(PhaseDiagramKeywords.collect_declarations(), arguments.to_dict())
        if other_keys := [key for key in axes if key not in PhaseDiagramKeywords.sweep_keys]:
            raise InputError(
                f"A phase diagram sweeps only `t` and `mu`; give `{other_keys[0]}` one value, or "
                "use `bhnqs scan`."
            )
        axes = {key: axes.get(key) or [fixed[key]] for key in PhaseDiagramKeywords.sweep_keys}
        if axes["mu"] == [None]:
            raise InputError(
                "The chemical potentials are missing; give `mu`, as in `mu='0:2:0.02'`."
            )
        if fixed["particles"] is not None:
            raise InputError("In a phase diagram `mu` determines N; omit `particles`.")
        if (fixed["sampler"] == "site") != (fixed["method"] == "paper"):
            raise InputError(
                f"{format_setting('method', fixed['method'])} is incompatible with "
                f"{format_setting('sampler', fixed['sampler'])}: `method='paper'` and "
                "`sampler='site'` require each other. Omit `sampler`."
            )
        for t in (min(axes["t"]), max(axes["t"])):
            row = RowRequest.from_arguments(arguments | {"t": t, "mu": max(axes["mu"])})
        if row.method == "exact" or row.compare_exact:
            group = row.model.symmetry.list_permutations(MAX_GROUP_SIZE)
            check_sector_size(row.model.sector(estimate_particle_count(row.model)), len(group))
        values = {key: value for key, value in arguments.values.items() if key not in MODEL_KEYS}
        return cls(row, Arguments(values, row.model), axes, fixed["part"])

    def to_dict(self) -> dict[str, Any]:
        """Return the settings that are common to all points."""
        return {key: value for key, value in self.row.to_dict().items() if key not in self.axes}


@declare_sweep_signature(PhaseDiagramSignature)
def phase_diagram(
    model: BoseHubbard | None = None, ansatz: Ansatz | str | None = None, **settings: Any
) -> PhaseDiagram:
    """Compute the ground state at each combination of `t` and `mu`, which are lists or ranges.

    An example is `phase_diagram(shape=8, U=1, t="0.01:0.25:0.01", mu="0:2:0.02")`. Keywords
    override the settings of `model`. A failed point has the status "failed" and a message, and
    does not stop the others.
    """
    arguments = collect_arguments(PhaseDiagramKeywords, settings | {"ansatz": ansatz}, model)
    with open_command_session(arguments) as session:
        request, communicator = DiagramRequest.from_arguments(arguments), session.communicator
        with open_grid_directory(session, request.part) as directory:
            if not directory:
                points = _compute_points(session, request, None)
                common_settings = convert_to_json_types(request.to_dict())
                return PhaseDiagram(request.axes, points, settings=common_settings)
            seed = communicator.run_on_root(lambda: _register_diagram(directory, request))
            request.arguments |= {"seed": seed}
            table = PointTable(directory, load_phase_diagram)
            _compute_points(session, request, table)
            return communicator.run_on_root(table.update_file)


def _register_diagram(directory: Path, request: DiagramRequest) -> int | None:
    """Write calculation.json after checking `request` against it. Return the stored seed."""
    settings, axes = request.to_dict(), request.axes
    if stored := read_identity(directory, "phase-diagram"):
        # The result of a solved sector cannot be refined.
        immutable_keys = (
            () if request.row.method == "paper" else ("steps", "effort", "target_error")
        )
        check_settings_match(
            directory, stored["settings"], settings, PhaseDiagramKeywords, immutable_keys
        )
        if stored["swept"]["mu"] != axes["mu"]:
            raise CalculationMismatchError(directory, "it has other values of `mu`")
        check_axes_extend(directory, stored["swept"], axes)
        settings["seed"] = stored["settings"]["seed"]
    identity = {"command": "phase-diagram", "settings": settings, "swept": axes}
    write_json(directory / IDENTITY, identity)
    return settings["seed"]


def _compute_points(
    session: Session, request: DiagramRequest, table: PointTable[PhaseDiagram] | None
) -> list[DiagramPoint]:
    """Run this rank's tasks. Successful points are returned only if they are not stored."""
    method, axes, communicator = request.row.method, request.axes, session.communicator
    tasks = create_points(session.out, axes if method == "paper" else {"t": axes["t"]})
    # The cost grows with t, so tasks are assigned round-robin to the parts and then to the ranks.
    part, part_count = request.part or (1, 1)
    tasks = tasks[part - 1 :: part_count][communicator.rank :: communicator.size]
    is_small = request.row.model.sites <= _MAX_SITES_FOR_PROCESSES[method]
    use_processes = is_small and communicator.size == 1 and can_fork()

    def compute_task(session: Session, task: Point) -> list[DiagramPoint]:
        if is_small:
            session = dataclasses.replace(session, progress=Progress())
        points = _solve_task(session, request, task.values)
        return [] if task.directory else points

    process_count = min(session.threads, len(tasks)) if use_processes else 1
    runner = GridRunner(
        session, compute_task, table, process_count=process_count, progress_title="phase diagram"
    )
    points = []
    for task, outcome in zip(tasks, runner.run_tasks(tasks), strict=True):
        points += outcome.output or []
        if outcome.error_message:
            task_axes = axes | {key: [value] for key, value in task.values.items()}
            points += [
                DiagramPoint(values, message=outcome.error_message)
                for values in expand_grid(task_axes)
            ]
    return points


def _solve_task(
    session: Session, request: DiagramRequest, values: dict[str, Any]
) -> list[DiagramPoint]:
    """Solve the row at `values["t"]`, or with `method='paper'` the single point at `values`."""
    if request.row.method == "paper":
        result = run_optimisation(session, RunRequest.from_arguments(request.arguments | values))
        return [DiagramPoint(values, summary=result.to_dict(), unstored_result=result)]
    row_request = RowRequest.from_arguments(request.arguments | values)
    entries, results = solve_row(session, row_request, request.axes["mu"])
    sectors = {particles: result.to_dict() for particles, result in results.items()}
    return [
        DiagramPoint(
            values | {"mu": entry["mu"]},
            summary=build_point_summary(sectors[entry["particles"]], convert_to_json_types(entry)),
            unstored_result=results[entry["particles"]],
        )
        for entry in entries
    ]
