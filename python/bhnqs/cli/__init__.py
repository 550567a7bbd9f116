"""The command line. It parses options and displays results; each command has a module here."""

import os

import click

from bhnqs import __version__
from bhnqs.cli import exact, measure, phase_diagram, plot, project, run, scan, solve
from bhnqs.cli.command import HAMILTONIAN
lazy from bhnqs.kernel import get_kernel_name

_BLAS_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)

_HELP = f"""Ground states of the Bose-Hubbard model, by variational Monte Carlo with neural
quantum states.

{HAMILTONIAN}
"""

_EXAMPLES = """\b
Examples:
  bhnqs solve --shape 10x10 --U 16
  bhnqs run --ansatz HD --alpha 2 --U 32
  bhnqs exact --shape 3x3 --U 16
  bhnqs scan --shape 6x6 --U 14:20:1 --out runs/transition
"""


def _show_version(context: click.Context, _: click.Parameter, is_requested: bool) -> None:
    if is_requested:
        click.echo(f"bhnqs {__version__} (kernel: {get_kernel_name()})")
        context.exit()


@click.group(
    help=_HELP,
    epilog=_EXAMPLES,
    commands=[
        solve.command,
        run.command,
        measure.command,
        project.command,
        exact.command,
        scan.command,
        phase_diagram.command,
        plot.command,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and the kernel chosen for this CPU, and exit.",
)
def main() -> None:
    # This runs before NumPy is imported, so that BLAS does not start its own threads.
    os.environ.update(dict.fromkeys(_BLAS_VARIABLES, "1"))
