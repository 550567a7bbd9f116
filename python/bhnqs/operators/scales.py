"""The sizes of a Hamiltonian's terms, from which the solvers derive their defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EnergyScales:
    """The comments give the value for uniform couplings t, U and V at coordination number z."""

    hopping: float  # max |h_ij|: t
    band: float  # max_i Σ_j |h_ij|: zt
    contact_repulsion: float  # the largest energy of two bosons on one site, if positive: U
    contact_attraction: float  # minus the lowest such energy, if positive: -U
    pair_repulsion: float  # max_i Σ_j max(V_ij, 0): zV
    pair_attraction: float  # max_i Σ_j max(-V_ij, 0): -zV

    @property
    def contact(self) -> float:
        """|U|."""
        return max(self.contact_repulsion, self.contact_attraction)

    @property
    def pair_interaction(self) -> float:
        """z|V|."""
        return self.pair_repulsion + self.pair_attraction

    @property
    def excitation(self) -> float:
        """About the highest energy of a common excitation; 1 without hopping and interactions."""
        return self.contact + 4 * self.band + self.pair_interaction / 2 or 1.0

    @property
    def has_attraction(self) -> bool:
        return bool(self.contact_attraction or self.pair_attraction)

    @property
    def can_break_symmetry(self) -> bool:
        """Whether bosons may form a cluster or a density wave, which has several positions."""
        return bool(self.contact_attraction or self.pair_interaction)
