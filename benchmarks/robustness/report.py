"""Solve random models with default settings, and print the failures by kind.

    cd benchmarks && python -m robustness --seed 1 --count 200

Small models are compared with exact diagonalisation and with the full sum of their state. With
--large, two seeds are compared with each other. The exit status is 1 if a model failed.
"""

import argparse
import dataclasses
import functools
import json
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import tables

from robustness.ablation import MECHANISMS, disable_mechanism
from robustness.checks import Outcome, check_ground_state, check_large_model, check_small_model
from robustness.models import KINDS, draw_model


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, required=True, help="seed of the models and solvers")
    parser.add_argument("--count", type=int, default=200, help="number of models")
    parser.add_argument("--indices", type=int, nargs="+", help="solve only these models")
    parser.add_argument("--large", action="store_true", help="draw models of 24 to 40 sites")
    parser.add_argument(
        "--solve", action="store_true", help="compare all observables of `solve` with `exact`"
    )
    parser.add_argument("--ansatz", help="ansatz to use instead of the default")
    parser.add_argument("--disable", choices=MECHANISMS, help="solver mechanism to disable")
    parser.add_argument("--no-project", dest="project", action="store_false", help="skip `project`")
    parser.add_argument("--timeout", type=float, default=600, help="limit per command, in seconds")
    parser.add_argument("--processes", type=int, help="number of processes; default: one per CPU")
    parser.add_argument("--output", type=Path, help="a JSON Lines file for the outcomes")
    return parser.parse_args()


def check_model(arguments: argparse.Namespace, index: int) -> tuple[str, Outcome]:
    kind, model = draw_model(arguments.seed, index, arguments.large)
    check = check_large_model if arguments.large else check_small_model
    if arguments.solve:
        check = check_ground_state
    else:
        model |= {"ansatz": arguments.ansatz}
    with disable_mechanism(arguments.disable):
        outcome = check(model, 1000 * arguments.seed + index, arguments.timeout, arguments.project)
    if outcome.failures:
        print(f"{index} ({kind}): {'; '.join(outcome.failures)}\n    {model}", flush=True)
    if arguments.output:
        record = {"index": index, "kind": kind, **dataclasses.asdict(outcome)}
        with arguments.output.open("a") as file:
            print(json.dumps(record), file=file)
    return kind, outcome


def print_failures_by_kind(outcomes: list[tuple[str, Outcome]]) -> None:
    tables.print_header("Kind", "Models", "Failed", "Largest energy excess", "Median CPU time")
    for kind in KINDS:
        if selected := [outcome for name, outcome in outcomes if name == kind]:
            with tables.print_row(kind, len(selected)) as cells:
                cells.append(str(sum(bool(outcome.failures) for outcome in selected)))
                excesses = [o.energy_excess for o in selected if o.energy_excess is not None]
                cells.append(f"{max(excesses):.3%}" if excesses else "not measured")
                seconds = [sum(outcome.seconds.values()) for outcome in selected]
                cells.append(tables.format_duration(np.median(seconds)))


def print_error_statistics(outcomes: list[Outcome]) -> None:
    tables.print_header("Command", "Results", "Within 1σ", "Beyond 4σ", "Beyond 6σ", "Median error")
    for command in ("run", "project"):
        if selected := [outcome for outcome in outcomes if command in outcome.deviations]:
            deviations = np.abs([outcome.deviations[command] for outcome in selected])
            with tables.print_row(command, len(selected)) as cells:
                cells.append(f"{np.mean(deviations <= 1):.0%}")
                cells += [str(np.sum(deviations > limit)) for limit in (4, 6)]
                cells.append(f"{np.median([outcome.errors[command] for outcome in selected]):.1e}")


def print_observable_statistics(outcomes: list[Outcome]) -> None:
    tables.print_header("Observable", "Entries", "R.m.s. deviation", "Beyond 4σ", "Largest")
    deviations = defaultdict(list)
    for outcome in outcomes:
        for name, values in outcome.observable_deviations.items():
            deviations[name] += values
            deviations["all scalars" if len(values) == 1 else "all arrays"] += values
    for name, values in sorted(deviations.items()):
        with tables.print_row(name, len(values)) as cells:
            cells.append(f"{np.sqrt(np.mean(np.square(values))):.2f}")
            cells += [f"{np.mean(np.abs(values) > 4):.2%}", f"{np.max(np.abs(values)):.1f}"]


def main() -> int:
    arguments = parse_arguments()
    indices = arguments.indices or range(arguments.count)
    with ProcessPoolExecutor(arguments.processes) as pool:
        outcomes = list(pool.map(functools.partial(check_model, arguments), indices))
    print("\nEnergy excesses and errors are relative to the kinetic energy.\n")
    print_failures_by_kind(outcomes)
    print()
    print_statistics = print_observable_statistics if arguments.solve else print_error_statistics
    print_statistics([outcome for _, outcome in outcomes])
    return int(any(outcome.failures for _, outcome in outcomes))
