"""Formats results as short tables."""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

lazy import numpy as np

from bhnqs.cli.messages import convert_to_options
from bhnqs.settings import collect_declarations
from bhnqs.settings.model import LATTICE_KEYS, ModelSettings
lazy from bhnqs.results.diagram import PhaseDiagram
lazy from bhnqs.results.points import Scan
lazy from bhnqs.results.result import Result
lazy from bhnqs.results.storage import read_counterpart
lazy from bhnqs.workflows.request.model import build_lattice

_MAX_RUNG_COUNT = 10
_VARIATIONAL_NOTICE = (
    "These numbers describe the variational state; the errors exclude its bias.\n"
    "For those of the ground state, use bhnqs solve, or bhnqs project on the directory of the run."
)
# A peak of S(q) above this multiple of its mean indicates density order. In a liquid or a Mott
# state the ratio is about 2 at most.
_MIN_PEAK_RATIO = 2.5
_ALWAYS_DISPLAYED_KEYS = ("U", "t")  # other settings of the model only if they are not the default


def summarise_ground_states(result: Result | Scan) -> str:
    if isinstance(result, Scan):
        return summarise_scan(result, ("condensate_fraction", "superfluid_fraction"))
    return summarise_result(result)


def summarise_result(result: Result) -> str:
    observables, is_variational = result.observables, result.stored_state is not None
    state = result.kernel and f"{result.settings['ansatz']}, {result.parameters} parameters"
    rows: list[tuple[str, Any]] = [
        ("model", _describe_model(result)),
        ("method", result.details.get("method")),
        ("ansatz" if is_variational else "guide", state),
        ("steps", None if result.steps is None else _describe_steps(result)),
        ("dimension", result.details.get("dimension")),
        ("next best N above by", _format_number(result.details.get("sector_gap"))),
        ("N decided by", result.details.get("decided_by")),
        ("tied with N", ", ".join(map(str, result.details.get("tied_with", ()))) or None),
        ("energy", result.energy),
        ("energy per site", result.energy_per_site),
        ("guide's energy per site", result.details.get("variational_energy_per_site")),
        ("guide's excess per site", result.details.get("variational_gap_per_site")),
        ("reference, per site", result.reference_energy_per_site),
        ("variance per site", _format_number(result.variance_per_site or None)),
        ("V-score", _format_number(result.v_score or None)),
        ("condensate fraction", _format_observable(result, "condensate_fraction")),
        ("superfluid fraction", observables.get("superfluid_fraction")),
        ("peak of S(q)", _describe_density_order(result)),
        ("Rényi-2 entropy", observables.get("renyi_entropy")),
        *(
            (name, _format_observable(result, name))
            for name in result.details.get("user_observables", ())
        ),
        ("samples", result.samples),
        ("acceptance", _format_number(result.acceptance)),
        ("R-hat", None if result.r_hat is None else f"{result.r_hat:.3f}"),
    ]
    rows += [
        (name.replace("_", " "), value and f"{value:.10g}")
        for section in ("analysis", "comparison")
        for name, value in result.details.get(section, {}).items()
    ]
    rows += [
        ("rung " + " ".join(map(str, rung["state"])), f"{rung['probability']:.6g}")
        for rung in result.details.get("rungs", [])[:_MAX_RUNG_COUNT]
    ]
    rows += [("seed", result.seed), ("time", f"{result.seconds:.1f} s")]
    rows.append(("directory", result.directory))
    table = format_table([(name, str(value)) for name, value in rows if value is not None])
    if other := read_counterpart(result.directory, vars(result)):
        pair = result, Result.from_dict(other)
        return f"{table}\n\n{_compare_results(*pair[:: 1 if is_variational else -1])}"
    return f"{table}\n\n{_VARIATIONAL_NOTICE}" if is_variational else table


def _compare_results(variational: Result, projected: Result) -> str:
    rows = [
        ["", "variational", "ground state"],
        ["energy per site", str(variational.energy_per_site), str(projected.energy_per_site)],
    ]
    names = "condensate_fraction", "superfluid_fraction", "renyi_entropy"
    for name in (*names, *variational.details.get("user_observables", ())):
        if name in projected.observables:
            label = name.replace("_", " ") if name in names else name
            rows.append(
                [
                    label,
                    *(_format_observable(each, name) or "" for each in (variational, projected)),
                ]
            )
    return format_table(rows)


def summarise_scan(scan: Scan, observables: Sequence[str] = ("condensate_fraction",)) -> str:
    rows = [[*scan.swept, "energy per site", *(name.replace("_", " ") for name in observables)]]
    failures, is_variational = [], False
    for point in scan:
        cells = [point.status, *[""] * len(observables)]
        if point.summary and not point.message:
            result = Result.from_dict(point.summary)
            is_variational |= result.command == "run"
            cells = [
                str(result.energy_per_site),
                *(str(result.observables.get(name, "")) for name in observables),
            ]
        rows.append(
            ["-" if value is None else str(value) for value in point.values.values()] + cells
        )
        if point.message:
            values = point.values.items()
            name = ", ".join(f"{key} = {value}" for key, value in values if value is not None)
            message = convert_to_options(point.message)
            failures.append(f"Failed at {name or 'the only point'}: {message}")
    return "\n".join(
        [
            format_table(rows),
            *failures,
            *_describe_table_path(scan),
            *["", _VARIATIONAL_NOTICE] * is_variational,
        ]
    )


def summarise_diagram(diagram: PhaseDiagram) -> str:
    """For each t, list each particle number with the first μ at which it occurs."""
    rows, tie_count = [["t", "N (from mu)"]], 0
    failures: dict[str, None] = {}
    for t, points in itertools.groupby(diagram, lambda point: point.values["t"]):
        plateaus: list[tuple[str, float]] = []
        for point in points:
            label: str = point.status
            if point.message:
                failures[f"Failed at t = {t:g}: {convert_to_options(point.message)}"] = None
            elif point.summary:
                label = f"{point.particles:.0f}"
                tie_count += bool(point.summary.get("tied_with"))
            if not plateaus or label != plateaus[-1][0]:
                plateaus.append((label, point.values["mu"]))
        rows.append([f"{t:g}", "  ".join(f"{label} ({mu:g})" for label, mu in plateaus)])
    lines = [format_table(rows), *failures]
    if tie_count:
        lines.append(f"At {tie_count} point(s) another N ties; see the column tied_with.")
    return "\n".join(lines + _describe_table_path(diagram))


def format_table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def _describe_table_path(scan: Scan) -> list[str]:
    return [f"The table is in {scan.directory / scan.table_name}"] if scan.directory else []


def _describe_model(result: Result) -> str:
    settings, lattice = result.settings, build_lattice(result.settings)
    geometry = f"{settings['lattice']} {settings['shape']}" if settings["shape"] else "graph"
    bosons = "any number of" if result.particles is None else result.particles
    parts = [
        f"{geometry}, {bosons} bosons on {result.sites} sites, {len(lattice.bonds)} bonds",
        f"n_max = {result.n_max}",
    ]
    array_parts = []
    if (lattice.hopping != 1).any():
        array_parts.append(f"factors on t {_format_range(lattice.hopping.tolist())}")
    for key, declaration in collect_declarations(ModelSettings).items():
        value = declaration.parse_value(settings.get(key))
        is_displayed = key in _ALWAYS_DISPLAYED_KEYS or value != declaration.default
        if not is_displayed or key in (*LATTICE_KEYS, "particles", "n_max"):
            continue
        if isinstance(value, tuple):
            array_parts.append(f"{key} {_format_range(value)}")
        else:
            parts.append(f"{key} = {format(value, 'g' if isinstance(value, float) else '')}")
    return ", ".join(parts + array_parts)


def _format_range(values: Sequence[float]) -> str:
    return f"from {min(values):g} to {max(values):g}"


def _describe_steps(result: Result) -> str:
    if result.converged:
        return f"{result.steps} (converged)"
    if result.requested["steps"] is not None:
        return str(result.steps)
    return f"{result.steps} (the budget ended; a larger --effort continues)"


def _format_observable(result: Result, name: str) -> str | None:
    label = " (extrapolated)" if name in result.details.get("extrapolated", ()) else ""
    if not (estimate := result.observables.get(name)):
        return None
    shape = np.shape(estimate.mean)
    return f"an array of shape {shape}; see --json" if shape else f"{estimate}{label}"


def _describe_density_order(result: Result) -> str | None:
    if not (factor := result.observables.get("structure_factor")):
        return None
    peak = np.unravel_index(factor.mean.argmax(), factor.mean.shape)
    if not factor.mean[peak] > _MIN_PEAK_RATIO * factor.mean.mean() + 3 * factor.error[peak] + 1e-9:
        return None
    fractions = ", ".join(
        str(Fraction(int(index), length))
        for index, length in zip(peak, factor.mean.shape, strict=True)
    )
    return f"{factor[peak]} at q = ({fractions}) in reciprocal vectors"


def _format_number(value: float | None) -> str | None:
    return None if value is None else f"{value:.3g}"
