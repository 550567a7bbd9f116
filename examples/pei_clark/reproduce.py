"""Reproduce section 6 of Pei and Clark: every ansatz, on both reference states.

Writes Figs. 5 to 11 and table.md. Stop it with Ctrl-C; repeat the command to resume.
"""

import argparse
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from cases import CONDENSATE, COUPLINGS, Case, list_cases
lazy from figures import write_figures  # the worker processes do not need Matplotlib
lazy from table import format_table

import bhnqs
from bhnqs.runtime import get_default_thread_count

_CONDENSATE_ERROR = 0.02  # per site; this energy is only an upper bound for the others


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--out", type=Path, default="runs/pei_clark", help="the output directory")
    add("--side", type=int, default=10, help="the side of the periodic square lattice")
    add("--effort", type=float, default=0.1, help="the factor on each RBM's compute budget")
    add("--target-error", type=float, default=4e-4, help="the error of each energy per site")
    add("--U", type=int, nargs="+", default=COUPLINGS, choices=COUPLINGS, help="the couplings")
    add("--max-alpha", type=int, default=4, choices=range(1, 5), help="the largest alpha")
    add("--seed", type=int, default=1, help="the seed of every run")
    cpu_count = get_default_thread_count()
    add("--processes", type=int, default=cpu_count, help="the number of concurrent runs")
    options = parser.parse_args()
    for name in ("effort", "target_error", "processes"):
        if not getattr(options, name) > 0:
            parser.error(f"--{name.replace('_', '-')} must be above 0")
    return options


def solve_case(case: Case, options: argparse.Namespace) -> None:
    model = bhnqs.BoseHubbard(bhnqs.Lattice.square(options.side, options.side), case.U, n_max=4)
    common = {"seed": options.seed, "threads": 1, "out": case.get_directory(options.out)}
    try:
        if case.ansatz == CONDENSATE:  # a Gutzwiller factor of 1
            state = bhnqs.State(model, bhnqs.Ansatz("gutzwiller"))
            bhnqs.measure(state, target_error=_CONDENSATE_ERROR, **common)
            return
        bhnqs.run(
            model,
            case.ansatz,
            alpha=case.alpha,
            reference=case.reference,
            freeze_reference=case.reference == "jmb" or None,
            effort=options.effort if case.reference else None,
            target_error=options.target_error,
            **common,
        )
    except KeyboardInterrupt, bhnqs.Stopped:
        os._exit(1)  # the run is saved; after a return, the worker would start the next case


def solve_cases(cases: list[Case], options: argparse.Namespace) -> dict[Case, bhnqs.Result]:
    """Return the successful results. Cases start in descending order of α, to balance the load."""
    results = {}
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        try:
            ordered = sorted(cases, key=lambda case: -(case.alpha or 0))
            futures = {pool.submit(solve_case, case, options): case for case in ordered}
            for number, future in enumerate(as_completed(futures), 1):
                case = futures[future]
                try:
                    future.result()
                    results[case] = bhnqs.load(case.get_directory(options.out))
                    outcome = f"{results[case].energy_per_site} ({results[case].seconds:.0f} s)"
                except (bhnqs.InputError, bhnqs.CalculationError) as error:
                    outcome = f"failed: {error}"
                print(f"{number}/{len(cases)} {case.name}: {outcome}", file=sys.stderr)
        except KeyboardInterrupt:
            for worker in multiprocessing.active_children():
                worker.terminate()  # the worker writes a checkpoint before it exits
            raise
    return {case: results[case] for case in cases if case in results}


def main() -> int:
    options = parse_options()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cases = [case for U in sorted(set(options.U)) for case in list_cases(U, options.max_alpha)]
    try:
        results = solve_cases(cases, options)
        if not results:
            return 2
        table = format_table(cases, results)
        (options.out / "table.md").write_text(table, encoding="utf-8")
        write_figures(results, options.out, options.processes)
    except KeyboardInterrupt, BrokenProcessPool:
        print("Stopped. Repeat the command to resume.", file=sys.stderr)
        return 130
    print(f"{table}\nThe table and the figures are in {options.out}")
    return int(len(results) < len(cases))


if __name__ == "__main__":
    sys.exit(main())
