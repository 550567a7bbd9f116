"""The diagonal shifts of the geometric tensor, which damp the step of each parameter."""

import numpy as np

from bhnqs.variational import State
from bhnqs.variational.geometric_tensor import Vector
from bhnqs.wavefunction import features
from bhnqs.wavefunction.sharing import choose_filter_anchors

_ABSOLUTE_FACTOR = 0.1  # multiplies `diagonal_shift`
_LINEAR_ON_SITE_FACTOR = 0.01  # multiplies `diagonal_shift`
_ON_SITE_ABSOLUTE_SHIFT = 1e-9
_BACKFLOW_FILTER_FACTOR, _BACKFLOW_OUTPUT_FACTOR = 0.03, 10.0  # multiply `diagonal_shift`
_REFERENCE_ORIENTATION_COUNT = 8
_REFERENCE_DISTANCE = 3  # from a filter's anchor; a weight at this distance has the factor 1
_MIN_DISTANCE_FACTOR, _MAX_DISTANCE_FACTOR = 0.1, 20
_CLUSTER_CHARGE = 3
_LARGE_LATTICE_SITE_COUNT = 100
_LARGE_LATTICE_FACTOR = 1000


def compute_shifts(state: State, diagonal_shift: float) -> tuple[Vector, Vector]:
    """The relative and the absolute shift of each parameter, as `Shift` defines them."""
    layout, ansatz = state.layout, state.ansatz
    # The S_kk of a rare occupation's bias is tiny, so the usual absolute shift would freeze it.
    is_on_site = build_mask(state, "visible_bias", "field", "gutzwiller")
    if layout.jastrow:
        is_on_site[layout.jastrow.index.diagonal()] = 1
    absolute = np.where(is_on_site, _ON_SITE_ABSOLUTE_SHIFT, _ABSOLUTE_FACTOR * diagonal_shift)
    # The backflow multiplies its output parameters, so log ψ is linear only for small changes.
    # Each is summed over the orientations, so their number scales its effect.
    if layout.backflow and (windows := layout.structure.windows):
        ratio = max(1, windows.tap.shape[1] / _REFERENCE_ORIENTATION_COUNT)
        outputs = ("output", "backflow_weights", "backflow_charge", "backflow_log_strengths")
        is_output = build_mask(state, *outputs) > 0
        absolute[is_output] = _BACKFLOW_OUTPUT_FACTOR * ratio**2 * diagonal_shift
        is_filter = build_mask(state, "weights", "hidden_bias") > 0
        absolute[is_filter] = _BACKFLOW_FILTER_FACTOR * ratio * diagonal_shift
    # On a site with two sampled occupations, the linear and the quadratic term are degenerate. The
    # linear one has the smaller shift, because a drifting curvature favours unsampled occupations.
    is_linear = build_mask(state, "visible_bias", "field")
    relative = diagonal_shift * np.where(is_linear, _LINEAR_ON_SITE_FACTOR, 1)
    # The force on an RBM's distant weights is mostly noise, which also perturbs the near ones.
    if layout.family.is_rbm and ansatz.hidden_values != "pm1":
        weights = layout.index["weights"]
        anchors = choose_filter_anchors(state.model, ansatz.symmetric, len(weights))[0]
        distance = state.model.lattice.distances[anchors, None]
        distance_factor = (distance / _REFERENCE_DISTANCE) ** 4
        absolute[weights] *= distance_factor.clip(_MIN_DISTANCE_FACTOR, _MAX_DISTANCE_FACTOR)
    # A multivalued unit can give a cluster of multiplons a large amplitude before any sample
    # contains one. Its shifts therefore grow with its log-derivatives on such a cluster.
    if layout.hidden and layout.family.is_multivalued:
        is_in_cluster = abs(features.build_charge_features(state.model)[0]) <= _CLUSTER_CHARGE
        max_feature = abs(layout.hidden.features[:, is_in_cluster]).max(axis=1, keepdims=True)
        absolute[weights] *= np.maximum(1, max_feature**3 / _CLUSTER_CHARGE)
        is_bias = build_mask(state, "hidden_bias", "quadratic_bias") > 0
        absolute[is_bias] *= (1 + _CLUSTER_CHARGE) ** 2
        # The noise of all distant weights adds up on a cluster, so large lattices need more shift.
        size_factor = _LARGE_LATTICE_FACTOR * max(
            0, state.model.sites / _LARGE_LATTICE_SITE_COUNT - 1
        )
        distance_factor = ((distance / 2) ** 4).clip(max=_MAX_DISTANCE_FACTOR)
        feature_factor = (max_feature / _CLUSTER_CHARGE**2) ** 2
        relative[weights] *= 1 + size_factor * distance_factor * feature_factor
    return relative, absolute


def build_mask(state: State, *names: str) -> Vector:
    """1 for the parameters of the blocks `names`, and 0 for the others."""
    blocks = {name: np.ones(()) for name in names if name in state.layout.index}
    return state.layout.pack_blocks(blocks).real
