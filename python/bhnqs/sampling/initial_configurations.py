"""Random configurations from which Markov chains start."""

import numpy as np
from numpy.typing import NDArray

from bhnqs.model import BoseHubbard


def draw_rounded_density(model: BoseHubbard, random: np.random.Generator) -> NDArray[np.float64]:
    """The mean-field density, rounded at random to occupations with the same sum."""
    density = model.mean_field.density.clip(0, model.n_max)
    n = np.diff(np.floor(np.r_[0, density.cumsum()] + random.uniform(0.01, 0.99)))
    n = n.clip(0, model.n_max)
    while not model.is_grand_canonical and (deficit := model.particles - n.sum()):
        can_change, step = n < model.n_max if deficit > 0 else n > 0, np.sign(deficit)
        n[np.where(can_change, (density - n) * step, -np.inf).argmax()] += step
    return n


def draw_uncorrelated_bosons(
    model: BoseHubbard, particle_count: int, random: np.random.Generator
) -> NDArray[np.int64]:
    """The occupations of bosons whose sites are drawn with the mean-field density as the weight."""
    # Weighted sampling without replacement from `n_max` slots per site, by exponential keys.
    keys = random.exponential(size=(model.n_max, model.sites))
    slots = (keys / model.mean_field.density.clip(1e-12)).argsort(axis=None)[:particle_count]
    return np.bincount(slots % model.sites, minlength=model.sites)
