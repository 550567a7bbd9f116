"""The mean-field density, from which optimisation starts, and the energy of the condensate."""

import math
from functools import cached_property

import numpy as np

from bhnqs.lattice.arrays import Floats, freeze_array
from bhnqs.model.terms import Terms
lazy from bhnqs.model.product_states import ProductStates  # imports SciPy

# A site with more occupations than this is nearly coherent, so the condensate's density is used.
_MAX_LEVEL_COUNT = 40
_DENSITY_FLOOR = 1e-12


class MeanField:
    """The best product states that have the model's symmetry. Each is solved when first read."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms

    @cached_property
    def density(self) -> Floats:
        """<n_i> in the Gutzwiller mean field. At fixed N > 0 it is positive and sums to N."""
        terms, sites = self._terms, self._terms.lattice.sites
        cutoff = math.inf if terms.n_max is None else terms.n_max
        if terms.particles is not None and (
            terms.is_uniform or terms.particles in (0, sites * cutoff)
        ):
            return freeze_array(np.full(sites, terms.particles / sites), np.float64)
        if terms.particles is not None or terms.repulsion > 0:
            density = self._condensate[0]
        else:
            density = np.full(sites, (terms.n_max or 0) / 2)
        peak = float(density.max())
        max_occupation = math.ceil(
            peak + 3 + 4 * math.sqrt(terms.estimate_number_variance(peak, terms.repulsion))
        )
        if terms.repulsion <= 0:
            max_occupation = max(max_occupation, terms.n_max or 0)
        max_occupation = int(min(max_occupation, cutoff, terms.particles or math.inf))
        density = self._normalise_density(density, cutoff)
        if max_occupation < _MAX_LEVEL_COUNT or (terms.particles is None and terms.repulsion <= 0):
            density = self._normalise_density(
                self._product_states.compute_gutzwiller_density(density, max_occupation), cutoff
            )
        return freeze_array(density, np.float64)

    @cached_property
    def condensate_energy(self) -> float | None:
        """The lowest energy of a coherent state, with -μN; None where attraction collapses it."""
        terms = self._terms
        if not terms.is_uniform:
            unbounded = terms.repulsion == 0 and terms.particles is None
            return None if terms.repulsion < 0 or unbounded else self._condensate[1]
        interaction, level = terms.U + terms.zV, float(terms.shifted_energies[0]) - terms.zt
        if terms.particles is not None:
            density = terms.particles / terms.lattice.sites
        elif interaction > 0:
            density = max(-level, 0.0) / interaction
        else:
            return None
        return terms.lattice.sites * density * (interaction * density / 2 + level)

    @cached_property
    def _product_states(self) -> ProductStates:
        return ProductStates(self._terms)

    @cached_property
    def _condensate(self) -> tuple[Floats, float]:
        return self._product_states.minimise_condensate_energy()

    def _normalise_density(self, density: Floats, cutoff: float) -> Floats:
        """The density scaled to sum to N, with any excess over `cutoff` moved to other sites."""
        particles = self._terms.particles
        if particles is None:
            return np.minimum(density, cutoff)
        density = np.maximum(density, _DENSITY_FLOOR)
        is_full = np.zeros(len(density), bool)
        while True:
            density[~is_full] *= (particles - density[is_full].sum()) / density[~is_full].sum()
            if is_full.all() or not (density > cutoff).any():
                return np.maximum(density, _DENSITY_FLOOR**2)
            is_full |= density > cutoff
            density[is_full] = cutoff
