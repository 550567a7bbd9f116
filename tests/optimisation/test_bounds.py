"""The bound on the weights."""

import itertools

import numpy as np
import pytest

from bhnqs import Ansatz, BoseHubbard, Lattice, State
from bhnqs.optimisation.bounds import limit_weight_change


def test_conv_weights_are_clipped_but_weights_out_of_range_are_not_reset():
    state = State(BoseHubbard(Lattice.square(4, 4), U=16), Ansatz())
    weights = state.layout.index["weights"]
    parameters = np.zeros(state.layout.parameter_count)
    change = limit_weight_change(state, parameters, parameters + 100)
    assert (np.delete(change, weights.ravel()) == 100).all()
    assert 10 < change[weights].min() <= change[weights].max() < 20
    assert not limit_weight_change(state, parameters + 50, parameters).any()


@pytest.mark.parametrize("name", ["B", "C"])
def test_random_changes_of_multivalued_units_never_overflow_a_ratio(name):
    state = State(BoseHubbard(Lattice.chain(5), U=16, n_max=4), Ansatz(name))
    random, parameters = np.random.default_rng(0), np.zeros(state.layout.parameter_count)
    differences, max_exponent = np.diff(state.layout.hidden.features), 0
    for _ in range(300):
        parameters += limit_weight_change(state, parameters, random.normal(0, 0.5, len(parameters)))
        exponents = np.einsum("fxs,xn->sfn", parameters[state.layout.index["weights"]], differences)
        for source, destination in itertools.combinations(exponents, 2):
            hop_exponents = 4 * abs(destination[:, None] - source[..., None])
            max_exponent = max(max_exponent, hop_exponents.max())
    assert 50 < max_exponent < 0.8 * np.log(np.finfo(np.float32).max)
