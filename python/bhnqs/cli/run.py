"""`bhnqs run`."""

import bhnqs
from bhnqs.cli.command import CalculationCommand, Values, set_default_directory
from bhnqs.cli.summary import summarise_result
from bhnqs.settings.commands import RunKeywords


def _run_optimisation(values: Values) -> bhnqs.Result:
    """Optimise a state, then measure it.

    Settings without a default are chosen by the program. Without --out, the run is written to a
    new directory under runs/.
    """
    set_default_directory(values)
    return bhnqs.run(**values)


command = CalculationCommand(
    RunKeywords,
    _run_optimisation,
    summarise_result,
    examples=[
        "--ansatz HD --alpha 2 --U 32",
        "--shape 8 --boundary open --U 4 --compare-exact",
        "--config job.toml --out runs/job --time-limit 11h",
    ],
)
