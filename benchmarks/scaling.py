"""The scaling of time and memory with the workload and the number of threads."""

import math

from benchmark_cases import LARGEST_EXACT, MOTT_GUIDE, SHORTEST_MEASUREMENT, Case, get_training_case
from processes import require_two_cores
from tables import format_duration, format_megabytes, format_ratio, print_header, print_row

_RBM, _CONV = get_training_case(10, 16, "HD"), get_training_case(10, 16, "conv")
_RUN = Case("run", init=_RBM, steps=20, samples=1024, **SHORTEST_MEASUREMENT)
_MEASURE = Case("measure", _RBM, target_error=4e-4, observables=False)
_SHORT_SCAN = Case("scan", n_max=4, **SHORTEST_MEASUREMENT)
_SCAN = _SHORT_SCAN.replace(shape="6x6", U="16,17", ansatz="jmb", steps=40, samples=1024)

TENFOLD_CASES = {
    "`run`, 1024 samples a step": (_RUN, _RUN.replace(samples=10240)),
    "`run`, 20 steps": (_RUN, _RUN.replace(steps=200)),
    "`measure`": (_MEASURE, _MEASURE.replace(target_error=4e-4 / math.sqrt(10))),
    "`scan` of `jmb` on 6x6, 2 points": (_SCAN, _SCAN.replace(U="16:35")),
}
THREAD_CASES = (
    Case("run", init=_CONV, steps=12, samples=4096, **SHORTEST_MEASUREMENT),
    Case("measure", _CONV, target_error=1e-3),
    Case("project", MOTT_GUIDE, target_error=2e-4),
    LARGEST_EXACT,
    _SHORT_SCAN.replace(shape="8x8", U="16:19", steps=10, samples=2048),
    Case("phase-diagram", shape=8, n_max=4, U=1, t="0.04:0.18:0.02", mu="0.1:0.9:0.2"),
)


def benchmark_tenfold(peer_python: str) -> None:
    """Ten times the work, for HD on 10x10 at U = 16 unless stated, on one core, without
    start-up. Targets: at most ten times the time; memory independent of the number of steps and of
    measured samples."""
    print_header("Case", "Work ratio", "Time", "Tenfold", "Time ratio", "Peak memory", "Tenfold")
    for name, (small_case, large_case) in TENFOLD_CASES.items():
        with print_row(name) as cells:
            usages = small_case.run_python(), large_case.run_python()
            small_time, large_time = (usage.report["seconds"] for usage in usages)
            work_ratio = 10
            if small_case.command == "measure":  # `target_error` sets the samples only roughly
                work_ratio = large_case.result["samples"] / small_case.result["samples"]
            cells += [
                format_ratio(work_ratio),
                format_duration(small_time),
                format_duration(large_time),
            ]
            cells += [format_ratio(large_time / small_time)]
            cells += [format_megabytes(usage.peak_memory) for usage in usages]


def benchmark_threads(peer_python: str) -> None:
    """Wall time of whole commands. The last ratio subtracts start-up, which is the fastest of three
    runs of `bhnqs exact` on three sites. Target: two threads 1.8 times as fast as one."""
    print_header(
        "Command", "One thread", "Two threads", "Ratio", "Ratio, start-up aside", "Peak memory"
    )
    start_up_time = math.nan
    with print_row("start-up") as cells:
        start_up_time = min(Case("exact", shape=3, U=1).run_cli().wall_time for _ in range(3))
        cells += [format_duration(start_up_time), "", "", "", ""]
    for case in THREAD_CASES:
        with print_row(f"`{case.command}`") as cells:
            require_two_cores()
            serial, parallel = case.run_cli(), case.replace(threads=2).run_cli()
            time_1, time_2 = serial.wall_time, parallel.wall_time
            cells += [
                format_duration(time_1),
                format_duration(time_2),
                format_ratio(time_1 / time_2),
            ]
            cells += [format_ratio((time_1 - start_up_time) / (time_2 - start_up_time))]
            cells += [f"{serial.peak_memory:.0f}, {format_megabytes(parallel.peak_memory)}"]
