"""The behaviour that all commands share: options, --config, --json, errors and exit statuses."""

import contextlib
import inspect
import secrets
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import click

from bhnqs.cli.messages import convert_to_options
from bhnqs.cli.options import build_options, require_time_unit
from bhnqs.errors import InputError
from bhnqs.settings.commands import CONFIG_HELP, Keywords
from bhnqs.settings.config import read_config
from bhnqs.settings.sweeps import split_sweeps
lazy from bhnqs.runtime.files import format_json
lazy from bhnqs.runtime.session import get_exit_status
lazy from bhnqs.workflows.calculation.session import NOTE_FORMATTER

HAMILTONIAN = """\b
  H = -t Σ_bonds (b†_i b_j + h.c.) + U/2 Σ n_i (n_i - 1) + V Σ_bonds n_i n_j + Σ ε_i n_i - μ N"""

_DEFAULTS = {"progress": True}

type Values = dict[str, Any]  # unparsed settings, by key


class CalculationCommand(click.Command):
    """Calls `compute` with the positional `arguments` and the settings, and prints the result.

    The docstring of `compute` is the help text. Its module must import workflows lazily, so that
    --help and an invalid option do not import NumPy.
    """

    def __init__(
        self,
        keywords: type[Keywords],
        compute: Callable[..., Any],
        summarise: Callable[[Any], str],
        examples: Sequence[str],
        arguments: Sequence[str] = (),
    ) -> None:
        self._keywords, self._compute, self._summarise = keywords, compute, summarise
        self._arguments = arguments
        name = keywords.command
        super().__init__(
            name,
            help=f"{inspect.getdoc(compute)}\n\n{HAMILTONIAN}",
            epilog="\b\nExamples:\n"
            + "\n".join(f"  bhnqs {name} {example}" for example in examples),
            params=[
                *(click.Argument([argument]) for argument in arguments),
                *build_options(keywords.list_groups(), _DEFAULTS),
                click.Option(["--config"], metavar="FILE", help=CONFIG_HELP),
                click.Option(["--json"], is_flag=True, help="Print only the result, as JSON."),
            ],
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "title", "Other"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=26)

    def invoke(self, ctx: click.Context) -> None:
        given = {key: value for key, value in ctx.params.items() if value is not None}
        as_json = given.pop("json", False)
        arguments = [given.pop(name) for name in self._arguments]
        try:
            values = self._collect_values(given)
        except InputError as error:
            click.echo(f"Error: {convert_to_options(str(error))}", err=True)
            ctx.exit(2)
        try:
            with NOTE_FORMATTER.set(convert_to_options):
                result = self._compute(*arguments, values)
        except BaseException as error:
            ctx.exit(report_error(error, values.get("out")))
        if _is_root_rank():
            click.echo(format_json(result.to_dict()) if as_json else self._summarise(result))
        ctx.exit(int(getattr(result, "failed", False)))

    def _collect_values(self, given: Values) -> Values:
        """Merge the options in `given` with --config, and validate each value."""
        declarations = self._keywords.collect_declarations()
        config = read_config(given.pop("config"), declarations) if "config" in given else {}
        values = _DEFAULTS | config | given
        if self._keywords.sweep_keys:
            split_sweeps(declarations, values)
        else:
            for key, value in values.items():
                declarations[key].parse_value(value)
        if "time_limit" in given:
            require_time_unit(given["time_limit"])
        return values


def set_default_directory(values: Values) -> None:
    """Default --out to a new directory. With --part, the user must name a shared one."""
    if "part" not in values:
        values.setdefault("out", f"runs/{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


def report_error(error: BaseException, output_directory: str | None) -> int:
    """Print the message of `error` and return the exit status. Unexpected errors propagate."""
    status = get_exit_status(error)
    if status is None:
        raise error
    if status > 128:
        message = str(error) or "Stopped by Ctrl-C."
        if output_directory:
            message += f" To resume, repeat the command with --out {output_directory}"
    elif isinstance(error, MemoryError):
        message = "Error: Out of memory; raise the limit, or use a smaller system or ansatz."
    else:
        message = f"Error: {convert_to_options(str(error))}"
    if _is_root_rank():
        with contextlib.suppress(OSError):  # after SIGHUP the terminal is closed
            click.echo(message, err=True)
    return status


def _is_root_rank() -> bool:
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi is None or mpi.COMM_WORLD.rank == 0
