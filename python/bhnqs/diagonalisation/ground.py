"""Ground states by Lanczos iteration, at a fixed N or over all N."""

import math
from collections.abc import Iterable

import numpy as np

from bhnqs.diagonalisation.basis import MAX_GROUP_SIZE, Amplitudes, Basis, Permutations
from bhnqs.diagonalisation.bounds import compute_lower_bounds, tighten_bounds
from bhnqs.diagonalisation.size import check_sector_size
from bhnqs.diagonalisation.vector import FockVector
from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard

TIE_TOLERANCE = 1e-12  # the relative difference up to which the energies of two sectors are equal


class GroundState(FockVector):
    """The ground state of `model`, which has a fixed N.

    `energy` is the total, and includes -μN. `sector_gap` is the energy difference to the lowest
    state with another N, or None if N was given.
    """

    def __init__(self, basis: Basis, energy: float, amplitudes: Amplitudes) -> None:
        super().__init__(basis.model, [(basis, amplitudes)])
        self.energy, self.permutations = energy, basis.permutations
        self.sector_gap: float | None = None


def ground_state(model: BoseHubbard, threads: int | None = None) -> GroundState:
    """Return the exact ground state. If several N have the lowest energy, choose the smallest N."""
    # H has no positive off-diagonal element, so it has a positive ground state, which is symmetric.
    group = model.symmetry.list_permutations(MAX_GROUP_SIZE)
    if model.is_grand_canonical:
        return _solve_all_sectors(model, group, threads)
    return _solve_sector(model, group, threads)


def sector_energies(
    model: BoseHubbard, particles: Iterable[int], threads: int | None = None
) -> Floats:
    """Return the ground-state energy, including -μN, for each N in `particles`."""
    group = model.symmetry.list_permutations(MAX_GROUP_SIZE)
    sectors = [model.sector(int(count)) for count in particles]
    for sector in sectors:  # before any sector is solved
        check_sector_size(sector, len(group))
    return np.array([_solve_sector(sector, group, threads).energy for sector in sectors])


def order_sectors(initial_particles: int, sector_count: int) -> list[int]:
    """List all N by distance from `initial_particles`, so that low energies are found early."""
    return sorted(range(sector_count), key=lambda particles: abs(particles - initial_particles))


def _solve_sector(sector: BoseHubbard, group: Permutations, threads: int | None) -> GroundState:
    check_sector_size(sector, len(group))
    basis = Basis(sector, sector.particles, group, threads)
    if sector.hamiltonian.is_diagonal:
        # The result is the equal superposition of all configurations of the lowest energy.
        energy = float(basis.diagonal.min())
        is_lowest = basis.diagonal <= energy + 1e-14 * np.abs(basis.diagonal).max()
        return GroundState(basis, energy, is_lowest / np.sqrt(basis.orbit_sizes[is_lowest].sum()))
    energy, amplitudes = basis.find_lowest_eigenpair(np.ones(len(basis.states)))
    return GroundState(basis, energy, np.abs(amplitudes))


def _solve_all_sectors(model: BoseHubbard, group: Permutations, threads: int | None) -> GroundState:
    """Solve each sector whose lower bound is not above the second-lowest energy found so far."""
    initial_particles = round(float(model.mean_field.density.sum()))
    check_sector_size(model.sector(initial_particles), len(group))
    bounds = compute_lower_bounds(model)
    tolerance = TIE_TOLERANCE * model.hamiltonian.scales.hopping
    best: GroundState | None = None
    second_energy = math.inf
    for particles in order_sectors(initial_particles, len(bounds)):
        if bounds[particles] > second_energy + TIE_TOLERANCE * abs(second_energy):
            continue
        state = _solve_sector(model.sector(particles), group, threads)
        bounds = tighten_bounds(model, bounds, particles, state.energy)
        if best is not None:
            is_tie = math.isclose(
                state.energy, best.energy, rel_tol=TIE_TOLERANCE, abs_tol=tolerance
            )
            is_better = particles < best.model.particles if is_tie else state.energy < best.energy
            state, other = (state, best) if is_better else (best, state)
            second_energy = min(second_energy, other.energy)
        best = state
    assert best is not None
    best.sector_gap = max(0.0, second_energy - best.energy)
    return best
