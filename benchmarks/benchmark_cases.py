"""Benchmark cases, which run through the command line or through Python."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from processes import (
    BIN_DIRECTORY,
    ResourceUsage,
    create_temporary_path,
    run_benchmark_function,
    run_process,
)

SHORTEST_MEASUREMENT = {"target_error": 1e-2, "observables": False}
_SEEDED_COMMANDS = ("run", "measure", "project", "scan", "phase-diagram")


class Case:
    """A `command` and its `settings` as Python keywords. It reads the directory of `source`.

    A setting such as `init` may also be a case. Such dependencies run once and are not timed.
    """

    def __init__(self, command: str, source: Case | None = None, **settings: Any) -> None:
        self.command, self.source = command, source
        seed = {"seed": 1} if command in _SEEDED_COMMANDS else {}
        self.settings = {"threads": 1} | seed | settings
        self._directory: Path | None = None

    def replace(self, **changes: Any) -> Case:
        return Case(self.command, self.source, **self.settings | changes)

    def run_cli(self, out: Path | None = None) -> ResourceUsage:
        out = out or create_temporary_path()
        sources, settings = self._build_arguments(out)
        options = [_format_option(name, value) for name, value in settings.items()]
        usage = run_process(BIN_DIRECTORY / "bhnqs", self.command, *sources, *options)
        self._directory = out
        return usage

    def run_python(self) -> ResourceUsage:
        """Call the Python function. The report's `seconds` exclude start-up and imports."""
        out = create_temporary_path()
        sources, settings = self._build_arguments(out)
        name = self.command.replace("-", "_")
        usage = run_benchmark_function(
            "time_call", function_name=name, sources=sources, settings=settings
        )
        self._directory = out
        return usage

    @property
    def directory(self) -> Path:
        """The output directory of the latest run. The case is run first if necessary."""
        if self._directory is None:
            self.run_cli()
        assert self._directory
        return self._directory

    @property
    def result(self) -> dict[str, Any]:
        return json.loads((self.directory / "result.json").read_text())

    def _build_arguments(self, out: Path) -> tuple[list[Path], dict[str, Any]]:
        settings = {
            name: value.directory if isinstance(value, Case) else value
            for name, value in self.settings.items()
        }
        return [self.source.directory] if self.source else [], settings | {"out": out}


def _format_option(name: str, value: object) -> str:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name}={value}"


@cache
def get_training_case(side: int, U: float, ansatz: str, steps: int = 20) -> Case:
    """Return a partial optimisation, whose state has a realistic number of distinct samples."""
    model = {"shape": f"{side}x{side}", "U": U, "n_max": 4}
    return Case("run", **model, ansatz=ansatz, steps=steps, samples=1024, **SHORTEST_MEASUREMENT)


MOTT_GUIDE = Case("run", shape="10x10", U=32, n_max=4, effort=0.05, **SHORTEST_MEASUREMENT)
LARGEST_EXACT = Case("exact", shape="4x4", U=16, n_max=4)
