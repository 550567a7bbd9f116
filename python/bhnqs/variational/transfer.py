"""Transfers a state's parameters to other couplings, another cutoff or another lattice size."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.settings.method import Ansatz
from bhnqs.variational.initialisation import compute_class_means, initialise_classic_factors
from bhnqs.variational.state import State
from bhnqs.wavefunction.families import CONV_SIZES, count_hidden_units, resolve_ansatz
from bhnqs.wavefunction.features import Features, find_origin_level, fit_features
from bhnqs.wavefunction.sharing import find_representative_sites
from bhnqs.wavefunction.structure import attach_ramps

_INHERITED_SETTINGS = ("alpha", "hidden", *CONV_SIZES, "backflow", "reference", "hidden_values")
_COPIED_BLOCKS = (
    *("output", "quadratic_bias", "second_bias", "second_output"),
    *("backflow_weights", "backflow_charge", "backflow_log_strengths"),
)


def inherit_ansatz(initial: State, model: BoseHubbard, ansatz: Ansatz) -> Ansatz:
    """Fill in the unset settings of `ansatz` from `initial`, and check that they match."""
    old = initial.ansatz
    lattice, old_lattice = model.lattice, initial.model.lattice
    if not _is_same_lattice(lattice, old_lattice):
        if lattice.name != old_lattice.name or not lattice.dimension:
            raise InputError(
                f"`init` is a state on another lattice ({old_lattice.name}); "
                "use a state on this lattice, or omit `init`."
            )
        if initial.layout.hidden and not initial.layout.family.is_convolutional:
            raise InputError(
                f"`init` has `ansatz={old.name!r}` on {old_lattice.sites} sites, but only conv and "
                "the classic states transfer to another lattice size; omit `init`."
            )
    if not initial.layout.hidden:
        return resolve_ansatz(model, ansatz)
    if old.name == ansatz.name:
        inherited = [name for name in _INHERITED_SETTINGS if getattr(ansatz, name) is None]
        if ansatz.alpha or ansatz.hidden:
            inherited = [name for name in inherited if name not in ("alpha", "hidden")]
        values = {name: getattr(old, name) for name in inherited}
        if old.backflow and (ansatz.depth or 0) > (old.depth or 0):
            grown = resolve_ansatz(model, Ansatz(depth=ansatz.depth))
            for name in values.keys() & CONV_SIZES:
                values[name] = max(values[name], getattr(grown, name))
        ansatz = ansatz.replace(**values)
    for name in ("name", "parameter_type", "symmetric", "backflow", "reference", "hidden_values"):
        if (value := getattr(ansatz, name)) != (old_value := getattr(old, name)):
            setting = "ansatz" if name == "name" else name
            raise InputError(
                f"`init` has `{setting}={old_value!r}`, not `{setting}={value!r}`; "
                "use the same value, or omit `init`."
            )
    ansatz = resolve_ansatz(model, ansatz)
    count, old_count = count_hidden_units(model, ansatz), count_hidden_units(initial.model, old)
    if count != old_count:
        raise InputError(
            f"`init` has {old_count} hidden units, not {count}; "
            "use the same number, or omit `init`."
        )
    for name in CONV_SIZES:
        if (size := getattr(ansatz, name) or 0) < (old_size := getattr(old, name) or 0):
            raise InputError(
                f"`init` has `{name}={old_size}`, more than `{name}={size}`; "
                f"use at least {old_size}, or omit `init`."
            )
    return ansatz


def transfer_classic_factors(state: State, old: State) -> State:
    """`state` with the classic factors of `old`, and initial estimates for those `old` lacks."""
    state, blocks = initialise_classic_factors(_inherit_classic_structure(state, old)), {}
    layout, old_blocks = state.layout, old.blocks
    if layout.many_body and "many_body" in old_blocks:
        blocks["many_body"] = old_blocks["many_body"]
    if layout.jastrow and old.layout.jastrow:
        potential = _resize_potential(old, state.model.lattice)
        index = layout.jastrow.index
        blocks["jastrow"] = compute_class_means(potential, index - index.min())
        if "field" in old_blocks and "field" in layout.index and _has_same_sites(state, old):
            # Moving the centre adds a linear term to the Jastrow factor, which the field cancels.
            field = old_blocks["field"][old.layout.site_class]
            field = field - potential @ (layout.jastrow.centre - old.layout.jastrow.centre)
            blocks["field"] = compute_class_means(field, layout.site_class)
    if "gutzwiller" in old_blocks and "gutzwiller" in layout.index:
        blocks["gutzwiller"] = _map_site_classes(old_blocks["gutzwiller"], old, state)
    return state.with_blocks(**blocks)


def transfer_hidden_units(state: State, old: State) -> State:
    """`state` with the hidden units of `old`. Additional filters get small output weights."""
    blocks, old_blocks = state.blocks, old.blocks
    old_visible, visible = (
        state_item.layout.structure.visible_features for state_item in (old, state)
    )
    assert old_visible is not None and visible is not None
    assert state.layout.hidden and old.layout.hidden
    old_classes = _map_site_classes(np.arange(len(old_visible)), old, state)
    for site_class, old_class in enumerate(old_classes):
        to_visible, _ = _fit_feature_transform(old_visible[old_class], visible[site_class])
        blocks["visible_bias"][site_class] = old_blocks["visible_bias"][old_class] @ to_visible
    old_coupled, coupled = old.layout.hidden.features, state.layout.hidden.features
    has_offsets = old.layout.hidden.level_offset.any() or state.layout.hidden.level_offset.any()
    if has_offsets or state.layout.backflow:
        charges = np.arange(coupled.shape[1]) - find_origin_level(coupled)
        old_coupled = old_coupled.take(charges + find_origin_level(old_coupled), 1, mode="clip")
    to_coupled, constant = _fit_feature_transform(old_coupled, coupled)
    weights = np.einsum("fxd,xy->fyd", old_blocks["weights"], to_coupled)
    biases = old_blocks["hidden_bias"] + np.einsum("fxd,x->f", old_blocks["weights"], constant)
    if state.layout.family.is_convolutional:
        weights = weights @ _match_taps(old, state)
        biases = _map_site_classes(biases, old, state)
        for name in {"output", "second_output", "backflow_weights"} & set(blocks):
            blocks[name] = blocks[name] * 0.03
    elif weights.shape != blocks["weights"].shape:
        raise InputError("`init` is a state with another translation symmetry; omit `init`.")
    filter_count = len(weights)
    blocks["weights"][:filter_count], blocks["hidden_bias"][:, :filter_count] = weights, biases
    if "second_weights" in old_blocks:
        blocks["second_weights"][:filter_count] = 0
        blocks["second_weights"][:filter_count, :filter_count] = old_blocks["second_weights"]
    for name in old_blocks.keys() & _COPIED_BLOCKS:
        blocks[name][: len(old_blocks[name])] = old_blocks[name]
    return state.with_blocks(**blocks)


def inherit_centres(state: State, old: State) -> State:
    """If `state` has the inhomogeneous sites of `old`, give it the centres with which the hidden
    units of `old` were trained. The parameters of the returned state are not initialised."""
    structure, old_structure, model = state.layout.structure, old.layout.structure, state.model
    if not (old.layout.hidden and structure.site_class.any() and _has_same_sites(state, old)):
        return state
    if old_structure.centre is not None:
        centre = old_structure.centre.clip(max=model.n_max)
        structure = dataclasses.replace(structure, centre=centre)
    if old.layout.family.is_convolutional:
        centre = old_structure.filter_centre.clip(max=model.n_max)
        structure = attach_ramps(structure, model, centre)
    return state.with_structure(structure)


def _is_same_lattice(first: Lattice, second: Lattice) -> bool:
    return np.array_equal(first.bonds, second.bonds)


def _has_same_sites(state: State, old: State) -> bool:
    """Whether the lattice and the potential are those of `old`."""
    is_same_potential = np.array_equal(state.model.site_energies, old.model.site_energies)
    return is_same_potential and _is_same_lattice(state.model.lattice, old.model.lattice)


def _inherit_classic_structure(state: State, old: State) -> State:
    """Keep the pair classes and many-body centres of `old` if the sites and centres are equal."""
    current, previous = state.layout.structure, old.layout.structure
    if current.centre is None or previous.centre is None or not _has_same_sites(state, old):
        return state
    has_same_classes = np.array_equal(current.site_class, previous.site_class)
    if not (has_same_classes and np.array_equal(current.centre, previous.centre)):
        return state
    structure = dataclasses.replace(current, pair_class=previous.pair_class)
    if current.many_body_centre is not None and previous.many_body_centre is not None:
        centre = previous.many_body_centre.clip(max=state.model.n_max)
        structure = dataclasses.replace(structure, many_body_centre=centre)
    return state.with_structure(structure)


def _fit_feature_transform(old: Features, new: Features) -> tuple[Features, NDArray[np.float64]]:
    """The matrix and the constants with old ≈ matrix @ new + constants."""
    extended = old[:, np.minimum(np.arange(new.shape[1]), old.shape[1] - 1)]
    if np.array_equal(extended, new):
        return np.eye(len(new)), np.zeros(len(new))
    fit = fit_features(new, extended, find_origin_level(new))
    return fit[:, :-1], fit[:, -1]


def _map_site_classes(values: NDArray[Any], old: State, state: State) -> NDArray[Any]:
    """Map `values` [site class of `old`] to the classes of `state`, by the nearest site."""
    lattice, old_lattice = state.model.lattice, old.model.lattice
    sites = find_representative_sites(state.layout.site_class)
    if not _is_same_lattice(lattice, old_lattice):
        positions = (lattice.cells[sites] + 0.5) / lattice.shape
        old_positions = (old_lattice.cells + 0.5) / old_lattice.shape
        distance = abs(positions[:, None] - old_positions).sum(axis=-1)
        is_other_sublattice = lattice.sublattice[sites, None] != old_lattice.sublattice
        sites = (distance + is_other_sublattice * lattice.dimension).argmin(axis=1)
    return values[old.layout.site_class[sites]]


def _match_taps(old: State, state: State) -> NDArray[np.float64]:
    """[old tap, new tap]: 1 where they have the same offset."""
    old_windows, windows = old.layout.structure.windows, state.layout.structure.windows
    assert old_windows and windows
    old_offsets, offsets = old_windows.offsets, windows.offsets
    if np.array_equal(old_offsets, offsets):
        return np.eye(len(offsets))
    return (abs(old_offsets[:, None] - offsets).sum(axis=-1) < 1e-6).astype(float)


def _resize_potential(old: State, lattice: Lattice) -> NDArray[Any]:
    """The ν_ij of `old`, extrapolated to `lattice`.

    The long-range part is fitted to a power of the lattice Laplacian: ν_q ∝ 1/q in a superfluid and
    1/q² in a Mott state. The residual is short-ranged, and is interpolated by distance.
    """
    assert old.layout.jastrow
    potential, old_lattice = old.parameters[old.layout.jastrow.index], old.model.lattice
    if _is_same_lattice(lattice, old_lattice):
        return potential
    # Within a window's width, ν also compensates for the filters, so the fit excludes that range.
    min_distance = min(max(3, old.ansatz.window or 0), int(old_lattice.distances.max()) - 1)
    potential, is_far = potential.real, old_lattice.distances >= min_distance
    compute_power = _build_laplacian_power(old_lattice)
    fits = []
    for power in np.linspace(0.5, 1, 6):
        kernel = compute_power(power)
        design = np.c_[kernel[is_far], np.ones(is_far.sum())]
        coefficient, constant = np.linalg.lstsq(design, potential[is_far])[0]
        residual = potential - coefficient * kernel - constant
        fits.append((residual[is_far].std(), power, coefficient, residual))
    _, power, coefficient, residual = min(fits, key=lambda fit: fit[0])
    old_distance = np.linalg.norm(old_lattice.compute_separations(), axis=-1).round(6)
    distance = np.linalg.norm(lattice.compute_separations(), axis=-1).round(6)
    radii, shell = np.unique(old_distance, return_inverse=True)
    short_range = np.interp(distance, radii, compute_class_means(residual, shell), right=0)
    short_range[distance > min(old_lattice.shape) / 2] = 0
    return coefficient * _build_laplacian_power(lattice)(power) + short_range


def _build_laplacian_power(lattice: Lattice) -> Callable[[float], NDArray[np.float64]]:
    """The function p ↦ Δ^-p, where Δ is the lattice Laplacian without its zero mode."""
    adjacency = (lattice.distances == 1).astype(float)
    eigenvalues, eigenvectors = np.linalg.eigh(np.diag(adjacency.sum(axis=1)) - adjacency)
    eigenvalues, eigenvectors = eigenvalues[1:], eigenvectors[:, 1:]
    return lambda power: (eigenvectors * eigenvalues**-power) @ eigenvectors.T
