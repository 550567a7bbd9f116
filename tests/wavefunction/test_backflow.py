import numpy as np
import pytest

from bhnqs import Ansatz, BoseHubbard, Lattice, State
from bhnqs.wavefunction.backflow import build_kernels
from bhnqs.wavefunction.sharing import compute_chord_distances
from wavefunction.cases import create_random_state, draw_configurations
from wavefunction.walks import check_walk

LATTICES = {
    "ring": Lattice.chain(30),
    "cylinder": Lattice.square(5, 8, boundary=("open", "periodic")),
    "triangular": Lattice.triangular(6, 6),
    "long triangular": Lattice.triangular(3, 12),
    "open honeycomb": Lattice.honeycomb(4, 4, boundary="open"),
    "kagome": Lattice.from_shape([3, 4], "kagome"),
    "cube": Lattice.from_shape([4, 4, 3]),
}


@pytest.mark.parametrize("lattice", LATTICES.values(), ids=LATTICES)
def test_kernels_are_symmetric_and_positive_semidefinite(lattice):
    pair_class, kernels = build_kernels(BoseHubbard(lattice, U=4))
    assert (pair_class == pair_class.T).all()
    assert np.linalg.eigvalsh(np.moveaxis(kernels[pair_class], -1, 0)).min() > -1e-5


@pytest.mark.parametrize("name", ["triangular", "honeycomb"])
@pytest.mark.parametrize("boundary", ["open", "periodic"])
def test_chord_distance_of_neighbours_is_nearly_one_bond(name, boundary):
    lattice = getattr(Lattice, name)(12, 12, boundary=boundary)
    distances = compute_chord_distances(lattice)[tuple(lattice.bonds.T)]
    np.testing.assert_allclose(distances, 1, atol=0.015)


@pytest.mark.parametrize("name", ["long triangular", "kagome", "cube"])
def test_ratios_on_further_lattices(name):
    model = BoseHubbard(LATTICES[name], U=4, n_max=3)
    state = create_random_state(model, Ansatz("conv", filters=3, window=3), scale=0.05)
    check_walk(state, draw_configurations(model, 2)[0], 30, 2e-3)


def test_ratios_of_a_window_whose_product_over_the_orientations_overflows():
    model = BoseHubbard(Lattice.square(8, 8), U=4, n_max=3)
    state = create_random_state(model, Ansatz("conv", filters=2, window=3), scale=0.01)
    state = state.with_blocks(weights=state.blocks["weights"] + [[15], [15], [0]])
    check_walk(state, draw_configurations(model, 1)[0], 40, 0.01)


def test_the_defects_of_a_dilute_gas_are_its_bosons():
    state = State(BoseHubbard(Lattice.square(6, 6), U=4, particles=5), Ansatz("conv"))
    assert not state.layout.backflow.centre.any()
