"""Converts a Gutzwiller, many-body, Jastrow or J-MB state to an RBM with the same amplitudes."""

from dataclasses import dataclass

import numpy as np

from bhnqs.constructions import jastrow
from bhnqs.constructions.many_body import build_many_body_units
from bhnqs.constructions.units import (
    HiddenUnit,
    Table,
    assemble_rbm,
    check_parameter_type,
    resolve_large,
)
from bhnqs.errors import InputError
from bhnqs.runtime import check_memory
from bhnqs.settings import Ansatz
from bhnqs.variational import State
from bhnqs.wavefunction import features
from bhnqs.wavefunction.families import FAMILIES
from bhnqs.wavefunction.sharing import Indices, compute_translation_taps

# By ansatz, the range of charges n - filling over which it represents each factor exactly. With
# n_max = 1, every ansatz represents every factor.
_ALL_CHARGES, _UNIT_CHARGES = (-np.inf, np.inf), (-1, 1)
_EXACT_CHARGES: dict[str, dict[str, tuple[float, float]]] = {
    "naive": {},
    "OH": {"Gutzwiller": _ALL_CHARGES, "Jastrow": _ALL_CHARGES, "many-body": _ALL_CHARGES},
    "HD": {"Gutzwiller": (-1, 2), "Jastrow": _UNIT_CHARGES, "many-body": _ALL_CHARGES},
    "A": {"Gutzwiller": _ALL_CHARGES},
    "B": {"Gutzwiller": _ALL_CHARGES, "Jastrow": _ALL_CHARGES},
    "C": {"Gutzwiller": _ALL_CHARGES, "Jastrow": _ALL_CHARGES, "many-body": _UNIT_CHARGES},
}


@dataclass(frozen=True)
class _Factors:
    """log ψ/Φ₀ = Σ_i on_site[n_i, i] + Σ_ij coupling_ij q_i q_j - ξ Q, with q = n - filling."""

    on_site: Table
    coupling: Table  # zero on the diagonal
    xi: float
    centres: Indices  # [site]; in Q, a holon has n = centre - 1 and a doublon n = centre + 1


def exact_occupations(state: State, ansatz: str) -> range:
    """`to_rbm` is exact for the configurations whose occupations all lie in this range."""
    name, factors, model = Ansatz(ansatz).name, _extract_factors(state), state.model
    if name not in _EXACT_CHARGES:
        names = ", ".join(_EXACT_CHARGES)
        raise InputError(f"`ansatz={name!r}` has no construction; use one of {names}.")
    if model.n_max == 1:
        return range(2)
    is_present = {"Gutzwiller": True, "Jastrow": factors.coupling.any(), "many-body": factors.xi}
    required = [factor for factor in is_present if is_present[factor]]
    if missing := [factor for factor in required if factor not in _EXACT_CHARGES[name]]:
        alternatives = [key for key, known in _EXACT_CHARGES.items() if known.keys() >= {*required}]
        raise InputError(
            f"`ansatz={name!r}` has no exact form of the {missing[-1]} factor with "
            f"`n_max={model.n_max}`; use one of {', '.join(alternatives)}."
        )
    ranges = [_EXACT_CHARGES[name][charge] for charge in required]
    if name == "HD" and factors.xi and (factors.centres != features.compute_filling(model)).any():
        ranges.append(_UNIT_CHARGES)
    lowest, highest = np.array(ranges).T + features.compute_filling(model)
    return range(int(max(0, *lowest)), int(min(model.n_max, *highest)) + 1)


def to_rbm(
    state: State, ansatz: str, parameter_type: str = "real", large: float | None = None
) -> State:
    """Return the RBM on the condensate that equals a classic state, up to a constant factor.

    It is exact within `exact_occupations`, up to an error that decays as exp(-large). `large` is
    the paper's S, and its default keeps the error of log ψ below 1e-9. The many-body factor takes
    two hidden units per neighbour, or with `parameter_type="complex"` the paper's two per site.
    """
    check_parameter_type(parameter_type)
    exact_occupations(state, ansatz)
    target = Ansatz(ansatz, parameter_type=parameter_type, symmetric=state.ansatz.symmetric)
    model, factors = state.model, _extract_factors(state)
    multivalued, on_site = FAMILIES[target.name].is_multivalued, factors.on_site
    charge = features.build_charge_features(model)[0]
    if target.name == "HD":  # every multiplon gets the on-site value of n = filling + 2
        is_multiplon = abs(charge) > 1
        on_site[is_multiplon] = on_site[min(features.compute_filling(model) + 2, model.n_max)]
        charge[is_multiplon] = 0
    representatives = np.unique(compute_translation_taps(model, target.symmetric).min(axis=0))
    max_units_per_site = model.n_max + 2 * int(model.lattice.degrees.max())
    check_memory(
        40 * len(representatives) * max_units_per_site * on_site.size,
        f"The construction on {model.sites} sites",
        "Keep the state as a reference instead, with `reference='jmb'`.",
    )
    field = jastrow.compute_max_field(model, factors.coupling)
    max_exponent = max(field * (1 if multivalued else abs(charge).max()), abs(factors.xi))
    large = resolve_large(large, max_units_per_site * model.sites, max_exponent)
    parts: list[tuple[Table, list[HiddenUnit]]] = []
    if factors.coupling.any():
        parts.append(
            jastrow.build_multivalued_units(model, factors.coupling, representatives, large)
            if multivalued
            else jastrow.build_binary_units(factors.coupling, charge, representatives, large)
        )
    if factors.xi:
        is_real = parameter_type == "real"
        xi, centres = factors.xi, factors.centres
        parts.append(
            build_many_body_units(model, target.name, xi, centres, representatives, large, is_real)
        )
    for table, _ in parts:
        on_site += table
    return assemble_rbm(model, target, on_site, [unit for _, units in parts for unit in units])


def _extract_factors(state: State) -> _Factors:
    model, layout, blocks = state.model, state.layout, state.blocks
    if layout.hidden:
        raise InputError(
            f"This {state.ansatz.name} state already has hidden units; "
            "give a gutzwiller, mb, jastrow or jmb state."
        )
    if not np.isfinite(state.parameters).all():
        raise InputError("`state` has parameters that are not finite; give it finite values.")
    on_site = layout.on_site.features.T @ state.parameters[layout.on_site.index].T
    coupling = np.zeros((model.sites, model.sites))
    charge = features.build_charge_features(model)[0]
    if layout.jastrow:  # the stored factor uses n - centre, so convert it to q = n - filling
        potential = state.parameters[layout.jastrow.index]
        offset = features.compute_filling(model) - layout.jastrow.centre
        on_site -= np.outer(charge, potential @ offset)
        on_site -= np.outer(charge**2, potential.diagonal() / 2)
        coupling = (np.diag(potential.diagonal()) - potential) / 2
    xi = float(blocks["many_body"][0]) if layout.many_body else 0.0
    centres = layout.many_body.centre if layout.many_body else np.zeros(model.sites, int)
    if (centres == 1).all() and model.n_max == 1:  # without doublons every holon is unpaired
        on_site[0] -= xi
        xi = 0.0
    return _Factors(on_site, coupling, xi, centres)
