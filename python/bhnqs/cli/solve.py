"""`bhnqs solve`."""

import bhnqs
from bhnqs.cli.command import CalculationCommand, Values, set_default_directory
from bhnqs.cli.summary import summarise_ground_states
from bhnqs.settings.commands import SolveKeywords


def _solve_model(values: Values) -> bhnqs.Result | bhnqs.Scan:
    """Compute the ground state, with unbiased observables.

    A small system is diagonalised. For a larger one a guiding state is trained and projected.
    Without --out, the result is written to a new directory under runs/.

    A value may be a list, 16,23,32, or an inclusive range, 14:20:0.5; the table is then written to
    points.csv. If a point fails, the others continue and the exit status is 1.
    """
    set_default_directory(values)
    result: bhnqs.Result | bhnqs.Scan = bhnqs.solve(**values)
    return result


command = CalculationCommand(
    SolveKeywords,
    _solve_model,
    summarise_ground_states,
    examples=[
        "--shape 10x10 --U 16",
        "--shape 64 --U 6 --target-error condensate_fraction=0.2% --renyi 0-31",
        "--shape 8x8,12x12 --U 16:17.5:0.5 --out runs/transition",
    ],
)
