"""The error of S(q) at the smallest q, compared with exact diagonalisation."""

import numpy as np
import pytest

import bhnqs
from bhnqs import Ansatz, BoseHubbard, Lattice, State
from bhnqs.diagonalisation import configurations
from bhnqs.optimisation.batch_statistics import BatchStatistics
from bhnqs.optimisation.convergence import Convergence
from bhnqs.optimisation.long_wavelength import find_long_wavelength_modes
from bhnqs.runtime import Job
from bhnqs.sampling import Distribution, evaluate_samples

RING = BoseHubbard(Lattice.chain(8), U=2, n_max=4)


def sum_over_basis(state):
    """The modes after one exact step, their estimate of the error, and S(q) at the smallest q."""
    modes, job, basis = find_long_wavelength_modes(state), Job(1), configurations(RING)
    batch = evaluate_samples(state.compile(), basis, Distribution(exponent=0), 1)
    statistics = BatchStatistics.from_batch(batch, job)
    structure_factor = statistics.weight @ abs(np.fft.fft(batch.samples)[:, 1]) ** 2 / 8
    return modes, modes.add_step(batch, statistics, job.communicator, 1), structure_factor


@pytest.mark.parametrize("amplitude", [-0.02, 0.02])
def test_the_error_of_a_perturbed_potential_is_estimated_and_removed(amplitude):
    state = bhnqs.run(RING, "jmb", steps=60, seed=0, threads=1, observables=False).state
    index, parameters = state.layout.jastrow.index[0], state.parameters.copy()
    parameters[index] += amplitude * np.cos(2 * np.pi * np.arange(8) / 8)
    modes, estimate, perturbed = sum_over_basis(state.with_parameters(parameters))
    expected = bhnqs.exact(RING).observables["structure_factor"].mean[1]
    assert estimate == pytest.approx(perturbed / expected - 1, abs=0.015)
    assert -np.sign(amplitude) * estimate > 0.03
    corrected = sum_over_basis(state.with_parameters(parameters + modes.compute_correction()))[2]
    assert corrected == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("changes", [{"trap": 0.1}, {"U": -1}, {"V": 1}, {"t": 0}], ids=str)
def test_a_model_without_a_uniform_fluid_has_no_mode(changes):
    assert find_long_wavelength_modes(State(RING.replace(**changes), Ansatz("jmb"))) is None


@pytest.mark.parametrize(
    ("mean", "noise", "should_converge"), [(0, 0.01, True), (0.1, 0.01, False), (0, 0.5, False)]
)
def test_convergence_requires_a_small_and_precise_mode_error(mean, noise, should_converge):
    convergence, random = Convergence(48, budget=1), np.random.default_rng(0)
    statistics = BatchStatistics(np.ones(1), -25, 1e-6, -50.0, 1.0, 1)
    while convergence.steps_left is None:
        convergence.add_step(statistics, cost=0.01, mode_error=random.normal(mean, noise))
    assert convergence.is_converged == (convergence.cost < 4) == should_converge


def test_one_boson_gets_no_correction():
    model = BoseHubbard(Lattice.honeycomb(2, 2), U=4, particles=1)
    result = bhnqs.run(model, "HD", steps=16, seed=3, threads=1, observables=False)
    assert result.energy.mean == pytest.approx(-3, abs=1e-4)
    assert abs(result.state.blocks["jastrow"]).max() < 10
