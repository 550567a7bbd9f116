"""`bhnqs exact`."""

import bhnqs
from bhnqs.cli.command import CalculationCommand, Values
from bhnqs.cli.summary import summarise_result
from bhnqs.settings.commands import ExactKeywords


def _diagonalise_model(values: Values) -> bhnqs.Result:
    """Diagonalise a small system by the Lanczos method.

    Nothing is written without --out.
    """
    return bhnqs.exact(**values)


command = CalculationCommand(
    ExactKeywords,
    _diagonalise_model,
    summarise_result,
    examples=["--shape 3x3 --U 16", "--shape 5 --U 1 --t 0.1 --mu 0.4 --rungs --renyi 0-1"],
)
