import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs import BoseHubbard, CalculationError, Estimate, Lattice
from bhnqs.diagonalisation import ground_state, sector_energies
from bhnqs.grand_canonical import ExactSectorSolver, SectorSearch
from bhnqs.grand_canonical.search import SectorEnergy, SolverLevel
from bhnqs.runtime import Job
from exact_cases import REFERENCE

RING = BoseHubbard(Lattice.chain(5), U=1, t=0.1, mu=3.7, n_max=4)
MU_STEPS = np.array(REFERENCE["mu_steps"][0]["mu_from_N_to_N_plus_1"])
ENERGIES = np.r_[0, MU_STEPS.cumsum()]


def build_level(name, energies, bias=0.0, error=0.0, seed=0, failing=(), is_optional=False):
    """The build_level's results exceed `energies` by random offsets between 0 and `bias`."""
    offsets = np.random.default_rng(seed).uniform(0, bias, len(energies))

    def solve_sector(n):
        if n in failing:
            return None
        return SectorEnergy(Estimate(energies[n] + offsets[n], error), bias)

    return SolverLevel(name, solve_sector, is_optional)


def build_levels(energies, seed=0):
    return [
        build_level("coarse", energies, 0.05, seed=seed),
        build_level("fine", energies, 0.01, seed=seed + 1),
        build_level("exact", energies, is_optional=True),
    ]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(-0.4, 3.7), st.integers(0, 20), st.integers(0, 1000))
def test_biased_solvers_find_the_ground_sector_from_any_start(mu, start, seed):
    choice = SectorSearch(RING, build_levels(ENERGIES, seed)).find_ground_sector(mu, start)
    assert np.sum(mu > MU_STEPS) in (choice.particles, *choice.ties)
    assert not choice.ties or abs(MU_STEPS - mu).min() < 1e-8


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(-1, 2), st.floats(-0.5, 1.5), st.floats(-1, 3), st.integers(0, 12))
def test_convexity_is_not_assumed_with_attraction_or_neighbour_interaction(U, V, mu, start):
    potential = [0.3, -0.2, 0, 0.1]
    model = BoseHubbard(Lattice.chain(4), U, 0.05, V, potential, mu=mu, n_max=3)
    energies = sector_energies(model.replace(mu=0), range(13), 1)
    totals = energies - mu * np.arange(13)
    for solver in (SectorSearch(model, build_levels(energies)), ExactSectorSolver(model, Job(1))):
        choice = solver.find_ground_sector(mu, start)
        assert totals[choice.particles] == pytest.approx(totals.min(), abs=1e-8)


def test_only_near_ties_use_the_last_level_and_ties_are_reported():
    levels = build_levels(ENERGIES)
    search = SectorSearch(RING, levels)
    assert search.find_ground_sector(0.4, 5).decided_by == "fine"
    assert list(levels[1].results) == [5] and not levels[2].results
    near_tie = search.find_ground_sector(MU_STEPS[5] + 1e-4, 5)
    assert (near_tie.particles, near_tie.decided_by, near_tie.ties) == (6, "exact", [])
    assert near_tie.gap == pytest.approx(1e-4)
    search = SectorSearch(RING, [build_level("noisy", ENERGIES, error=1e-3)])
    noisy = search.find_ground_sector(MU_STEPS[5] + 1e-4, 5)
    assert (noisy.particles, noisy.ties) == (6, [5])


def test_level_that_cannot_reduce_the_error_is_skipped():
    levels = [build_level("vmc", ENERGIES, 1e-3)]
    for name, error in (("noisy", 2e-3), ("precise", 1e-6), ("equally precise", 1e-6)):
        levels.append(build_level(name, ENERGIES, error=error, is_optional=True))
        levels[-1].get_target_error = lambda _, error=error: error
    choice = SectorSearch(RING, levels).find_ground_sector(MU_STEPS[5], 5)
    assert choice.decided_by == "precise" and {choice.particles, *choice.ties} == {5, 6}
    assert [bool(level.results) for level in levels] == [True, False, True, False]


def test_distant_sector_of_a_large_lattice_needs_few_solver_calls():
    model = BoseHubbard(Lattice.square(10, 10), U=8, mu=6, n_max=6)
    n = np.arange(601)
    levels = [build_level(name, 0.04 * n**2 - 3.9 * n) for name in ("coarse", "fine")]
    assert SectorSearch(model, levels).find_ground_sector(6, 170).particles == 124
    assert len(levels[0].results) < 20 and len(levels[1].results) == 1


def test_density_wave_is_found_on_a_large_lattice_without_solving_every_sector():
    model = BoseHubbard(Lattice.square(10, 10), U=8, V=1, mu=6, n_max=6)
    n = np.arange(601)
    levels = [build_level("only", 0.002 * (n - 120) ** 2 + 6 * n - 300 - 20 * (n == 50))]
    choice = SectorSearch(model, levels).find_ground_sector(6, 110)
    assert (choice.particles, choice.is_exhaustive) == (50, False)
    assert len(levels[0].results) < 70


def test_failed_sector_is_not_excluded():
    levels = [build_level("a", ENERGIES, failing=[5])]
    choice = SectorSearch(RING, levels).find_ground_sector(0.6, 5)
    assert (choice.particles, choice.ties) == (6, [5])
    levels = [build_level("a", ENERGIES, 0.01), build_level("b", ENERGIES, failing=[5])]
    assert SectorSearch(RING, levels).find_ground_sector(0.4, 7).particles == 5
    levels = [build_level("a", ENERGIES, failing=range(21))]
    with pytest.raises(CalculationError, match="`particles=5`"):
        SectorSearch(RING, levels).find_ground_sector(0.4, 5)


def test_exact_solver_matches_reference_particle_counts_and_gaps():
    solver = ExactSectorSolver(RING, Job(1))
    for mu in np.arange(-0.31, 3.7, 0.2):
        choice = solver.find_ground_sector(mu, 5)
        assert choice.particles == np.sum(mu > MU_STEPS)
        assert choice.gap == pytest.approx(ground_state(RING.replace(mu=mu), 1).sector_gap)
