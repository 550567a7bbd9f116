"""The keywords of each command, and the groups of settings that no solver uses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from bhnqs.settings.declaration import (
    Converted,
    Declaration,
    Location,
    Settings,
    collect_declarations,
    declare_setting,
)
from bhnqs.settings.execution import ExecutionSettings, SeedSettings
from bhnqs.settings.method import (
    Ansatz,
    AnsatzOptions,
    MeasurementSettings,
    OptimisationSettings,
    Region,
    SamplingSettings,
    declare_region,
)
from bhnqs.settings.model import ModelSettings
from bhnqs.settings.parsers import parse_definitions, parse_partition
from bhnqs.settings.projection import ProjectionSettings
from bhnqs.settings.targets import TargetErrors, TargetProperties, declare_target_error

CONFIG_HELP = "A TOML file or an earlier result.json with settings. Explicit settings override it."


@dataclass(frozen=True, kw_only=True)
class InitialStateSettings(Settings):
    title = "Start"

    init: Converted[Location | None, str | None] = declare_setting(
        None,
        "Start from the state stored here. Its model and ansatz are the defaults.",
        metavar="DIR",
    )


@dataclass(frozen=True, kw_only=True)
class ComparisonSettings(Settings):
    title = "Measuring"

    compare_exact: bool = declare_setting(
        False,
        "For small systems: add the fully summed energy, its error and the overlap with the "
        "exact ground state.",
        may_change=True,
    )


@dataclass(frozen=True, kw_only=True)
class AnalysisSettings(Settings):
    title = "Analysis"

    renyi: Region = declare_region(may_change=True)
    rungs: bool = declare_setting(
        False, "List the classes of equivalent Fock states, by probability.", may_change=True
    )


@dataclass(frozen=True, kw_only=True)
class UserObservableSettings(Settings):
    title = "Your observables"

    operators: Converted[Mapping[str, Any] | Location | None, Any] = declare_setting(
        None,
        "A Python file that defines a dictionary named operators, of products and sums of create, "
        "destroy and number, or one named functions, of functions of the occupations.",
        parser=parse_definitions,
        metavar="FILE",
        may_change=True,
        sweepable=False,
    )
    functions: Converted[Mapping[str, Callable[[Any], Any]] | None, Any] = declare_setting(
        None,
        "Functions of the occupations [sample, site], by name.",
        parser=parse_definitions,
        may_change=True,
        has_option=False,
    )


@dataclass(frozen=True, kw_only=True)
class SolveSettings(Settings, TargetProperties):
    title = "Solving"

    method: str | None = declare_setting(
        None,
        "Force Lanczos diagonalisation, or sampling. Default: the quicker one.",
        choices=("exact", "vmc"),
    )
    target_error: TargetErrors = declare_target_error(
        "Default: 1e-4 t, and 1% or better for the fractions, as far as a few minutes allow."
    )
    observables: bool = declare_setting(
        True, "Measure the observables as well as the energy.", may_change=True
    )
    renyi: Region = declare_region(may_change=True)
    projection_time: float | None = declare_setting(
        None, "The imaginary time by which the guide is projected.", above=0
    )


@dataclass(frozen=True, kw_only=True)
class SectorSearchSettings(Settings):
    title = "Grand canonical"

    settle: bool = declare_setting(
        True, "With `mu` alone: use projection to compare sectors with nearly equal energies."
    )


@dataclass(frozen=True, kw_only=True)
class PartitionSettings(Settings):
    title = "Grid"

    part: Converted[str | tuple[int, int] | None, tuple[int, int] | None] = declare_setting(
        None,
        "Compute only part K of N, with K from 1. The parts are merged automatically.",
        parser=parse_partition,
        metavar="K/N",
        may_change=True,
        sweepable=False,
    )


@dataclass(frozen=True, kw_only=True)
class WarmStartSettings(Settings):
    title = "Grid"

    warm_start: bool = declare_setting(
        True, "Start each point from the state at the previous U or size."
    )


@dataclass(frozen=True, kw_only=True)
class DiagramSettings(Settings):
    title = "Grid"

    method: str = declare_setting(
        "vmc",
        "Sectors of fixed N by VMC; Vargas-Calderón's sampler that changes N; or Lanczos.",
        choices=("vmc", "paper", "exact"),
    )


@dataclass(frozen=True, kw_only=True)
class Keywords(ExecutionSettings):
    """A subclass lists the groups of settings of one command as its bases.

    It is never instantiated. Inheritance makes the keywords visible to type checkers.
    """

    command: ClassVar[str]
    sweep_keys: ClassVar[tuple[str, ...]] = ()  # the settings that accept lists and ranges

    config: Location | None = None

    @classmethod
    def list_groups(cls) -> list[type[Settings]]:
        groups = [base for base in cls.__mro__ if base.__bases__[:1] == (Settings,)]
        return [Ansatz if group is AnsatzOptions else group for group in groups]

    @classmethod
    def collect_declarations(cls) -> dict[str, Declaration]:
        return collect_declarations(*cls.list_groups())


def _list_sweep_keys(*groups: type[Settings]) -> tuple[str, ...]:
    excluded = collect_declarations(ExecutionSettings, UserObservableSettings)
    return tuple(key for key in collect_declarations(*groups) if key not in excluded)


class _SamplingKeywords(SamplingSettings, MeasurementSettings, ComparisonSettings):
    pass


class _VariationalKeywords(
    AnsatzOptions, OptimisationSettings, _SamplingKeywords, SectorSearchSettings, SeedSettings
):
    pass


class RunKeywords(
    ModelSettings, _VariationalKeywords, UserObservableSettings, InitialStateSettings, Keywords
):
    command = "run"


class MeasureKeywords(_SamplingKeywords, UserObservableSettings, SeedSettings, Keywords):
    command = "measure"


class ProjectKeywords(ProjectionSettings, UserObservableSettings, SeedSettings, Keywords):
    command = "project"


class ExactKeywords(ModelSettings, AnalysisSettings, UserObservableSettings, Keywords):
    command = "exact"


class ScanKeywords(RunKeywords, PartitionSettings, WarmStartSettings, Keywords):
    command = "scan"
    sweep_keys = _list_sweep_keys(*RunKeywords.list_groups())


class SolveKeywords(
    ModelSettings, SolveSettings, UserObservableSettings, SeedSettings, PartitionSettings, Keywords
):
    command = "solve"
    sweep_keys = _list_sweep_keys(ModelSettings, SolveSettings, SeedSettings)


class PhaseDiagramKeywords(
    ModelSettings, PartitionSettings, DiagramSettings, _VariationalKeywords, Keywords
):
    command = "phase-diagram"
    sweep_keys = ("t", "mu")
