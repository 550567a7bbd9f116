"""The errors of observables that are estimated from few sampled events, or from none."""

import numpy as np
from numpy.typing import NDArray

from bhnqs.estimate import Estimate
from bhnqs.model import BoseHubbard

_MIN_RELATIVE_ERROR = 0.3  # an entry with a larger error has about ten events or fewer
_CROSSINGS_PER_WORM = 3.0  # a worm that reaches a site typically returns to it


def add_rare_event_errors(
    model: BoseHubbard, observables: dict[str, Estimate], independent_sample_count: float
) -> dict[str, Estimate]:
    """Add, in quadrature, the change that one more event would cause in each rare entry.

    The variance between bins misses this uncertainty: it is 0 if no event was sampled.
    """
    symmetry, event_weight = model.symmetry, 1 / independent_sample_count
    per_site = event_weight / np.bincount(symmetry.site_orbit)[symmetry.site_orbit]
    per_pair = event_weight / np.bincount(symmetry.pair_orbit.ravel())[symmetry.pair_orbit]
    max_occupation = model.n_max if model.is_grand_canonical else model.particles
    is_possible = np.arange(model.n_max + 1) <= max_occupation
    changes = {
        "occupation_probabilities": event_weight / model.sites * is_possible,
        "density": per_site,
        "number_variance": per_site,
        "linear_entropy": 2 * per_site,
        "von_neumann_entropy": per_site * (1 - np.log(per_site)),
        "density_density": per_pair,
        "doublon_holon": per_pair * ~np.eye(model.sites, dtype=bool),
    }
    updated = dict(observables)
    for name, change in changes.items():
        # The rare events of the density are its fluctuations, which the number variance counts.
        indicator = observables["number_variance" if name == "density" else name]
        estimate = observables[name]
        updated[name] = Estimate(
            estimate.mean, np.hypot(estimate.error, change * is_rare(indicator))
        )
    return updated


def add_one_body_event_errors(
    model: BoseHubbard, observables: dict[str, Estimate], worm_count: float
) -> dict[str, Estimate]:
    """Add the change that one more successful worm would cause in each rare ⟨b†_i b_j⟩. The errors
    of the eigenvalues are at least the smallest error of a density."""
    orbit, matrix = model.symmetry.pair_orbit, observables["one_body_density_matrix"]
    change = _CROSSINGS_PER_WORM * model.sites / worm_count / np.bincount(orbit.ravel())[orbit]
    np.fill_diagonal(change, 0)
    error = np.hypot(matrix.error, change * is_rare(matrix))
    np.fill_diagonal(error, observables["density"].error)
    spectrum = observables["one_body_spectrum"]
    return observables | {
        "one_body_density_matrix": Estimate(matrix.mean, error),
        "one_body_spectrum": Estimate(spectrum.mean, spectrum.error.clip(error.diagonal().min())),
    }


def is_rare(estimate: Estimate) -> NDArray[np.bool_]:
    return np.asarray(estimate.error >= _MIN_RELATIVE_ERROR * abs(estimate.mean) - 1e-14)
