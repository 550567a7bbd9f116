"""Functions of one site's occupation, to which biases and weights couple.

Each builder returns an array [feature, n]. Most features vanish at the rounded filling, which is
the most frequent occupation, so the core can skip the sites that have it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.model import BoseHubbard
from bhnqs.observables import get_holon_doublon_occupations

type Features = NDArray[np.float64]

_MAX_RAMP_COUNT = 4  # on either side of the filling


def compute_filling(model: BoseHubbard) -> int:
    """The rounded filling: the occupation between those of a holon and a doublon."""
    return get_holon_doublon_occupations(model)[0] + 1


def round_mean_field_density(model: BoseHubbard) -> NDArray[np.int64]:
    """Rounding to 6 decimals first ensures that equal half-integer densities round equally."""
    return np.rint(model.mean_field.density.round(6)).astype(np.int64)


def estimate_number_variance(model: BoseHubbard) -> NDArray[np.float64]:
    """[site]: the approximate variance of the occupation, from Bogoliubov theory."""
    density, scales = model.mean_field.density, model.hamiltonian.scales
    return density * scales.band / (scales.band + 2 * scales.contact_repulsion * density + 1e-300)


def build_charge_features(model: BoseHubbard) -> Features:
    """The charge, n - filling."""
    return np.arange(model.n_max + 1.0)[None] - compute_filling(model)


def build_quadratic_features(model: BoseHubbard) -> Features:
    return np.vstack([build_charge_features(model), build_charge_features(model) ** 2])


def build_projectors(model: BoseHubbard) -> Features:
    return np.eye(model.n_max + 1)


def build_one_hot_features(model: BoseHubbard) -> Features:
    """The projectors on all occupations except the filling."""
    return np.delete(build_projectors(model), compute_filling(model), axis=0)


def build_holon_doublon_features(model: BoseHubbard) -> Features:
    return (build_charge_features(model) == [[-1], [1]]).astype(float)


def build_holon_doublon_multiplon_features(model: BoseHubbard) -> Features:
    is_multiplon = abs(build_charge_features(model)) > 1
    return np.vstack([build_holon_doublon_features(model), is_multiplon])


def fit_features(features: Features, values: NDArray[Any], typical: int) -> NDArray[Any]:
    """The coefficients of `features`, followed by a constant, that best reproduce `values`
    [..., n]. The weight of an occupation falls tenfold per unit of distance from `typical`."""
    level_count = features.shape[1]
    weights = 0.1 ** np.minimum(abs(np.arange(level_count) - typical), 8)
    design = np.vstack([features, np.ones(level_count)])
    return np.linalg.lstsq((design * weights).T, (values * weights).T)[0].T


def find_origin_level(features: Features) -> int:
    """The level of the charge 0, at which all features vanish."""
    return int(abs(features).sum(axis=0).argmin())


def build_site_ramps(centres: NDArray[np.integer], n_max: int) -> NDArray[np.float64]:
    """[centre, feature, n]: max(0, |n - centre| - k) on either side of each centre, for every k.

    Like the projectors, these ramps span all functions of n. At an occupation that is never
    sampled, they extrapolate linearly, whereas projectors can leave a spurious maximum.
    """
    n, knots = np.arange(n_max + 1.0), np.arange(n_max)[:, None]
    return np.where(knots < centres[:, None, None], knots + 1 - n, n - knots).clip(0)


def build_ramps(model: BoseHubbard, centre: NDArray[np.integer]) -> Features:
    """[feature, level]: max(0, ±(n - `centre`[site]) - k), for the probable charges ±k.

    A site's level is its charge n - `centre`[site] plus the largest centre. The ramps span the
    projectors on the probable charges and extrapolate linearly to the rare ones, so an untrained
    filter responds to a triplon as to two doublons.
    """
    density = model.mean_field.density
    margin = 1 + 2 * np.sqrt(estimate_number_variance(model))
    max_excess = (np.minimum(model.n_max, np.ceil(density + margin)) - centre).max()
    max_deficit = (centre - np.maximum(0, np.floor(density - margin))).max()
    charges = np.arange(-centre.max(), model.n_max - centre.min() + 1.0)
    rows = [
        np.maximum(0, sign * charges - knot) / stride
        for sign, extent in ((-1, int(max_deficit)), (1, int(max_excess)))
        for stride in [max(1, -(-extent // _MAX_RAMP_COUNT))]
        for knot in range(0, extent, stride)
    ]
    return np.array(rows)
