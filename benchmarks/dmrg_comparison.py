"""Compares `solve` with DMRG on open chains: `python dmrg_comparison.py PYTHON_WITH_TENPY`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from tables import print_header, print_row

import bhnqs

LENGTH, N_MAX, BOND_DIMENSION = 32, 5, 100
FIRST = LENGTH // 4  # the first site of the correlations and of the string


def compute_string(n: np.ndarray) -> np.ndarray:
    return (-1.0) ** (n[:, FIRST : FIRST + LENGTH // 2] - 1).sum(axis=1)


def compare_chain(peer_python: str, U: float) -> None:
    script = Path(__file__).with_name("peers") / "tenpy_chain.py"
    command = [peer_python, script, *map(str, (LENGTH, U, N_MAX, BOND_DIMENSION))]
    expected = json.loads(subprocess.check_output(command))
    model = {"shape": LENGTH, "boundary": "open", "U": U, "n_max": N_MAX}
    extras = {"renyi": range(LENGTH // 2), "functions": {"string": compute_string}}
    result = bhnqs.solve(**model, **extras, seed=1, threads=1)
    actual = result.observables | {"energy": result.energy}
    for name in ("energy", "string", "renyi_entropy"):
        with print_row(U, name) as cells:
            deviation = (actual[name].mean - expected[name]) / actual[name].error
            cells += [f"{actual[name]:()}", f"{expected[name]:.5f}", f"{deviation:+.1f}"]
    for name, key in ("one_body_density_matrix", "one_body"), ("density_density",) * 2:
        with print_row(U, f"{name}[{FIRST}]") as cells:
            row, last = actual[name][FIRST], FIRST + LENGTH // 2
            spread = np.sqrt(np.mean(((row.mean - expected[key]) / row.error) ** 2))
            cells += [f"{row[last]:()}", f"{expected[key][last]:.5f}", f"r.m.s. {spread:.1f}"]


if __name__ == "__main__":
    print_header("U", "Quantity", "solve", "DMRG", "Deviation in errors")
    for coupling in (3, 6):
        compare_chain(sys.argv[1], coupling)
