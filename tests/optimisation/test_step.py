"""Single steps, and the tests for divergence and convergence."""

import copy

import numpy as np
import pytest

from bhnqs import Ansatz, BoseHubbard, Lattice, State
from bhnqs.optimisation.batch_statistics import BatchStatistics
from bhnqs.optimisation.convergence import Convergence
from bhnqs.optimisation.divergence import DivergenceDetector
from bhnqs.optimisation.step import Stepper
from bhnqs.optimisation.tempered import discard_overflowing_samples
from bhnqs.runtime import Job
from bhnqs.sampling import Distribution, evaluate_samples
from bhnqs.settings import OptimisationSettings


def build_statistics(energy, variance):
    return BatchStatistics(
        np.ones(1), energy, variance, kinetic=-50.0, max_kinetic_term=1.0, distinct_count=1
    )


def test_divergence_needs_four_consecutive_outliers_or_a_non_finite_step():
    detector = DivergenceDetector(energy_scale=48)
    normal, outlier = build_statistics(-25, 40), build_statistics(100, 1e5)
    steps = [normal] * 10 + [outlier, normal] + [outlier] * 4
    assert [detector.detect_divergence(step) for step in steps] == [False] * 15 + [True]
    assert DivergenceDetector(energy_scale=48).detect_divergence(build_statistics(np.nan, np.nan))


@pytest.mark.parametrize(("slope", "should_converge"), [(0.0, True), (0.01, False)])
def test_a_constant_energy_converges_and_a_decreasing_one_does_not(slope, should_converge):
    convergence, random = Convergence(48, budget=1, tolerance=1e-4), np.random.default_rng(0)
    convergence_flags = []
    for step in range(300):
        energy = -25 - slope * step + random.normal(0, 0.05)
        convergence.add_step(build_statistics(energy, 40), cost=0.01)
        convergence_flags.append(convergence.is_converged)
    assert any(convergence_flags) == should_converge


def test_a_parameter_with_a_constant_derivative_does_not_change():
    """The field of a site that is empty in every sample has almost no shift."""
    model = BoseHubbard(Lattice.chain(7, boundary="open"), U=4, trap=5, particles=3)
    state, job, random = State(model, Ansatz("jmb")), Job(1), np.random.default_rng(0)
    samples = np.pad(random.multinomial(3, [0.2] * 5, 300), [(0, 0), (1, 1)]).astype(np.uint8)
    size = len(state.parameters)
    batch = evaluate_samples(state.compile(), samples, Distribution(blur=0.5), 1, size)
    stepper = Stepper(state, state.compile(), size, OptimisationSettings(diagonal_shift=1e-3), job)
    tempered_weights = np.full(len(batch.weight), 1e-3)
    statistics = BatchStatistics.from_batch(batch, job)
    change = stepper.compute_change(
        state.parameters, batch, statistics, tempered_weights, 0.05, 0.3, 1
    )
    end_site, *inner_sites = state.layout.index["field"]
    assert change[end_site] == 0
    assert change[inner_sites].all()


@pytest.mark.parametrize("drift_gain", [0.0, 1e-3])
def test_a_nearly_exact_state_uses_its_budget_while_it_drifts(drift_gain):
    convergence = Convergence(48, budget=1)
    while convergence.steps_left is None:
        convergence.add_step(build_statistics(-25, 1e-6), cost=0.002, drift_gain=drift_gain)
    assert convergence.is_converged == (convergence.cost < 1) == (drift_gain == 0)


@pytest.mark.parametrize("main_count", [1, 3])
def test_an_overflowing_sample_is_discarded_only_if_it_is_tempered(main_count):
    state = State(BoseHubbard(Lattice.chain(3), U=4), Ansatz("gutzwiller"))
    state = state.with_blocks(gutzwiller=np.array(200.0))
    samples = np.array([[1, 1, 1], [1, 1, 1], [3, 0, 0]], np.uint8)
    with np.errstate(all="ignore"):
        batch = evaluate_samples(state.compile(), samples, Distribution(), 1)
        counts = discard_overflowing_samples(batch, main_count)
        statistics = BatchStatistics.from_batch(batch, Job(1), main_count)
    assert counts.sum() == np.isfinite(statistics.energy) == (main_count == 1)


def test_a_restored_stepper_continues_bit_for_bit():
    state, job = State(BoseHubbard(Lattice.chain(5), U=4), Ansatz("jmb")), Job(1)
    size, settings = len(state.parameters), OptimisationSettings(diagonal_shift=1e-3)

    def take_step(stepper, seed):
        samples = state.sample(200, seed, threads=1).astype(np.uint8)
        batch = evaluate_samples(state.compile(), samples, Distribution(), 1, size)
        statistics, weights = BatchStatistics.from_batch(batch, job), 0 * batch.weight
        change = stepper.compute_change(state.parameters, batch, statistics, weights, 0.05, 0.3, 1)
        return change.tolist(), stepper.drift_gain

    original, restored = (Stepper(state, state.compile(), size, settings, job) for _ in range(2))
    take_step(original, seed=0)
    restored.restore_from_tree(copy.deepcopy(original.to_tree()))
    assert take_step(restored, seed=1) == take_step(original, seed=1)
    assert original.drift_gain > 0
