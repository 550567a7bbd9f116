"""`plot`, which selects and saves the figures for directories, results and scans."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bhnqs.errors import InputError
from bhnqs.plots.convergence import plot_convergence
from bhnqs.plots.grouping import Entry
from bhnqs.plots.momentum import plot_momentum
from bhnqs.plots.observables import plot_observables
from bhnqs.plots.parameter_count import plot_parameter_counts
from bhnqs.plots.phase_diagram import plot_phase_diagram
from bhnqs.plots.profiles import plot_profiles
from bhnqs.plots.rungs import plot_rungs
from bhnqs.plots.scaling import plot_scaling
from bhnqs.plots.sectors import plot_sectors
from bhnqs.plots.style import NamedFigures, save_figure, use_style
from bhnqs.plots.subject import PlotSubject, load_projection, measure_reference
from bhnqs.plots.sweeps import plot_sweeps
from bhnqs.plots.transition import Transition, find_transitions
from bhnqs.plots.weights import plot_weights
from bhnqs.results.diagram import PhaseDiagram, load_phase_diagram
from bhnqs.results.points import Point, Scan, is_scan_directory, load_scan, read_stored_command
from bhnqs.results.result import Result
from bhnqs.results.storage import IDENTITY, RESULT, Location, load
from bhnqs.runtime.files import FORMAT_VERSION, convert_to_json_types, write_json
from bhnqs.runtime.history import read_history
from bhnqs.runtime.job import HISTORY_FILE_NAME
from bhnqs.runtime.session import create_output_directory
from bhnqs.settings import collect_declarations, reject_unknown_keys
from bhnqs.settings.plotting import PlotSettings
from bhnqs.settings.signature import document_keywords

_FIGURES_DIRECTORY = "figures"
_SCALING_FILE = "scaling.json"
_SINGLE_RESULT_PLOTS = (
    *(plot_observables, plot_profiles, plot_momentum),
    *(plot_weights, plot_sectors, plot_rungs),
)

type Source = Result | Scan | Location
type _Input = Result | Scan | Path


@dataclass
class Plots:
    figures: dict[str, Figure] = field(default_factory=dict)  # by the stem of their file names
    files: list[Path] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        transitions = [transition.to_dict() for transition in self.transitions]
        files = [str(path) for path in self.files]
        return convert_to_json_types(
            {
                "format": FORMAT_VERSION,
                "files": files,
                "transitions": transitions,
                "notes": self.notes,
            }
        )


def plot(*sources: Source | Sequence[Source], **settings: Any) -> Plots:
    """Plot one result in detail, or compare several. A source is a `Result`, `Scan` or directory.

    The keywords are the options of `bhnqs plot`. `out` defaults to DIR/figures for one directory
    and to ./figures for several. If a source is an object, no file is written without `out`.
    """
    reject_unknown_keys(settings, collect_declarations(PlotSettings))
    plotting, inputs = PlotSettings.from_mapping(settings), _flatten_sources(sources)
    directory = Path(plotting.out).expanduser() if plotting.out else _get_default_directory(inputs)
    plots = Plots()
    with use_style(), create_output_directory(directory or Path()):
        for name, figure in _generate_figures(inputs, plotting, plots):
            plots.figures[name] = figure
            if directory:
                plots.files += save_figure(figure, directory / name, plotting.formats)
        if directory and plots.transitions:
            write_json(directory / _SCALING_FILE, {"transitions": plots.to_dict()["transitions"]})
            plots.files.append(directory / _SCALING_FILE)
    if not plots.figures:
        raise InputError("There is nothing to draw; give results that differ in some setting.")
    return plots


document_keywords(plot, collect_declarations(PlotSettings))


def _flatten_sources(sources: Sequence[Any]) -> list[_Input]:
    inputs: list[_Input] = []
    for source in sources:
        if isinstance(source, Result | Scan):
            inputs.append(source)
        elif isinstance(source, str | os.PathLike):
            inputs.append(directory := Path(source).expanduser())
            if not (directory / IDENTITY).is_file():
                load(source)  # raises a specific error unless the directory has a result
        elif isinstance(source, list | tuple):
            inputs += _flatten_sources(source)
        else:
            raise InputError(f"Cannot plot {source!r}; give a Result, a Scan or a directory.")
    if not inputs:
        raise InputError("There is nothing to draw; give the `out` of a run or a scan.")
    return inputs


def _get_default_directory(inputs: list[_Input]) -> Path | None:
    directories = [source for source in inputs if isinstance(source, Path)]
    if len(directories) < len(inputs):
        return None
    return directories[0] / _FIGURES_DIRECTORY if len(inputs) == 1 else Path(_FIGURES_DIRECTORY)


def _generate_figures(inputs: list[_Input], plotting: PlotSettings, plots: Plots) -> NamedFigures:
    single = inputs[0] if len(inputs) == 1 else None
    if (
        isinstance(single, Path)
        and (single / HISTORY_FILE_NAME).is_file()
        and not (single / RESULT).exists()
    ):
        plots.notes.append(f"{single} is not finished, so only its convergence is drawn.")
        yield from plot_convergence(
            read_history(single / HISTORY_FILE_NAME), single.resolve().name, {}
        )
        return
    if isinstance(single, Path) and read_stored_command(single) == "phase-diagram":
        single = load_phase_diagram(single)
    if isinstance(single, PhaseDiagram):
        _list_finished_points(single, plots)
        yield from plot_phase_diagram(single)
        return
    results = [result for source in inputs for result in _load_results(source, plots)]
    if len(results) == 1:
        yield from _plot_single_result(results[0], plotting)
        return
    entries = [Entry.from_result(result, load_projection(result)) for result in results]
    yield from plot_parameter_counts(entries)
    yield from plot_sweeps(entries)
    plots.transitions = find_transitions(entries)
    yield from plot_scaling(plots.transitions)


def _load_results(source: _Input, plots: Plots) -> list[Result]:
    if isinstance(source, Path):
        source = load_scan(source) if is_scan_directory(source) else load(source)
    if isinstance(source, Result):
        return [source]
    return [point.result for point in _list_finished_points(source, plots)]


def _list_finished_points(scan: Scan, plots: Plots) -> list[Point]:
    """Raise if no point is finished, and add a note to `plots` if only some are."""
    finished = [point for point in scan if point.status == "done"]
    name = scan.directory or "The scan"
    if not finished:
        raise InputError(f"{name} has no finished point; repeat its command to resume it.")
    if count := len(scan) - len(finished):
        plots.notes.append(f"{name} has {count} of {len(scan)} points pending or failed.")
    return finished


def _plot_single_result(result: Result, plotting: PlotSettings) -> NamedFigures:
    reference = measure_reference(result, plotting.threads) if plotting.reference else None
    subject = PlotSubject(result, reference, load_projection(result))
    levels = {
        "result": result.energy_per_site,
        "J-MB reference": result.reference_energy_per_site,
        "projection": subject.projection and subject.projection.energy_per_site,
    }
    known_levels = {name: level for name, level in levels.items() if level}
    yield from plot_convergence(result.history, subject.title, known_levels)
    for plot_function in _SINGLE_RESULT_PLOTS:
        yield from plot_function(subject)
