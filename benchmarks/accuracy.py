"""The energy error of each ansatz against its CPU time, on the 10x10 lattice at unit filling.

`python accuracy.py RECORDS` appends one JSON line per run to the file RECORDS, skips the runs that
it already holds, and prints the medians over all of its seeds.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tables import print_header, print_row

import bhnqs

STATES = {
    "J-MB": {"ansatz": "jmb"},
    "HD": {"ansatz": "HD", "alpha": 2},
    "no-backflow": {"backflow": False},
    "default": {},
    "effort": {"effort": 12},
}
_LABELS = {
    "HD": "HD, α = 2",
    "no-backflow": "conv --no-backflow",
    "default": "conv",
    "effort": "conv --effort 12",
}
# By U. At 16 and 20 these are the energies of Denis and Carleo, which `project` confirms within
# 1e-4; at 23 and 32 they are the strong-coupling series.
REFERENCE_ENERGIES = {16: -0.58972, 20: -0.43329, 23: -0.36836, 32: -0.257058}
_RECORD_ERROR = 3e-5
# Pei and Clark's RBMs on J-MB, from Table 1 of Denis and Carleo (arXiv:2404.07869).
_PUBLISHED_ENERGIES = {16: -0.5721, 20: -0.4068}

type Groups = dict[tuple[int, str], list[dict[str, float]]]


def read_records(path: Path) -> Groups:
    groups: Groups = defaultdict(list)
    for record in map(json.loads, path.read_text().splitlines()):
        groups[record["U"], record["state"]].append(record)
    return groups


def append_run(path: Path, state: str, U: int, seed: int) -> None:
    start = time.process_time()
    result = bhnqs.run(U=U, seed=seed, threads=1, **STATES[state])
    energy, fraction = result.energy_per_site, result.observables["condensate_fraction"]
    record = {"state": state, "U": U, "seed": seed, "seconds": time.process_time() - start}
    record |= {"energy": energy.mean, "error": energy.error, "notes": result.notes}
    record |= {"fraction": fraction.mean, "fraction_error": fraction.error}
    with path.open("a") as file:
        print(json.dumps(record), file=file)


def print_table(groups: Groups) -> None:
    print_header("U", "State", "Energies", "Median excess", "Median time", "Condensate fractions")
    for (U, state), records in sorted(groups.items()):
        with print_row(U, state) as cells:
            energies = [bhnqs.Estimate(row["energy"], row["error"]) for row in records]
            fractions = [bhnqs.Estimate(row["fraction"], row["fraction_error"]) for row in records]
            excess = 1 - np.median([row["energy"] for row in records]) / REFERENCE_ENERGIES[U]
            seconds = np.median([row["seconds"] for row in records])
            cells += [", ".join(map(str, energies)), f"{excess:.3%}", f"{seconds:.0f} s"]
            cells.append(", ".join(map(str, fractions)))


def draw_figure(groups: Groups, path: Path) -> None:
    figure = Figure(figsize=(9, 4), layout="constrained")
    for axes, U in zip(figure.subplots(1, 2, sharey=True), _PUBLISHED_ENERGIES, strict=True):
        reference = REFERENCE_ENERGIES[U]
        for state, marker in zip(STATES, "sDv^o", strict=True):
            seconds, energies, errors = (
                np.array([row[key] for row in groups[U, state]])
                for key in ("seconds", "energy", "error")
            )
            label = _LABELS.get(state, state)
            axes.errorbar(seconds, energies - reference, errors, fmt=marker, label=label)
        published = _PUBLISHED_ENERGIES[U] - reference
        axes.axhline(published, color="gray", linestyle="--", label="Pei and Clark's RBM")
        axes.axhspan(0, _RECORD_ERROR, color="lightgray", label="The record's error bar")
        axes.set(xscale="log", yscale="log", ylim=(1e-5, 0.1), xlabel="CPU time (s)")
        axes.set_title(f"10x10, U/t = {U}")
    figure.axes[0].set_ylabel("Energy per site above the record (t)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("--states", nargs="*", choices=STATES, default=["default"])
    parser.add_argument("--U", nargs="+", type=int, choices=REFERENCE_ENERGIES, default=[16, 20])
    parser.add_argument("--seeds", nargs="+", type=int, default=[301, 302, 303])
    parser.add_argument("--figure", type=Path)
    options = parser.parse_args()
    options.records.touch()
    for seed in options.seeds:
        for state in options.states:
            for U in options.U:
                if all(row["seed"] != seed for row in read_records(options.records)[U, state]):
                    append_run(options.records, state, U, seed)
    print_table(read_records(options.records))
    if options.figure:
        draw_figure(read_records(options.records), options.figure)


if __name__ == "__main__":
    main()
