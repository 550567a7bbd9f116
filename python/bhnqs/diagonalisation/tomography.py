"""Tomography by rungs: the classes of configurations under translation and inversion."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bhnqs.diagonalisation.basis import Occupations, Permutations
from bhnqs.errors import InputError
from bhnqs.model import BoseHubbard


@dataclass(frozen=True)
class Rungs:
    """Rungs in order of decreasing probability."""

    states: Occupations  # [rung, site]: the lexicographically smallest member
    sizes: NDArray[np.int64]  # the number of members, including those that were not in the input
    probabilities: NDArray[np.float64]  # the sum of |ψ|² over the members


def rungs(model: BoseHubbard, occupations: ArrayLike, probabilities: ArrayLike) -> Rungs:
    """Sum `probabilities` by rung. `occupations` [count, sites] may contain duplicates."""
    states, weights = np.asarray(occupations, np.uint8), np.asarray(probabilities, float)
    if weights.ndim != 1 or states.shape != (len(weights), model.sites):
        raise InputError(
            f"Occupations of shape {states.shape} and probabilities of shape {weights.shape} do "
            f"not match; give a row of {model.sites} sites for each probability."
        )
    group = list_rung_permutations(model)

    def encode_images(permutation: Permutations) -> NDArray[np.bytes_]:
        """Encode each permuted configuration as a byte string, for lexicographic comparison."""
        return states.take(permutation, axis=1).view(f"S{model.sites}").ravel()

    original = encode_images(group[0])
    smallest, stabiliser_sizes = original.copy(), np.zeros(len(original), int)
    for permutation in group:
        image = encode_images(permutation)
        np.copyto(smallest, image, where=image < smallest)
        stabiliser_sizes += image == original
    distinct, member_index, rung_index = np.unique(smallest, return_index=True, return_inverse=True)
    totals = np.bincount(rung_index, weights).astype(float)
    order = np.argsort(-totals, kind="stable")
    return Rungs(
        states=distinct[order].view(np.uint8).reshape(-1, model.sites),
        sizes=len(group) // stabiliser_sizes[member_index[order]],
        probabilities=totals[order],
    )


def list_rung_permutations(model: BoseHubbard) -> Permutations:
    """List the translations and inversions that leave `model` invariant, the identity first."""
    translations, inversion = model.symmetry.translations, _find_inversion(model)
    if inversion is None:
        return translations
    return np.unique(np.concatenate([translations, translations[:, inversion]]), axis=0)


def _find_inversion(model: BoseHubbard) -> Permutations | None:
    """Return a map r -> centre - r that preserves every site orbit, or None if there is none."""
    lattice, orbit = model.lattice, model.symmetry.site_orbit
    if not lattice.dimension:
        return None
    points = lattice.coordinates
    for partner in np.flatnonzero(orbit == orbit[0]):
        image = lattice.find_site(points[0] + points[partner] - points)
        if (image >= 0).all() and (orbit[image] == orbit).all():
            return image.astype(np.int32)
    return None
