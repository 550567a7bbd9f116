"""`bhnqs measure`."""

import bhnqs
from bhnqs.cli.command import CalculationCommand, Values
from bhnqs.cli.summary import summarise_result
from bhnqs.settings.commands import MeasureKeywords
lazy from bhnqs.workflows.measure import find_measurement_directory


def _measure_stored_state(directory: str, values: Values) -> bhnqs.Result:
    """Measure the state stored in DIRECTORY again, with new samples.

    The result of the run is not modified. Without --out, the new result is written to a
    subdirectory of DIRECTORY/measurements/.
    """
    if "out" not in values:
        values["out"] = find_measurement_directory(directory, values)
    return bhnqs.measure(directory, **values)


command = CalculationCommand(
    MeasureKeywords,
    _measure_stored_state,
    summarise_result,
    arguments=["directory"],
    examples=["runs/mott --target-error 2e-5", "runs/mott --renyi 0-9 --seed 7"],
)
