"""An operator that conserves the number of bosons, as tables of coefficients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bhnqs.errors import InputError
from bhnqs.lattice.arrays import Floats
from bhnqs.operators.pair_terms import PairTerms
from bhnqs.operators.scales import EnergyScales
from bhnqs.operators.space import FockSpace

_TERMS = ("hopping", "site_energies", "on_site", "density_density")


@dataclass(frozen=True, eq=False)
class Operator:
    """Σ h_ij (b†_i b_j + h.c.) + Σ ε_i n_i + Σ f_i(n_i) + Σ V_ij n_i n_j, with each pair once.

    Operators on one space can be added, and multiplied by a number.
    """

    space: FockSpace
    hopping: PairTerms  # h_ij
    site_energies: Floats  # [site]: ε_i
    on_site: Floats  # [site, occupation]: f_i(n), which is 0 at n = 0 and at n = 1
    density_density: PairTerms  # V_ij

    @classmethod
    def from_terms(
        cls,
        space: FockSpace,
        *,
        hopping: PairTerms | None = None,
        site_energies: ArrayLike = 0.0,
        on_site: ArrayLike = 0.0,
        density_density: PairTerms | None = None,
    ) -> Operator:
        """Omitted terms are 0. `site_energies` and `on_site` are broadcast over the sites."""
        shape = (space.site_count, space.max_occupation + 1)
        return cls(
            space,
            hopping or PairTerms(),
            np.broadcast_to(np.asarray(site_energies, float), shape[:1]),
            np.broadcast_to(np.asarray(on_site, float), shape),
            density_density or PairTerms(),
        )

    def __add__(self, other: Operator) -> Operator:
        if other.space != self.space:
            raise InputError(f"Operators on {self.space} and on {other.space} cannot be added.")
        terms: list[Any] = [getattr(self, name) + getattr(other, name) for name in _TERMS]
        return Operator(self.space, *terms)

    def __rmul__(self, factor: float) -> Operator:
        terms: list[Any] = [float(factor) * getattr(self, name) for name in _TERMS]
        return Operator(self.space, *terms)

    @property
    def is_diagonal(self) -> bool:
        return not self.hopping.coefficients.any()

    @cached_property
    def single_site_table(self) -> Floats:
        """[site, occupation]: ε_i n + f_i(n)."""
        return self.on_site + np.outer(self.site_energies, np.arange(self.on_site.shape[1]))

    @cached_property
    def scales(self) -> EnergyScales:
        contact, interactions = self.on_site[:, 2:3], self.density_density

        def find_max_site_sum(terms: PairTerms) -> float:
            return float(terms.sum_by_site(self.space.site_count).max())

        repulsion, attraction = (
            PairTerms(interactions.pairs, np.maximum(sign * interactions.coefficients, 0))
            for sign in (1, -1)
        )
        return EnergyScales(
            hopping=float(abs(self.hopping.coefficients).max(initial=0)),
            band=find_max_site_sum(abs(self.hopping)),
            contact_repulsion=float(contact.max(initial=0)),
            contact_attraction=abs(float(contact.min(initial=0))),
            pair_repulsion=find_max_site_sum(repulsion),
            pair_attraction=find_max_site_sum(attraction),
        )

    def compute_diagonal(self, occupations: ArrayLike) -> Floats:
        """⟨n|O|n⟩ for occupations [..., site]."""
        n, interactions = np.asarray(occupations), self.density_density
        offsets = np.arange(0, self.on_site.size, self.on_site.shape[1])
        diagonal = self.single_site_table.take(n + offsets).sum(axis=-1)
        if interactions:
            first, second = interactions.pairs.T
            products = np.multiply(n[..., first], n[..., second], dtype=float)
            diagonal += products @ interactions.coefficients
        return diagonal

    def build_one_body_matrix(self) -> Floats:
        """[i, j]: the operator's matrix for a single boson."""
        return self.hopping.build_matrix(self.space.site_count) + np.diag(self.site_energies)
