"""Time QuSpin on a periodic lattice at unit filling, with symmetries: ROWS COLUMNS U."""

import json
import sys
import time

import numpy as np
from quspin.basis import boson_basis_general
from quspin.operators import hamiltonian

rows, columns, U = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
start = time.process_time()
site = np.arange(rows * columns).reshape(rows, columns)
shifts = [np.roll(site, 1, axis).ravel() for axis in (0, 1)]
symmetries = [*shifts, site[::-1].ravel(), site[:, ::-1].ravel()]
blocks = {f"block{k}": (permutation, 0) for k, permutation in enumerate(symmetries)}
basis = boson_basis_general(site.size, Nb=site.size, sps=5, **blocks)
hops = [[-1.0, i, j] for shift in shifts for i, j in enumerate(shift)]
terms = [
    ["+-", hops],
    ["-+", hops],
    ["nn", [[U / 2, i, i] for i in range(site.size)]],
    ["n", [[-U / 2, i] for i in range(site.size)]],
]
checks = {"check_symm": False, "check_herm": False, "check_pcon": False}
matrix = hamiltonian(terms, [], basis=basis, dtype=np.float64, **checks)
energy = matrix.eigsh(k=1, which="SA", tol=1e-10, return_eigenvectors=False)[0]
print(json.dumps({"energy": float(energy), "cpu_s": time.process_time() - start}))
