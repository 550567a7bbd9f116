"""Runs the scripts in peers/, pinned to one core because JAX cannot limit its threads."""

from functools import cache

from benchmark_cases import get_training_case
from processes import (
    BENCHMARKS_DIRECTORY,
    ResourceUsage,
    create_temporary_path,
    run_benchmark_function,
    run_process,
)

_STOCK_OPTIONS = ("--dtype", "float64", "--steps", 3)
_EXPERT_STEPS = {6: 15, 10: 9, 16: 5}  # by side; the median excludes a slow first step


def run_peer(python: str, script: str, *options: object) -> ResourceUsage:
    return run_process(python, BENCHMARKS_DIRECTORY / "peers" / script, *options, one_core=True)


@cache
def run_netket(python: str, side: int, U: float, ansatz: str, preset: str) -> ResourceUsage:
    """Run SR steps on the J-MB reference that bhnqs optimised for the same model and `ansatz`."""
    directory = get_training_case(side, U, ansatz).directory
    values = run_benchmark_function("export_reference", directory=directory, side=side).report[
        "values"
    ]
    reference = create_temporary_path()
    reference.write_text("\n".join(map(str, values)))
    model_options = ("--side", side, "--U", U, "--ansatz", ansatz, "--reference", reference)
    options = _STOCK_OPTIONS if preset == "stock" else ("--steps", _EXPERT_STEPS[side])
    return run_peer(python, "netket_hd.py", "--preset", preset, *model_options, *options)
