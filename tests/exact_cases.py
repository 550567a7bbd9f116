"""The reference results from QuSpin in data/exact.json, and their models."""

import json
from pathlib import Path

from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard

REFERENCE = json.loads((Path(__file__).parent / "data" / "exact.json").read_text())
CASES = {case["name"]: case for case in REFERENCE["cases"]}


def build_model(case):
    if case["lattice"] == "graph":
        lattice = Lattice.from_edges(case["edges"])
    else:
        lattice = Lattice.from_shape(tuple(case["shape"]), case["lattice"], case["boundary"])
    couplings = {name: case[name] for name in ("U", "t", "V", "potential", "particles", "n_max")}
    return BoseHubbard(lattice, mu=case["mu"] if case["particles"] is None else None, **couplings)
