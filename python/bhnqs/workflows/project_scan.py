"""`project_scan`: `project` at every finished point of a scan."""

from dataclasses import dataclass
from typing import Any

from bhnqs.errors import InputError
from bhnqs.results.points import Point, Scan, load_scan
from bhnqs.results.storage import PROJECTION
from bhnqs.runtime.files import write_text
from bhnqs.runtime.session import Session
from bhnqs.settings.commands import ProjectKeywords
from bhnqs.settings.declaration import Location
from bhnqs.settings.signature import declare_signature
from bhnqs.workflows.calculation.session import open_command_session
from bhnqs.workflows.grid.runner import GridRunner, report_energy
from bhnqs.workflows.project import ProjectRequest, load_guide, run_projection
from bhnqs.workflows.request import collect_arguments

PROJECTIONS = "projections.csv"


@dataclass(frozen=True)
class ProjectScanSignature(ProjectKeywords):
    directory: Location


@declare_signature(ProjectScanSignature)
def project_scan(directory: Location, **settings: Any) -> Scan:
    """Project each finished point of the scan in `directory` into its subdirectory `projection`.

    Repeating the call resumes it. A failed projection has the status "failed" and a message, and
    does not stop the others.
    """
    arguments = collect_arguments(ProjectKeywords, settings)
    request = ProjectRequest.from_arguments(arguments)
    if arguments.values.get("out") is not None:
        raise InputError("Each point of a scan stores its own projection; omit `out`.")

    def project_point(session: Session, point: Point) -> dict[str, Any]:
        assert point.directory
        result = run_projection(session, request, load_guide(point.directory.parent))
        report_energy(session, result)
        return result.to_dict()

    with open_command_session(arguments) as session:
        scan = session.communicator.run_on_root(lambda: load_scan(directory))
        projections, tasks = Scan(scan.swept, [], scan.directory, PROJECTIONS), []
        for source in scan:
            point = Point(source.values, source.directory and source.directory / PROJECTION)
            projections.points.append(point)
            if source.status == "done":
                tasks.append(point)
            elif source.status == "failed":
                point.message = f"There is no state to project. {source.message}"
        if not tasks:
            raise InputError(f"{directory} has no finished point; repeat its scan to resume it.")
        outcomes = GridRunner(session, project_point, is_collective=True).run_tasks(tasks)
        for point, outcome in zip(tasks, outcomes, strict=True):
            point.summary, point.message = outcome.output, outcome.error_message
        if table_path := scan.directory and scan.directory / PROJECTIONS:
            session.communicator.run_on_root(lambda: write_text(table_path, projections.to_csv()))
        return projections
