import dataclasses

import numpy as np
import pytest

from bhnqs import Ansatz, BoseHubbard, Lattice, State
from bhnqs.optimisation.batch_statistics import BatchStatistics
from bhnqs.optimisation.jastrow_tail import find_jastrow_tail
from bhnqs.optimisation.step import Stepper
from bhnqs.runtime import Job
from bhnqs.sampling import Distribution, evaluate_samples
from bhnqs.settings import OptimisationSettings
from wavefunction.cases import draw_configurations

TRAP = BoseHubbard(Lattice.square(12, 12, boundary="open"), U=20, trap=1, particles=60)


def test_only_a_potential_that_is_shared_by_distance_has_a_tail():
    assert find_jastrow_tail(State(TRAP, Ansatz("jmb")))
    uniform = TRAP.replace(trap=0, lattice=Lattice.square(12, 12))
    assert not find_jastrow_tail(State(uniform, Ansatz("jmb")))
    assert not find_jastrow_tail(State(TRAP, Ansatz(freeze_reference=True)))


def test_the_reduced_jacobian_predicts_the_expanded_change():
    state, random = State(TRAP, Ansatz("jmb")), np.random.default_rng(0)
    tail = find_jastrow_tail(state)
    jacobian = random.normal(size=(5, len(state.parameters))).astype(np.float32)
    reduced = tail.reduce_jacobian(jacobian)
    change = random.normal(size=reduced.shape[1])
    np.testing.assert_allclose(reduced @ change, jacobian @ tail.expand_change(change), atol=1e-3)


@pytest.mark.parametrize("boundary", ["open", "periodic"])
@pytest.mark.parametrize("ansatz", [Ansatz("jmb"), Ansatz(filters=2)], ids=["jmb", "conv"])
def test_steps_on_random_energies_go_downhill_and_keep_the_bounds(boundary, ansatz):
    state = State(TRAP.replace(lattice=Lattice.square(12, 12, boundary=boundary)), ansatz)
    tail, random, job = find_jastrow_tail(state), np.random.default_rng(0), Job(1)
    parameters, compiled, history = state.parameters, state.compile(), []
    settings = OptimisationSettings(diagonal_shift=1e-3, solver="minsr")
    samples = draw_configurations(state.model, 50).astype(np.uint8)
    batch = evaluate_samples(compiled, samples, Distribution(), 1, len(parameters))
    for _ in range(10):
        batch = dataclasses.replace(batch, energy=random.normal(size=len(batch.weight)))
        statistics = BatchStatistics.from_batch(batch, job)
        stepper = Stepper(state, compiled, len(parameters), settings, job)
        change = stepper.compute_change(parameters, batch, statistics, 0 * batch.weight, 0.1, 1, 1)
        residuals = batch.energy - statistics.energy
        assert statistics.weight @ (residuals * (batch.jacobian @ change)) < 0
        parameters += change
        history.append(np.linalg.lstsq(tail.basis, parameters[tail.tail_indices])[0][:-1])
    assert np.min(history) > -1e-9
    assert np.max(history) > 1e-7
