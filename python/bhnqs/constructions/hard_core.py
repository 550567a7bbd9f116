"""The many-body term of hard-core bosons: eqs. 36 and 37 of Pei and Clark, and a real form."""

import math
from collections.abc import Sequence

import numpy as np

from bhnqs.constructions import units
from bhnqs.errors import InputError
from bhnqs.model import BoseHubbard
from bhnqs.settings import Ansatz
from bhnqs.variational import State


def hard_core_product(
    model: BoseHubbard,
    sites: Sequence[int],
    xi: float,
    parameter_type: str = "real",
    large: float | None = None,
) -> State:
    """Return the RBM for exp(-ξ Π_(i in sites) n_i). Its error decays as exp(-large)."""
    units.check_parameter_type(parameter_type)
    if model.n_max != 1:
        raise InputError(f"This term needs hard-core bosons; use `n_max=1`, not {model.n_max}.")
    if not len(sites) or len(set(sites) & set(range(model.sites))) != len(sites):
        raise InputError(f"`sites` must be distinct, from 0 to {model.sites - 1}, not {sites}.")
    if not math.isfinite(xi):
        raise InputError(f"`xi` must be a finite number, not {xi}.")
    large = units.resolve_large(large, len(sites), abs(xi))
    must_be_occupied, must_be_empty = np.eye(2)  # penalties [n]
    occupied = [(int(site), must_be_occupied) for site in sites]
    on_site, hidden_units = np.zeros((2, model.sites)), []
    if xi > 0 and parameter_type == "real":
        # The first site contributes -ξ n. The first empty one of the others cancels that term.
        on_site[1, occupied[0][0]] = -xi
        bias = units.compute_bias(xi)
        for m, (site, _) in enumerate(occupied[1:], 1):
            conditions = [*occupied[:m], (site, must_be_empty)]
            hidden_units.append(units.build_indicator_unit(model, conditions, large, bias))
    elif xi:
        bias = units.compute_bias(-xi)
        hidden_units.append(units.build_indicator_unit(model, occupied, large, bias))
    ansatz = Ansatz("naive", symmetric=False, parameter_type=parameter_type)
    return units.assemble_rbm(model, ansatz, on_site, hidden_units)
