"""The terms of the Hamiltonian, before its cutoff is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bhnqs.lattice import Lattice
from bhnqs.lattice.arrays import Floats
from bhnqs.lattice.symmetry import label_distinct_values
from bhnqs.operators import FockSpace, Operator, PairTerms


@dataclass(frozen=True, eq=False)
class Terms:
    """The input of the mean field and of the default cutoff. An `Operator` needs that cutoff."""

    lattice: Lattice
    hopping: PairTerms
    U: float
    density_density: PairTerms
    site_energies: Floats  # ε_i
    mu: float
    particles: int | None  # None in the grand-canonical ensemble
    n_max: int | None  # None unless the user chose one

    @property
    def shifted_energies(self) -> Floats:
        """ε_i - μ."""
        return self.site_energies - self.mu

    @cached_property
    def zt(self) -> float:
        """The largest sum of the hopping amplitudes at a site."""
        return float(abs(self.hopping).sum_by_site(self.lattice.sites).max())

    @cached_property
    def zV(self) -> float:
        """The sum Σ_j V_ij of the largest magnitude."""
        sums = self.density_density.sum_by_site(self.lattice.sites)
        return float(sums[abs(sums).argmax()])

    @property
    def repulsion(self) -> float:
        """A lower bound on the interaction energy per Σ n_i² / 2."""
        return self.U + min(self.zV, 0.0)

    @cached_property
    def is_uniform(self) -> bool:
        """Whether a constant density gives every site the same mean field."""
        hopping, degrees = self.hopping.sum_by_site(self.lattice.sites), self.lattice.degrees
        fields = self.site_energies, hopping, degrees.astype(float)
        return not any(np.ptp(field) and label_distinct_values(field).any() for field in fields)

    def estimate_number_variance(self, density: float, repulsion: float) -> float:
        """The variance of a site's occupation, n / (1 + 2Un/(zt)) with U = `repulsion`."""
        if repulsion * density <= 0:
            return density
        return density * self.zt / (self.zt + 2 * repulsion * density)

    def build_energy_operators(self, space: FockSpace) -> dict[str, Operator]:
        """The parts of H + μN, by the names of their observables."""
        n = np.arange(space.max_occupation + 1)
        return {
            "kinetic_energy": Operator.from_terms(space, hopping=self.hopping),
            "interaction_energy": Operator.from_terms(
                space, on_site=self.U / 2 * n * (n - 1), density_density=self.density_density
            ),
            "potential_energy": Operator.from_terms(space, site_energies=self.site_energies),
        }
