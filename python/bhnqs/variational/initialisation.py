"""The parameters from which an optimisation starts."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.lattice.space_group import build_rigid_motions
from bhnqs.model import BoseHubbard
from bhnqs.variational.state import State
from bhnqs.wavefunction import features
from bhnqs.wavefunction.features import find_origin_level
from bhnqs.wavefunction.layout import Blocks
from bhnqs.wavefunction.sharing import choose_filter_anchors, find_representative_sites

_INITIAL_KERNEL_STRENGTH = 0.02
# The strength of a kernel of the first channel / the decrease of the reference's ν with distance.
_KERNEL_STRENGTH_FRACTION, _MAX_KERNEL_STRENGTH = 0.2, 0.15
_MAX_LOG_MODE_RATIO = 2.0  # the weaker mode then still has 2% of the samples
_MAX_HALVING_COUNT = 6


def initialise_classic_factors(state: State, is_localised: bool = False) -> State:
    """`state` with estimated parameters of its classic factors, which are exact for U = 0.

    With `is_localised`, a cluster or a density wave starts at its position in the mean field.
    """
    model, layout = state.model, state.layout
    g, xi = _estimate_classic_parameters(model, "many_body" in layout.index)
    blocks: Blocks = {"gutzwiller": np.array(g), "many_body": np.array(xi)}
    centre = np.array(features.compute_filling(model))
    if layout.jastrow:
        centre = layout.jastrow.centre
        potential = layout.pack_blocks({})
        potential[layout.jastrow.index.diagonal()] = g
        blocks["jastrow"] = potential[layout.index["jastrow"]]
    if "field" in layout.index:
        density = model.mean_field.density if is_localised else model.compute_spread_density()
        field = _fit_field(model, density, g, centre)
        blocks["field"] = compute_class_means(field, layout.site_class)
    return state.with_blocks(**{name: blocks[name] for name in blocks if name in layout.index})


def initialise_hidden_units(state: State, classic: State, random: np.random.Generator) -> State:
    """`state` with random hidden units, such that it approximates the state `classic`.

    Zero weights are a saddle point of the energy. Each filter therefore starts with weights of
    order 1, and the visible biases cancel their single-site contribution to log ψ.
    """
    if state.ansatz.hidden_values == "pm1":
        return _draw_small_weights(state, random)
    draw_filters = _draw_conv_filters if state.layout.family.is_convolutional else _draw_rbm_filters
    if state.layout.backflow:
        draw_filters = _draw_backflow_filters
    return _fit_visible_biases(state.with_blocks(**draw_filters(state, random)), classic)


def move_potential_to_backflow(state: State, classic: State) -> State:
    """Move a part of the Jastrow potential of `state` from the bare charges to the dressed ones.

    Backflow lowers the energy in proportion to that part, which would grow only slowly from zero.
    """
    jastrow, backflow, blocks = state.layout.jastrow, state.layout.backflow, state.blocks
    if not (jastrow and backflow) or state.ansatz.freeze_reference:
        return state
    potential, distances = state.parameters[jastrow.index], state.model.lattice.distances
    is_far = distances >= min(4, int(distances.max()))
    decrease = potential[distances == 1].mean() - potential[is_far].mean()
    strengths = np.exp(blocks["backflow_log_strengths"])
    strengths[:, 0] = strengths[:, 0].clip(
        min(_KERNEL_STRENGTH_FRACTION * decrease, _MAX_KERNEL_STRENGTH)
    )
    moved = (backflow.kernels @ strengths[:, 0])[backflow.pair_class]
    bare = blocks["jastrow"] - compute_class_means(moved, jastrow.index - jastrow.index.min())
    state = state.with_blocks(jastrow=bare, backflow_log_strengths=np.log(strengths))
    return _fit_visible_biases(state, classic)


def preserve_dominant_mode(state: State, classic: State) -> State:
    """Shrink the random output weights of `state` until they favour no other position of a cluster
    or a density wave over those that `classic` favours.

    The visible biases cancel the hidden units only near one configuration. A mode that loses its
    weight at the start is never sampled, so the optimisation cannot restore it.
    """
    model = state.model
    names = [name for name in ("output", "backflow_weights") if name in state.blocks]
    typical = _compute_typical_occupations(model)
    images = np.vstack([typical, typical[build_rigid_motions(model.lattice)]])
    classic_logs = classic.log_amplitude(images, 1).real
    for _ in range(_MAX_HALVING_COUNT if names else 0):
        logs = state.log_amplitude(images, 1).real
        if logs.max() - logs[classic_logs.argmax()] <= _MAX_LOG_MODE_RATIO:
            break
        halved = state.with_blocks(**{name: state.blocks[name] / 2 for name in names})
        state = _fit_visible_biases(halved, classic)
    return state


def _fit_visible_biases(state: State, classic: State) -> State:
    """Fit the visible biases to the amplitude ratios of `classic` for changes of a single site."""
    model, layout = state.model, state.layout
    visible = layout.structure.visible_features
    assert visible is not None
    level_count = model.n_max + 1
    sites = find_representative_sites(layout.site_class)
    typical = _compute_typical_occupations(model)
    configurations = np.tile(typical.astype(np.uint8), (len(sites), level_count, 1))
    configurations[np.arange(len(sites)), :, sites] = np.arange(level_count)
    residuals = classic.log_amplitude(configurations, 1) - state.log_amplitude(configurations, 1)
    biases = state.blocks["visible_bias"]
    for site_class, site in enumerate(sites):
        fit = features.fit_features(visible[site_class], residuals[site_class], typical[site])
        biases[site_class] += fit[:-1].real
    return state.with_blocks(visible_bias=biases)


def compute_class_means(values: NDArray[Any], classes: NDArray[np.integer]) -> NDArray[Any]:
    """The mean of `values` in each class, without rounding error if they are all equal."""
    labels, representative = classes.ravel(), np.zeros(classes.max() + 1, values.dtype)
    representative[labels] = values.ravel()
    sums = np.zeros_like(representative)
    np.add.at(sums, labels, values.ravel() - representative[labels])
    return representative + sums / np.bincount(labels)


def _compute_typical_occupations(model: BoseHubbard) -> NDArray[np.int64]:
    return features.round_mean_field_density(model).clip(0, model.n_max)


def _estimate_classic_parameters(model: BoseHubbard, has_many_body: bool) -> tuple[float, float]:
    """g and ξ. At large U they give a holon-doublon pair its perturbative amplitude."""
    density = max(model.mean_field.density.max(), 1.0)
    scales = model.hamiltonian.scales
    U, t = scales.contact_repulsion, max(scales.hopping, 1e-4 * scales.contact, 1e-300)
    strength = U / (max(scales.band, t) * 4 * density)  # about 1 at the tip of the Mott lobe
    if density > 2 and strength < 1:  # a Gaussian with the variance of Bogoliubov theory
        return (math.sqrt(1 + 8 * strength * density**2) - 1) / (2 * density), 0.0
    saturation = strength / (1 + strength)
    return math.log1p(U / t * saturation), 2 * saturation**2 * has_many_body


def _fit_field(
    model: BoseHubbard, density: NDArray[np.float64], g: float, centre: NDArray[Any]
) -> NDArray[np.float64]:
    """[site]: the a for which exp(a n - g (n - centre)² / 2) / √n! has `density`, by bisection."""
    n = np.arange(model.n_max + 1)
    log_weights = -g * (n - np.reshape(centre, (-1, 1))) ** 2 - np.cumsum(np.log(np.maximum(n, 1)))
    target_density = density.clip(1e-6, model.n_max - 1e-6)
    field = np.zeros(model.sites)
    for step in 32.0 * 0.5 ** np.arange(24):
        exponents = log_weights + 2 * field[:, None] * n
        weights = np.exp(exponents - exponents.max(axis=1, keepdims=True))
        field += step * np.sign(target_density - weights @ n / weights.sum(axis=1))
    return field


def _draw_small_weights(state: State, random: np.random.Generator) -> State:
    """Small normally distributed weights and biases, as is usual for an RBM with h = ±1."""
    phase = {"real": 1, "imaginary": 1j}.get(state.ansatz.parameter_type)
    blocks = {}
    for name in ("hidden_bias", "weights"):
        real, imaginary = random.normal(0, 0.05, (2, *state.layout.index[name].shape))
        blocks[name] = real * phase if phase else real + 1j * imaginary
    return state.with_blocks(**blocks)


def _draw_conv_filters(state: State, random: np.random.Generator) -> Blocks:
    """Large filter weights with small output weights, so that ψ stays near the reference state."""
    index, windows = state.layout.index, state.layout.structure.windows
    assert windows
    orientation_count = windows.tap.shape[1]
    envelope = 1.5 * np.exp(-(windows.offsets**2).sum(axis=1) / 3)
    filter_count = len(index["output"])
    blocks = {
        "weights": random.normal(size=index["weights"].shape) * envelope,
        "hidden_bias": random.normal(0, 0.5, filter_count),
        "output": 0.06 / orientation_count * (-1.0) ** np.arange(filter_count),
    }
    # Subtract the input at the typical occupations, which could otherwise saturate the units.
    assert state.layout.hidden
    sites = find_representative_sites(state.layout.site_class)
    levels = _compute_typical_occupations(state.model) + state.layout.hidden.level_offset
    typical = state.layout.hidden.features[:, levels[sites]]
    blocks["hidden_bias"] = blocks["hidden_bias"] - (blocks["weights"].sum(axis=2) @ typical).T
    if "second_weights" in index:
        second_weights = random.normal(0, 4 / math.sqrt(filter_count), (filter_count, filter_count))
        blocks["second_weights"] = second_weights
        blocks["second_bias"] = 0.3 - second_weights.sum(axis=1) / 2  # the input is 0.3 at σ = 1/2
        blocks["second_output"] = blocks["output"] * 2
    return blocks


def _draw_backflow_filters(state: State, random: np.random.Generator) -> Blocks:
    """Large filter weights, small output weights, and a weak potential between dressed charges."""
    index, structure = state.layout.index, state.layout.structure
    assert structure.windows and structure.coupled_features is not None
    orientation_count, filter_count = structure.windows.tap.shape[1], len(index["output"])
    distances = np.linalg.norm(structure.windows.offsets, axis=1)
    # The sum over the taps is scaled to that of the square lattice, so that no unit saturates.
    envelope = np.exp(-distances / 2) * (distances > 0)
    envelope *= min(1.5, 3.5 / (np.linalg.norm(envelope) + 1e-9))
    # Only the first ramp on either side starts with weights: the others apply to rare charges.
    ramps, origin = structure.coupled_features, find_origin_level(structure.coupled_features)
    is_first_ramp = ramps[:, max(origin - 1, 0) : origin + 2].any(axis=1, keepdims=True)
    # The variance of the charges grows with the filling, and log ψ with that variance.
    filling = max(1, state.model.mean_field.density.max())
    output_scale = 0.05 / orientation_count / filling
    return {
        "weights": random.normal(size=index["weights"].shape) * envelope * is_first_ramp,
        "hidden_bias": random.normal(0, 0.5, filter_count),
        "output": output_scale * (-1.0) ** (np.arange(filter_count) // 2),
        "backflow_weights": random.normal(0, output_scale, index["backflow_weights"].shape),
        "backflow_charge": np.eye(len(index["backflow_charge"]))[0],
        "backflow_log_strengths": np.log(_INITIAL_KERNEL_STRENGTH / filling),
    }


def _draw_rbm_filters(state: State, random: np.random.Generator) -> Blocks:
    """Each filter responds to one feature of its anchor, as in the exact Jastrow construction."""
    index, model = state.layout.index, state.model
    filters = np.arange(len(index["weights"]))
    anchor, repetition = choose_filter_anchors(model, state.ansatz.symmetric, len(filters))
    envelope = np.exp(-1.0 * model.lattice.distances[anchor, None])
    weights = random.normal(0, 0.1, index["weights"].shape) * envelope
    if "quadratic_bias" in index:  # h is Gaussian, with a mean proportional to the charge
        weights[filters, 0, anchor] = 2.0 * (-1.0) ** repetition
        return {"weights": weights, "quadratic_bias": np.array(-1.0)}
    # A holon (or, for alternate filters, a doublon) on the anchor raises θ from -2 to 2. One-hot
    # features give that weight to all charges of the same sign, and its negative to the others.
    assert state.layout.hidden
    coupled, charge = state.layout.hidden.features, features.build_charge_features(model)[0]
    # Visible biases that are linear in n cannot cancel the contribution of large weights.
    amplitude = (
        0.5 if state.layout.family.build_visible_features is features.build_charge_features else 4
    )
    for parity, sign in enumerate((-1, 1)):
        if len(coupled) == model.n_max:
            pattern = coupled @ np.sign(sign * charge)
        else:
            pattern = coupled[:, np.abs(charge - sign).argmin()]
        is_selected = repetition % 2 == parity
        weights[filters[is_selected], :, anchor[is_selected]] = amplitude * pattern
    return {"weights": weights, "hidden_bias": np.array(-2.0)}
