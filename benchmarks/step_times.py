"""The time of one step of stochastic reconfiguration."""

import itertools
from functools import cache

from benchmark_cases import get_training_case
from peer_runs import run_netket
from processes import ResourceUsage, require_two_cores, run_benchmark_function
from tables import format_duration, format_megabytes, format_ratio, print_header, print_row

MAIN_JOB = (10, 32, "HD")
GRID_STEPS = {6: 30, 10: 10, 16: 5}  # by side
CONV_SIDES = (10, 20, 32)
_CONV_SAMPLE_COUNT = 768  # typical of a default run, so that the step uses the default solver


@cache
def _time_main_job(threads: int, ranks: int) -> ResourceUsage:
    if 2 in (threads, ranks):
        require_two_cores()
    directory = get_training_case(*MAIN_JOB).directory
    options = {"steps": 100, "threads": threads, "mpi": ranks > 0}
    return run_benchmark_function("time_sr_step", ranks, directory=directory, **options)


def benchmark_main_job(peer_python: str) -> None:
    """The median SR step of HD, α = 2, on 10x10 at U = 32, with 4096 samples one sweep apart.
    Targets: 10 times as fast as expert NetKet, and 500 times as fast as stock."""

    def format_cells(seconds: float, usage: ResourceUsage) -> list[str]:
        relative = seconds / _time_main_job(1, 0).report["seconds"]
        return [
            format_duration(seconds),
            format_ratio(relative),
            format_megabytes(usage.peak_memory),
        ]

    print_header("Program", "Step", "Over bhnqs, one thread", "Peak memory")
    for name, threads, ranks in ("one thread", 1, 0), ("two threads", 2, 0), ("two ranks", 1, 2):
        with print_row(f"bhnqs, {name}") as cells:
            usage = _time_main_job(threads, ranks)
            cells += format_cells(usage.report["seconds"], usage)
    with print_row("bhnqs, the serial part") as cells:
        cells += [format_duration(_time_main_job(1, 0).report["serial_seconds"]), "", ""]
    for preset in ("expert", "stock"):
        with print_row(f"NetKet, {preset}") as cells:
            usage = run_netket(peer_python, *MAIN_JOB, preset)
            cells += format_cells(usage.report["step_wall_s"], usage)


def benchmark_grid(peer_python: str) -> None:
    """The median SR step of 4096 samples, α = 2, on one core. Both programs start from the same
    optimised J-MB reference. Target: 5 times as fast as expert NetKet in every row."""
    print_header("Ansatz", "Lattice", "U", "bhnqs", "Memory", "NetKet, expert", "Memory", "Ratio")
    for ansatz, side, U in itertools.product(("HD", "C"), GRID_STEPS, (16, 32)):
        with print_row(ansatz, f"{side}x{side}", U) as cells:
            directory = get_training_case(side, U, ansatz).directory
            usage = run_benchmark_function(
                "time_sr_step", directory=directory, steps=GRID_STEPS[side]
            )
            cells += [format_duration(usage.report["seconds"]), format_megabytes(usage.peak_memory)]
            peer_usage = run_netket(peer_python, side, U, ansatz, "expert")
            peer_seconds = peer_usage.report["step_wall_s"]
            cells += [format_duration(peer_seconds), format_megabytes(peer_usage.peak_memory)]
            cells += [format_ratio(peer_seconds / usage.report["seconds"])]


def benchmark_conv(peer_python: str) -> None:
    """The median SR step of `conv` at U = 16, per sample, on one core. Targets: linear in the
    number of sites within a factor of 1.5, and under 1 GB."""
    print_header("Lattice", "Per sample", "Per sample and site", "Serial share", "Memory")
    for side in CONV_SIDES:
        with print_row(f"{side}x{side}") as cells:
            directory = get_training_case(CONV_SIDES[0], 16, "conv").directory
            usage = run_benchmark_function(
                "time_sr_step", directory=directory, steps=3, side=side, samples=_CONV_SAMPLE_COUNT
            )
            report = usage.report
            microseconds = 1e6 * report["seconds"] / _CONV_SAMPLE_COUNT
            cells += [f"{microseconds:.0f} µs", f"{microseconds / side**2:.2f} µs"]
            cells += [f"{report['serial_seconds'] / report['seconds']:.2%}"]
            cells += [format_megabytes(usage.peak_memory)]
