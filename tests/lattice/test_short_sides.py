"""Periodic sides of 2 cells, which the honeycomb and kagome lattices allow."""

import itertools

import numpy as np
import pytest

import bhnqs
from bhnqs import BoseHubbard, InputError, Lattice
from brute_force import Dense


@pytest.mark.parametrize(
    ("name", "z"), [("square", 4), ("triangular", 6), ("honeycomb", 3), ("kagome", 4)]
)
def test_a_torus_is_rejected_only_if_a_site_lacks_distinct_neighbours(name, z):
    large_lattice = Lattice.from_shape((7, 7), name)
    for shape in itertools.product([1, 2, 3], [2, 3]):
        labels = np.column_stack([large_lattice.cells % shape, large_lattice.sublattice])
        centres = np.flatnonzero((large_lattice.cells == 3).all(axis=1))
        counts = [
            len(np.unique(labels[large_lattice.distances[site] <= 1], axis=0)) for site in centres
        ]
        if min(counts) == z + 1:
            assert set(Lattice.from_shape(shape, name).degrees) == {z}
        else:
            with pytest.raises(InputError, match="a periodic side needs"):
                Lattice.from_shape(shape, name)


def test_the_energy_of_the_2x2_honeycomb():
    result = bhnqs.exact(lattice="honeycomb", shape="2x2", U=10, n_max=4, threads=1)
    assert result.energy.mean == pytest.approx(-6.13389244, abs=1e-8)


@pytest.mark.parametrize(("name", "ansatz"), [("honeycomb", "conv"), ("kagome", "OH")])
def test_optimisation_and_projection_agree_with_dense_diagonalisation(name, ansatz):
    model = BoseHubbard(Lattice.from_shape((2, 2), name), U=0, particles=3, n_max=1)
    expected = Dense(model).compute_ground_state()[0]
    options = {"seed": 1, "threads": 1, "target_error": 1e-3}
    result = bhnqs.run(model, ansatz, steps=60, samples=256, **options)
    assert result.energy.mean == pytest.approx(expected, rel=0.01)
    energy = bhnqs.project(result, **options).energy
    assert energy.mean == pytest.approx(expected, abs=4.5 * energy.error + 1e-6)
