"""Time bhnqs and its peers in one run, and print Markdown tables. Use an idle Linux machine.

    python3.14 -m venv PEERS && PEERS/bin/pip install -r benchmarks/peers/requirements.txt
    python benchmarks/run.py --peers PEERS/bin/python [SECTION ...]

Sections are independent, but those of one invocation share their trained states. Only main_job
and threads need two cores; to run others concurrently, pin each to one core with taskset.
A row that fails shows its error, and the exit status is then 1.
"""

import argparse
import inspect
import sys
import time

from features import benchmark_features, benchmark_observables, benchmark_start_up
from step_times import benchmark_conv, benchmark_grid, benchmark_main_job
from tables import failures
from time_to_solution import (
    benchmark_efficiency,
    benchmark_exact,
    benchmark_samplers,
    benchmark_time_to_energy,
)

from scaling import benchmark_tenfold, benchmark_threads

SECTIONS = {
    function.__name__.removeprefix("benchmark_"): function
    for function in (
        *(benchmark_main_job, benchmark_grid, benchmark_samplers, benchmark_time_to_energy),
        *(benchmark_exact, benchmark_efficiency, benchmark_conv, benchmark_tenfold),
        *(benchmark_threads, benchmark_start_up, benchmark_features, benchmark_observables),
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peers", required=True, help="the interpreter that has the peers")
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="all by default")
    options = parser.parse_args()
    for name in options.sections or SECTIONS:
        start = time.perf_counter()
        print(f"\n## {name}\n\n{inspect.getdoc(SECTIONS[name])}\n", flush=True)
        SECTIONS[name](options.peers)
        print(f"\nThis section took {time.perf_counter() - start:.0f} s.", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
