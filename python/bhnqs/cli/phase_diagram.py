"""`bhnqs phase-diagram`."""

import bhnqs
from bhnqs.cli.command import CalculationCommand, Values, set_default_directory
from bhnqs.cli.summary import summarise_diagram
from bhnqs.settings.commands import PhaseDiagramKeywords


def _compute_diagram(values: Values) -> bhnqs.PhaseDiagram:
    """Find the ground states over a grid of --t and --mu.

    Each may be a list, 0.05,0.1, or an inclusive range, 0:2:0.02. The table is written to
    points.csv in --out, which defaults to a new directory under runs/. If a point fails, the
    others continue and the exit status is 1.
    """
    set_default_directory(values)
    return bhnqs.phase_diagram(**values)


command = CalculationCommand(
    PhaseDiagramKeywords,
    _compute_diagram,
    summarise_diagram,
    examples=[
        "--shape 8 --U 1 --t 0.01:0.25:0.01 --mu 0:2:0.02 --out runs/lobes",
        "--shape 5 --U 1 --t 0.02,0.1 --mu 0.1:0.9:0.2 --n-max 4 --method paper --compare-exact",
    ],
)
