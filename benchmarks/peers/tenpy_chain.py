"""The ground state of an open Bose-Hubbard chain at unit filling by TeNPy's DMRG, as JSON.

Usage: python tenpy_chain.py LENGTH U N_MAX BOND_DIMENSION
"""

import json
import sys

import numpy as np
from tenpy.algorithms import dmrg
from tenpy.models.hubbard import BoseHubbardChain
from tenpy.networks.mps import MPS

length, U, n_max, bond_dimension = (
    kind(x) for kind, x in zip((int, float, int, int), sys.argv[1:], strict=True)
)
model = BoseHubbardChain(
    {"L": length, "t": 1.0, "U": U, "n_max": n_max, "filling": 0, "bc_MPS": "finite"}
)
sites = model.lat.mps_sites()
sites[0].add_op("Parity", np.diag((-1.0) ** (np.arange(n_max + 1) - 1)))
psi = MPS.from_product_state(sites, [1] * length, unit_cell_width=length)
truncation = {"chi_max": bond_dimension, "svd_min": 1e-7}
energy = dmrg.run(psi, model, {"trunc_params": truncation, "mixer": True, "max_E_err": 1e-8})["E"]
first = length // 4
values = {
    "energy": energy,
    "one_body": psi.correlation_function("Bd", "B", [first])[0].tolist(),
    "density_density": psi.correlation_function("N", "N", [first])[0].tolist(),
    "string": float(psi.expectation_value_multi_sites(["Parity"] * (length // 2), first)),
    "renyi_entropy": float(psi.entanglement_entropy(n=2, bonds=[length // 2])[0]),
}
print(json.dumps(values))
