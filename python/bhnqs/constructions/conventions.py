"""Conversion between a State's features, which are relative to the filling, and the papers'."""

import numpy as np

from bhnqs.constructions.parameters import RBMParameters, build_powers, build_projectors
from bhnqs.errors import InputError
from bhnqs.variational import State
from bhnqs.wavefunction import features
from bhnqs.wavefunction.families import FeatureMap

# The counterparts of a State's features in Pei and Clark's eqs. 39, 40 and 46 to 48.
_PAPER_FEATURES: dict[FeatureMap, FeatureMap] = {
    features.build_charge_features: lambda model: build_powers(model.n_max, 1),
    features.build_quadratic_features: lambda model: build_powers(model.n_max, 2),
    features.build_one_hot_features: lambda model: build_projectors(model.n_max),
}


def to_paper(state: State) -> RBMParameters:
    """Return an RBM's biases and weights by site in the papers' convention, without reference."""
    maps, blocks, model = _get_feature_maps(state), state.blocks, state.model
    stored = RBMParameters(
        maps[0](model),
        maps[1](model),
        blocks["visible_bias"][state.layout.site_class].T,
        blocks["hidden_bias"][0],
        blocks["weights"],
        blocks.get("quadratic_bias"),
    )
    return stored.in_basis(
        *(_PAPER_FEATURES.get(feature_map, feature_map)(model) for feature_map in maps)
    )


def from_paper(parameters: RBMParameters, like: State) -> State:
    """Return a copy of `like` with the biases and weights of `parameters`, given in any basis."""
    stored = parameters.in_basis(
        *(feature_map(like.model) for feature_map in _get_feature_maps(like))
    )
    index, site_class = like.layout.index, like.layout.site_class
    multivalued = "quadratic_bias" in index
    if stored.weights.shape != index["weights"].shape:
        (filters, _, sites), expected_shape = stored.weights.shape, index["weights"].shape
        raise InputError(
            f"The parameters have {filters} filters on {sites} sites, but the state has "
            f"{expected_shape[0]} on {expected_shape[2]}; give it a matching `alpha` or `hidden`."
        )
    if multivalued != (stored.quadratic_bias is not None):
        raise InputError(
            f"`ansatz={like.ansatz.name!r}` {'needs a' if multivalued else 'has no'} quadratic "
            "hidden bias; only B and C have one."
        )
    by_class = stored.visible_bias.T[np.unique(site_class, return_index=True)[1]]
    if not np.allclose(by_class[site_class], stored.visible_bias.T, rtol=1e-10, atol=1e-10):
        raise InputError(
            "Equivalent sites have different visible biases; use a state with `symmetric=False`."
        )
    blocks = {
        "visible_bias": by_class,
        "hidden_bias": stored.hidden_bias,
        "weights": stored.weights,
    }
    if stored.quadratic_bias is not None:
        blocks["quadratic_bias"] = stored.quadratic_bias
    if like.layout.is_real:
        if any(np.iscomplex(values).any() for values in blocks.values()):
            raise InputError("The parameters are complex; use `parameter_type='complex'`.")
        blocks = {name: np.real(values) for name, values in blocks.items()}
    return like.with_blocks(**blocks)


def _get_feature_maps(state: State) -> tuple[FeatureMap, FeatureMap]:
    family = state.layout.family
    if family.is_convolutional or not (
        family.build_visible_features and family.build_coupled_features
    ):
        raise InputError(
            f"`ansatz={state.ansatz.name!r}` is not an RBM of the papers; read `state.blocks`."
        )
    return family.build_visible_features, family.build_coupled_features
