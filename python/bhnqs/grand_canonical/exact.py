"""Exact ground states at many μ, from one diagonalisation of each candidate sector."""

import math

from bhnqs.cutoff_check import diagonalise_with_cutoff_check, replace_default_cutoff
from bhnqs.diagonalisation import GroundState, ground_state
from bhnqs.diagonalisation.bounds import compute_canonical_bounds, tighten_bounds
from bhnqs.diagonalisation.ground import TIE_TOLERANCE, order_sectors
from bhnqs.grand_canonical.search import SectorChoice
from bhnqs.model import BoseHubbard
from bhnqs.runtime import Job


class ExactSectorSolver:
    """`model` is grand canonical, and its μ is the highest that will be requested."""

    def __init__(self, model: BoseHubbard, job: Job) -> None:
        self._model, self._job = model, job
        self._bounds = compute_canonical_bounds(model)
        self.solutions: dict[int, GroundState] = {}  # by N; their models have no μ

    def find_ground_sector(self, mu: float, initial_particles: int) -> SectorChoice:
        """Find the N of the lowest energy; among equal energies, the smallest N.

        A sector is skipped only if a rigorous bound excludes it.
        """
        second_energy = self._find_second_energy(mu)
        for particles in order_sectors(initial_particles, len(self._bounds)):
            bound = self._bounds[particles] - mu * particles
            is_candidate = bound <= second_energy + TIE_TOLERANCE * abs(second_energy)
            if is_candidate and particles not in self.solutions:
                sector = self._model.replace(mu=None, particles=particles)
                ground = self.solutions[particles] = self._solve_sector(sector)
                self._bounds = tighten_bounds(sector, self._bounds, particles, ground.energy)
                second_energy = self._find_second_energy(mu)
        energies = self._compute_energies(mu)
        lowest = min(energies.values())
        tolerance = TIE_TOLERANCE * max(abs(lowest), self._model.hamiltonian.scales.hopping)
        best, *ties = sorted(n for n, energy in energies.items() if energy <= lowest + tolerance)
        return SectorChoice(best, second_energy - lowest, ties, "exact")

    def raise_cutoff(self, particles: int, n_max: int) -> None:
        """Solve the sector again with `n_max` if its cutoff is lower."""
        sector = self.solutions[particles].model
        if sector.n_max < n_max:
            sector = replace_default_cutoff(sector, n_max)
            self.solutions[particles] = ground_state(sector, self._job.threads)

    def _solve_sector(self, sector: BoseHubbard) -> GroundState:
        if sector.has_explicit_cutoff or sector.n_max >= sector.particles:
            return ground_state(sector, self._job.threads)
        return diagonalise_with_cutoff_check(sector, self._job)[0]

    def _compute_energies(self, mu: float) -> dict[int, float]:
        return {n: ground.energy - mu * n for n, ground in self.solutions.items()}

    def _find_second_energy(self, mu: float) -> float:
        """Return the second-lowest energy of the solved sectors; infinity if there is none."""
        return sorted([*self._compute_energies(mu).values(), math.inf, math.inf])[1]
