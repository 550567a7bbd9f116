"""A state's parameters: the Jastrow potential and an RBM's weights, or the filters of `conv`."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bhnqs.constructions import to_paper
from bhnqs.estimate import Estimate
from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard
from bhnqs.plots import lattice_map, style
from bhnqs.plots.subject import PlotSubject
from bhnqs.variational import State

_MAX_MAP_COUNT = 12  # with more, an RBM's weights are drawn as matrices
_MAX_FEATURE_COUNT = 12
_MAX_CONV_FILTER_COUNT = 16
_OUTLIER_RATIO = 3  # a map omits the largest |weight| if it exceeds the next by this factor


def plot_weights(subject: PlotSubject) -> style.NamedFigures:
    state = subject.result.stored_state
    if state is None:
        return
    if state.layout.hidden and not state.layout.family.is_convolutional:
        yield "weights", _build_rbm_figure(state, subject.title)
        return
    if state.layout.jastrow:
        figure, (axes,) = style.create_panels(1, subject.title)
        draw_jastrow(axes, state)
        yield "weights", figure
    if state.layout.hidden:
        yield "filters", _build_conv_figure(state, subject.title)


def draw_jastrow(axes: Axes, state: State) -> None:
    lattice, potential = state.model.lattice, state.jastrow_potential()
    assert potential is not None
    centre = lattice_map.find_central_site(lattice)
    label = rf"Jastrow potential $\nu_{{cj}}$, $c$ = {centre}"
    lattice_map.draw_sites(axes, lattice, Estimate.exact(potential[centre]), label)


def draw_filter(axes: Axes, model: BoseHubbard, weights: Floats, label: str) -> None:
    """Draw one hidden unit's `weights` [site]. An outlier is annotated instead of coloured."""
    order = np.argsort(abs(weights))
    site = order[-1]
    if len(order) > 1 and abs(weights[site]) > _OUTLIER_RATIO * abs(weights[order[-2]]) > 0:
        style.add_annotation(axes, f"{weights[site]:.3g} at site {site} left out".replace("-", "−"))
        weights = np.where(np.arange(len(weights)) == site, np.nan, weights)
    lattice_map.draw_sites(axes, model.lattice, Estimate.exact(weights), label, signed=True)


def iterate_centred_weights(state: State) -> Iterator[tuple[str, Floats]]:
    """Yield each feature's label and weights [filter, site], in the convention of Pei and Clark.

    Each filter is translated so that its largest weight is as near as possible to the central site.
    """
    parameters, lattice = to_paper(state), state.model.lattice
    weights = parameters.weights
    if state.ansatz.symmetric:
        translations = state.model.symmetry.translations
        distance = lattice.distances[lattice_map.find_central_site(lattice)]
        peaks = abs(weights).max(axis=1).argmax(axis=1)
        indices = [distance[(translations == peak).argmax(axis=1)].argmin() for peak in peaks]
        weights = np.take_along_axis(weights, translations[indices][:, None], axis=2)
    for index, feature in enumerate(parameters.coupled[:_MAX_FEATURE_COUNT]):
        label = f"weight on {_format_feature(feature)}"
        if np.iscomplexobj(weights):
            yield f"Re {label}", weights[:, index].real
            yield f"Im {label}", weights[:, index].imag
        else:
            yield label, weights[:, index]


def _build_rbm_figure(state: State, title: str) -> Figure:
    features = list(iterate_centred_weights(state))
    map_count = len(features[0][1]) * len(features)
    use_maps = map_count <= _MAX_MAP_COUNT
    panel_count = bool(state.layout.jastrow) + (map_count if use_maps else len(features))
    figure, panels = style.create_panels(panel_count, title)
    if state.layout.jastrow:
        draw_jastrow(panels.pop(0), state)
    for label, weights in features:
        if use_maps:
            for number, row in enumerate(weights, 1):
                draw_filter(panels.pop(0), state.model, row, f"filter {number}: {label}")
        else:
            _draw_matrix(panels.pop(0), weights, np.arange(weights.shape[1]), "site $j$", label)
    return figure


def _build_conv_figure(state: State, title: str) -> Figure:
    """Draw a panel per feature. Filters are in descending order of |output weight| × norm."""
    lattice, blocks, structure = state.model.lattice, state.blocks, state.layout.structure
    assert structure.windows and structure.coupled_features is not None
    offsets, features = structure.windows.offsets, structure.coupled_features
    importance = abs(blocks["output"]) * np.linalg.norm(blocks["weights"], axis=(1, 2))
    order = np.argsort(-importance)[:_MAX_CONV_FILTER_COUNT]
    figure, panels = style.create_panels(len(features) + ("second_weights" in blocks), title)
    if "second_weights" in blocks:
        weights = blocks["second_weights"][:, order].T
        units = np.arange(weights.shape[1]) + 1
        _draw_matrix(panels.pop(), weights, units, "unit", "second layer's weight")
    for index, (axes, feature) in enumerate(zip(panels, features, strict=True)):
        weights, label = blocks["weights"][order, index], f"weight on {_format_feature(feature)}"
        if structure.level_offset.any():
            label = f"weight on {_format_charge_ramp(feature, features)}"
        if lattice.dimension < 2:
            x, taps = np.unique(offsets[:, 0], return_index=True)
            x_label = "offset" if lattice.dimension else "distance"
            _draw_matrix(axes, weights[:, taps], x, x_label, label)
        else:
            _draw_windows(axes, lattice.name, offsets, weights, label)
    return figure


def _draw_windows(
    axes: Axes, lattice_name: str, offsets: Floats, weights: Floats, label: str
) -> None:
    """Draw `weights` [filter, tap] at `offsets` [tap, axis], as a grid of numbered maps."""
    filter_index = np.arange(len(weights)).repeat(len(offsets))
    points = np.tile(lattice_map.flatten_layers(offsets, single_row=True), (len(weights), 1))
    width, height = np.ptp(points, axis=0) + 1
    columns = math.ceil(math.sqrt(len(weights) * height / width))
    points = lattice_map.arrange_in_grid(points, filter_index, columns)
    scale = style.build_colour_scale(weights, signed=True)
    lattice_map.draw_cells(axes, lattice_name, points, weights.ravel(), label, scale)
    for index in range(len(weights)):
        x, y = points[filter_index == index].T
        axes.text(x.mean(), y.max() + 0.6, str(index + 1), ha="center", va="bottom", size=7)
    axes.margins(y=0.06)
    axes.set_axis_off()


def _draw_matrix(axes: Axes, weights: Floats, x: np.ndarray, x_label: str, label: str) -> None:
    extent = (x[0] - 0.5, x[-1] + 0.5, len(weights) + 0.5, 0.5)
    scale = style.build_colour_scale(weights, signed=True)
    image = axes.imshow(weights, extent=extent, aspect="auto", interpolation="nearest", **scale)
    axes.figure.colorbar(image, ax=axes, label=label)
    axes.set(xlabel=x_label, ylabel="filter")
    style.set_integer_ticks(axes.xaxis, axes.yaxis, min_count=1)


def _format_charge_ramp(ramp: Floats, ramps: Floats) -> str:
    """Return the formula of a ramp in δ_j, the deviation of n_j from its typical value."""
    charges = np.flatnonzero(ramp) - abs(ramps).sum(axis=0).argmin()
    sign, knot = "-" * int(charges[0] < 0), abs(charges).min() - 1
    return _format_ramp(rf"{sign}\delta_j - {knot}", ramp)


def _format_feature(feature: Floats) -> str:
    """Return the formula of a projector, a power or a ramp, given its values at n = 0, 1, ..."""
    n, support = np.arange(len(feature)), np.flatnonzero(feature)
    if len(support) <= 1:
        return f"$[n_j = {support[0]}]$" if len(support) else "0"
    if np.array_equal(feature, n) or np.array_equal(feature, n**2):
        return "$n_j$" if feature[2] == 2 else "$n_j^2$"
    argument = f"n_j - {support[0] - 1}" if feature[-1] else f"{support[-1] + 1} - n_j"
    return _format_ramp(argument, feature)


def _format_ramp(argument: str, ramp: Floats) -> str:
    stride = round(1 / ramp[ramp != 0].min())
    return f"$({argument})_+" + (f" / {stride}$" if stride > 1 else "$")
