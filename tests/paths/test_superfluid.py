import numpy as np
import pytest

import bhnqs
from bhnqs import BoseHubbard, Lattice
from bhnqs.runtime import Job
from brute_force import Dense, list_second_neighbours
from guides import assert_within_error, build_initial_state, sample_paths


def compute_twisted_energy(dense, twist):
    lattice, matrix = dense.model.lattice, (dense.hamiltonian - dense.kinetic).astype(complex)
    separations = lattice.compute_separations()
    bonds = [*lattice.bonds, *lattice.bonds[:, ::-1]]
    second_neighbours = list_second_neighbours(lattice) if dense.model.t2 else []
    for amplitude, pairs in (dense.model.t, bonds), (dense.model.t2, second_neighbours):
        for i, j in pairs:
            phase = np.exp(1j * separations[i, j] @ twist)
            matrix -= amplitude * phase * dense.build_hop_matrix(j, i)
    return np.linalg.eigvalsh(matrix)[0]


@pytest.mark.parametrize(
    "model",
    [
        BoseHubbard(Lattice.chain(5), U=2, t=0.5, n_max=2),
        BoseHubbard(Lattice.chain(5), U=9, n_max=2),
        BoseHubbard(Lattice.chain(5), U=12, t2=0.5, n_max=2),
        BoseHubbard(Lattice.from_shape((3, 3), name="triangular"), U=1, particles=4, n_max=1),
    ],
)
def test_superfluid_fraction_is_the_response_to_a_twist(model):
    twist = 0.01 * model.lattice.vectors[0] / np.linalg.norm(model.lattice.vectors[0])
    single_boson = Dense(model.replace(particles=1, n_max=1))
    response, free_response = (
        compute_twisted_energy(dense, twist) - dense.compute_ground_state()[0]
        for dense in (Dense(model), single_boson)
    )
    expected = response / (model.particles * free_response)
    exact = bhnqs.exact(model, threads=1).observables["superfluid_fraction"]
    assert exact.mean == pytest.approx(expected, rel=1e-3)
    actual = sample_paths(build_initial_state(model), cost=1).observables["superfluid_fraction"]
    assert_within_error(actual, expected)
    assert actual.error < 0.1 * expected


@pytest.mark.parametrize("shape", ["3", "4x3"])
def test_free_bosons_are_fully_superfluid(shape):
    fractions = bhnqs.exact(shape=shape, U=0, particles=3, threads=1).observables
    assert fractions["superfluid_fraction_by_axis"].mean == pytest.approx(1)


def test_axes_of_a_disordered_torus_agree_between_paths_and_diagonalisation():
    potential = np.random.default_rng(0).uniform(-3, 3, (4, 3))
    model = BoseHubbard(Lattice.square(4, 3), U=9, particles=3, potential=potential, n_max=2)
    name = "superfluid_fraction_by_axis"
    expected = bhnqs.exact(model, threads=1).observables[name].mean
    assert_within_error(
        sample_paths(build_initial_state(model), cost=1).observables[name], expected
    )


def test_fraction_of_a_bound_cluster_is_omitted_with_a_note():
    job, model = Job(1), BoseHubbard(Lattice.chain(6), U=-3, particles=5)
    result = sample_paths(build_initial_state(model), cost=0, budget=0, job=job)
    assert "superfluid_fraction" not in result.observables
    assert "bound cluster" in job.notes[-1]
