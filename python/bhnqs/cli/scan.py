"""`bhnqs scan`."""

import bhnqs
from bhnqs.cli.command import CalculationCommand, Values, set_default_directory
from bhnqs.cli.summary import summarise_scan
from bhnqs.settings.commands import ScanKeywords


def _compute_scan(values: Values) -> bhnqs.Scan:
    """Perform a run for every combination of lists or ranges of settings.

    A value may be a list, 16,23,32, or an inclusive range, 14:20:0.5. The table is written to
    points.csv in --out, which defaults to a new directory under runs/. If a point fails, the
    others continue and the exit status is 1.
    """
    set_default_directory(values)
    return bhnqs.scan(**values)


command = CalculationCommand(
    ScanKeywords,
    _compute_scan,
    summarise_scan,
    examples=[
        "--ansatz jmb,HD --U 16,23,32",
        "--shape 6x6,8x8 --U 14:20:0.5 --out runs/transition --part 1/2",
    ],
)
