import numpy as np
import pytest

from bhnqs import Ansatz, BoseHubbard, Lattice
from wavefunction.cases import (
    ANSATZES,
    MODELS,
    create_random_state,
    draw_configurations,
    parametrise_ansatzes,
    parametrise_models,
)
from wavefunction.walks import check_walk

LARGE = {
    "square": BoseHubbard(Lattice.square(14, 14), U=16, n_max=3),
    "open honeycomb": BoseHubbard(Lattice.honeycomb(9, 9, boundary="open"), U=16, n_max=3),
    "ring": BoseHubbard(Lattice.chain(100), U=4, n_max=3),
}


@parametrise_models
@parametrise_ansatzes
def test_ratios_after_a_long_walk(model, ansatz):
    check_walk(create_random_state(model, ansatz), draw_configurations(model, 1)[0], 260, 2e-3)


@pytest.mark.parametrize("model", LARGE.values(), ids=LARGE)
@pytest.mark.parametrize("name", ["conv", "conv few filters", "conv plain", "conv narrow", "HD"])
@pytest.mark.parametrize("length", [1, 2, 7, 150])
def test_ratios_where_a_hop_changes_few_bonds(model, name, length):
    state = create_random_state(model, ANSATZES[name], scale=0.1)
    check_walk(state, draw_configurations(model, 2)[1], length, 2e-3, seed=length)


@pytest.mark.parametrize("name", ["jmb", "OH", "HD", "A spins", "B", "C", "conv", "conv plain"])
@pytest.mark.parametrize("scale", [1, 3, 5, 10, 1000])
def test_ratios_with_large_weights(name, scale):
    model = MODELS["square"]
    state = create_random_state(model, ANSATZES[name], scale=scale)
    if "output" in state.blocks:
        state = state.with_blocks(output=state.blocks["output"] / scale / 10)
    if state.ansatz.backflow:
        names = ("backflow_weights", "backflow_log_strengths", "backflow_charge")
        state = state.with_blocks(**{name: state.blocks[name] / scale / 10 for name in names})
    check_walk(state, draw_configurations(model, 1)[0], 140, 0.02 * scale)


@pytest.mark.parametrize("weight", [5, 10])
def test_ratios_of_filters_whose_product_over_the_windows_overflows(weight):
    model = BoseHubbard(Lattice.square(8, 8), U=4, n_max=3)
    state = create_random_state(
        model, Ansatz("conv", filters=2, window=5, backflow=False), scale=0.01
    )
    weights = state.blocks["weights"]
    weights[:, 0] = weight * (-1) ** np.arange(weights.shape[-1]) + weight / 2
    weights[:, 1] = weight
    state = state.with_blocks(weights=weights)
    check_walk(state, draw_configurations(model, 1)[0], 40, 0.01)


@parametrise_models
@parametrise_ansatzes
def test_log_derivatives_against_finite_differences(model, ansatz):
    """The derivative along a random direction in each block depends on all its components."""
    state, n = create_random_state(model, ansatz), draw_configurations(model, 4)
    compiled, random = state.compile(), np.random.default_rng(0)
    actual = np.empty((len(n), len(state.parameters)), compiled.dtype)
    compiled.energy_estimator.compute_local_values(compiled.wavefunction, n, actual, 2.0, 1)
    for name, index in state.layout.index.items():
        direction = state.layout.pack_blocks({name: random.normal(size=index.shape)})
        above, below = (
            state.with_parameters(state.parameters + step * direction).log_amplitude(n, 1)
            for step in (1e-6, -1e-6)
        )
        slope = np.log(np.exp(above - below)) / 2e-6
        tolerance = 1e-4 * (1 + (abs(actual) @ abs(direction)).max())
        np.testing.assert_allclose(actual @ direction, slope, rtol=0, atol=tolerance, err_msg=name)
