"""`bhnqs plot`."""

from typing import Any

import click

import bhnqs
from bhnqs.cli.command import report_error
from bhnqs.cli.messages import convert_to_options
from bhnqs.cli.options import build_options
from bhnqs.cli.summary import format_table
from bhnqs.settings.plotting import PlotSettings
lazy from bhnqs.plots.dispatch import Plots
lazy from bhnqs.runtime.files import format_json

_EXAMPLES = """\b
Examples:
  bhnqs plot runs/mott
  bhnqs plot runs/jmb runs/hd runs/conv --out figures/ansatzes
  bhnqs plot runs/transition --formats pdf
"""


@click.command(
    "plot",
    epilog=_EXAMPLES,
    params=[
        click.Argument(["directories"], nargs=-1, required=True, metavar="DIR..."),
        *build_options((PlotSettings,), {"formats": "png,pdf"}),
        click.Option(["--json"], is_flag=True, help="Print only the files and U_c, as JSON."),
    ],
)
@click.pass_context
def command(context: click.Context, /, directories: list[str], json: bool, **values: Any) -> None:
    """Draw the figures for the results in the directories.

    One result gives its convergence, observables and weights. Several, or a scan, give the energy
    against the number of parameters and against each setting that varies. Results over sizes and U
    also give the finite-size scaling, and U_c.
    """
    try:
        plots = bhnqs.plot(*directories, **values)
    except BaseException as error:
        context.exit(report_error(error, None))
    for note in plots.notes:
        click.echo(convert_to_options(note), err=True)
    click.echo(format_json(plots.to_dict()) if json else summarise_plots(plots))


def summarise_plots(plots: Plots) -> str:
    rows = [["series", "from the", "U_c/t", "statistical", "sizes", "range"]]
    problems = []
    for transition in plots.transitions:
        quantity = transition.quantity.replace("_", " ")
        if critical := transition.critical_point:
            errors = (
                critical.collapse.error,
                critical.get_systematic_error("sizes"),
                critical.get_systematic_error("range"),
            )
            rows.append(
                [transition.series, quantity, str(critical.estimate), *(f"{x:.2g}" for x in errors)]
            )
        else:
            reason = convert_to_options(str(transition.problem))
            problems.append(f"No U_c from the {quantity} of {transition.series}. {reason}")
    return "\n".join(
        [*map(str, plots.files), *([format_table(rows)] if rows[1:] else []), *problems]
    )
