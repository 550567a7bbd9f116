"""Finds the N that minimises E(N) - μN at a low computational cost.

The solvers form levels of increasing cost and accuracy. A sector is solved at the next level only
if it has not been excluded. The energies are cached, so another μ repeats no calculation.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bhnqs.diagonalisation.bounds import compute_canonical_bounds
from bhnqs.errors import CalculationError
from bhnqs.estimate import Estimate
from bhnqs.model import BoseHubbard

_SIGNIFICANCE = 3.0  # the energy difference that excludes a sector, in standard errors
_RELATIVE_ROUNDING = 1e-10
# Limit per level. A round is a local minimisation plus one further candidate.
_MAX_REFINEMENT_ROUND_COUNT = 8
_MAX_EXHAUSTIVE_COUNT = 48  # with more candidates, a non-convex E(N) is searched on a grid
_GRID_SIZE = 12


@dataclass(frozen=True)
class SectorEnergy:
    """E(N) without -μN. Within the error, the exact energy is lower by between 0 and `bias`."""

    energy: Estimate
    bias: float = 0.0


@dataclass
class SolverLevel:
    """A solver and its results by N. A result is None if the solver failed."""

    name: str
    solve_sector: Callable[[int], SectorEnergy | None]
    is_optional: bool = False  # if so, it is used only if it can resolve a tie
    get_target_error: Callable[[int], float] = lambda _: 0.0  # maps N to the total error
    results: dict[int, SectorEnergy | None] = field(default_factory=dict)


@dataclass(frozen=True)
class SectorChoice:
    particles: int
    gap: float | None  # to the next-lowest sector, at the most accurate level that solved both
    ties: list[int]  # the other N that could not be excluded
    decided_by: str  # the name of the last level that was used
    is_exhaustive: bool = True  # False if a non-convex E(N) was searched only on a grid

    def to_dict(self) -> dict[str, Any]:
        return {"sector_gap": self.gap, "tied_with": self.ties, "decided_by": self.decided_by}


def estimate_particle_count(model: BoseHubbard) -> int:
    return min(round(float(model.mean_field.density.sum())), model.sites * model.n_max)


class SectorSearch:
    """`model` is grand canonical, and its μ is the highest that will be requested.

    In the methods, `best` is the N of the lowest energy so far.
    """

    def __init__(self, model: BoseHubbard, levels: Sequence[SolverLevel]) -> None:
        self._levels, self._site_count = levels, model.sites
        self._is_convex = model.has_convex_energy
        self._bounds = compute_canonical_bounds(model)
        self._mu = 0.0

    def find_ground_sector(self, mu: float, initial_particles: int) -> SectorChoice:
        """Find the N of the lowest energy at `mu`."""
        self._mu, first_level = mu, self._levels[0]
        best = self._find_local_minimum(first_level, initial_particles)
        is_exhaustive = self._is_convex or self._search_globally(best)
        best, decided_by = self._select_best_sector(first_level, best), first_level.name
        for level in self._levels[1:]:
            if not level.is_optional or self._can_resolve_tie(level, best):
                best, decided_by = self._refine_candidates(level, best), level.name
        if self._get_most_accurate_result(best) is None:
            raise CalculationError(
                f"No sector near N = {initial_particles} could be solved at `mu={mu:g}`; "
                f"a run with `particles={initial_particles}` reports the cause."
            )
        ties = sorted(self._find_candidate_sectors(best))
        return SectorChoice(best, self._compute_gap(best), ties, decided_by, is_exhaustive)

    def build_table(self, mu: float = 0.0) -> list[dict[str, Any]]:
        """Return a row per result. Its energy includes -μN, and is None if the solver failed."""
        rows = []
        for particles in sorted(self._levels[0].results):
            for level in self._levels:
                if particles in level.results:
                    result = level.results[particles]
                    energy = result and vars(result.energy + -mu * particles)
                    row = {"particles": particles, "method": level.name, "energy": energy}
                    rows.append(row | {"bias": result and result.bias})
        return rows

    def _find_local_minimum(self, level: SolverLevel, start: int) -> int:
        """Double the step in N from `start` until a minimum is bracketed, and then bisect."""
        self._solve_sector(level, start, None)
        best = start
        while True:
            if level is not self._levels[0] and level.results[best] is None:
                return best  # this level failed, so the result of the previous level is used
            ends = self._find_bracket(level, best)
            lowest = min(best, *ends, key=lambda n: self._get_energy(level, n))
            if lowest != best:
                best = lowest
                continue
            end = max(ends, key=lambda n: abs(n - best))
            if abs(end - best) == 1:
                return best
            step = min(max(1, abs(best - start)), abs(end - best) // 2)
            path = range(best, end, 1 if end > best else -1)[1 : step + 1]
            # E(N) has kinks at integer fillings, so a step ends at the first of them.
            particles = next((n for n in path if n % self._site_count == 0), path[-1])
            self._solve_sector(level, particles, best)

    def _find_bracket(self, level: SolverLevel, best: int) -> list[int]:
        """Return the nearest N above and below `best` that is out of range, attempted at `level`
        or excluded."""
        ends = []
        for direction in (1, -1):
            end = best + direction
            while (
                0 <= end < len(self._bounds)
                and end not in level.results
                and not self._is_excluded(end, best)
            ):
                end += direction
            ends.append(end)
        return ends

    def _search_globally(self, best: int) -> bool:
        """Solve, at the first level, every sector that its lower bound does not exclude, and
        return True. If there are too many, minimise from a grid of them and return False."""
        level = self._levels[0]
        unsolved = [n for n in range(len(self._bounds)) if n not in level.results]
        candidates = [n for n in unsolved if not self._is_excluded(n, best)]
        is_exhaustive = len(candidates) <= _MAX_EXHAUSTIVE_COUNT
        if not is_exhaustive:
            indices = np.linspace(0, len(candidates) - 1, _GRID_SIZE).round().astype(int)
            # Density waves occur at fillings that are multiples of 1/3 or 1/4.
            waves = [n for n in candidates if any(k * n % self._site_count == 0 for k in (3, 4))]
            candidates = sorted({*waves, *(candidates[index] for index in indices)})
        for particles in sorted(candidates, key=lambda n: abs(n - best)):
            self._solve_sector(level, particles, self._select_best_sector(level, best))
        for particles in [] if is_exhaustive else sorted(level.results):
            energy, ends = self._get_energy(level, particles), self._find_bracket(level, particles)
            if all(energy < self._get_energy(level, end) for end in ends):
                self._find_local_minimum(level, particles)
        return is_exhaustive

    def _can_resolve_tie(self, level: SolverLevel, best: int) -> bool:
        candidates = self._find_candidate_sectors(best)
        return bool(candidates) and any(self._can_improve(level, n) for n in (best, *candidates))

    def _can_improve(self, level: SolverLevel, particles: int) -> bool:
        """Whether the target error of `level` is below the sector's current bias plus error."""
        result = self._get_most_accurate_result(particles)
        return not result or result.bias + result.energy.error > level.get_target_error(particles)

    def _refine_candidates(self, level: SolverLevel, best: int) -> int:
        """Solve `best` and the other candidates at `level`, and return the new best N."""

        def get_latest_energy(particles: int) -> float:
            return self._add_chemical_term(self._get_most_accurate_result(particles), particles)

        for _ in range(_MAX_REFINEMENT_ROUND_COUNT):
            best = self._select_best_sector(level, self._find_local_minimum(level, best))
            pending = [n for n in self._find_candidate_sectors(best) if n not in level.results]
            if not pending:
                break
            self._solve_sector(level, min(pending, key=get_latest_energy), best)
            best = self._select_best_sector(level, best)
        return best

    def _solve_sector(self, last_level: SolverLevel, particles: int, best: int | None) -> None:
        """Solve a sector at each level up to `last_level`, but stop when `best` excludes it."""
        for level in self._levels:
            if best is not None and self._is_excluded(particles, best):
                return
            is_required = level is last_level or not level.is_optional
            is_useful = is_required or self._can_improve(level, particles)
            if is_useful and particles not in level.results:
                level.results[particles] = level.solve_sector(particles)
            if level is last_level:
                return

    def _find_candidate_sectors(self, best: int) -> list[int]:
        """List the other attempted sectors that are not excluded. If E(N) is convex, an excluded
        sector also excludes all that are farther from `best`."""
        remaining = {n for n in self._levels[0].results if not self._is_excluded(n, best)} - {best}
        if not self._is_convex:
            return sorted(remaining)
        candidates = []
        for direction in (-1, 1):
            particles = best
            while (particles := particles + direction) in remaining:
                candidates.append(particles)
        return candidates

    def _is_excluded(self, particles: int, best: int) -> bool:
        """Whether the sector's energy is above that of `best` by more than its bias and errors."""
        reference, result = map(self._get_most_accurate_result, (best, particles))
        if reference is None:
            return False
        energy, shift = reference.energy, self._mu * (particles - best)
        threshold = energy.mean + shift + _RELATIVE_ROUNDING * (abs(energy.mean) + abs(shift))
        if self._bounds[particles] > threshold + _SIGNIFICANCE * energy.error:
            return True
        if result is None:
            return False
        error = math.hypot(energy.error, result.energy.error)
        return bool(result.energy.mean - result.bias > threshold + _SIGNIFICANCE * error)

    def _get_most_accurate_result(self, particles: int) -> SectorEnergy | None:
        results = (level.results.get(particles) for level in reversed(self._levels))
        return next(filter(None, results), None)

    def _get_energy(self, level: SolverLevel, particles: int) -> float:
        return self._add_chemical_term(level.results.get(particles), particles)

    def _add_chemical_term(self, result: SectorEnergy | None, particles: int) -> float:
        """Return E(N) - μN, or infinity without a `result`."""
        return result.energy.mean - self._mu * particles if result else math.inf

    def _select_best_sector(self, level: SolverLevel, best: int) -> int:
        """Return the lowest-energy N at `level`, or `best` if only other levels solved it."""
        if level.results.get(best) is None and self._get_most_accurate_result(best):
            return best
        solved = sorted(n for n, result in level.results.items() if result)
        return min(solved, key=lambda n: self._get_energy(level, n), default=best)

    def _compute_gap(self, best: int) -> float | None:
        gaps = {
            particles: self._get_energy(level, particles) - self._get_energy(level, best)
            for level in self._levels  # a later level overwrites the gap of an earlier one
            for particles, result in level.results.items()
            if result and level.results.get(best) and particles != best
        }
        return max(0.0, float(min(gaps.values()))) if gaps else None
