"""The settings for a calculation's output directory, resources, time limit and seed."""

from dataclasses import dataclass

from bhnqs.settings.declaration import Converted, Location, Settings, declare_setting
from bhnqs.settings.parsers import parse_duration


@dataclass(frozen=True, kw_only=True)
class ExecutionSettings(Settings):
    title = "Execution"

    out: Converted[Location | None, str | None] = declare_setting(
        None,
        "The directory for results and checkpoints. A calculation stored there is resumed.",
        metavar="DIR",
        may_change=True,
        sweepable=False,
    )
    threads: int | None = declare_setting(
        None,
        "Threads per process. Default: the available CPUs.",
        minimum=1,
        maximum=1024,
        may_change=True,
        sweepable=False,
    )
    mpi: bool = declare_setting(
        False, "Distribute the work over the ranks of mpiexec or srun.", may_change=True
    )
    time_limit: Converted[float | str | None, float | None] = declare_setting(
        None,
        "Save and stop after this duration: 90s, 15m, 12h or 11:55:00.",
        above=0,
        parser=parse_duration,
        metavar="TIME",
        may_change=True,
        sweepable=False,
    )
    checkpoint_interval: Converted[float | str, float] = declare_setting(
        60.0,
        "Seconds between checkpoints.",
        minimum=0,
        parser=parse_duration,
        metavar="TIME",
        may_change=True,
        sweepable=False,
    )
    progress: bool = declare_setting(
        False, "Show progress and notes on standard error.", may_change=True
    )


@dataclass(frozen=True, kw_only=True)
class SeedSettings(Settings):
    title = "Start"

    seed: int | None = declare_setting(
        None,
        "The seed of all random numbers. Default: a random seed, which the result records.",
        minimum=0,
        maximum=2**63 - 1,
    )
