import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs.diagonalisation import ground_state
from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from brute_force import Dense, small_models


@settings(derandomize=True, deadline=None, max_examples=40)
@given(small_models(), st.data())
def test_renyi_entropy_matches_the_singular_values(model, data):
    region = data.draw(st.lists(st.integers(0, model.sites - 1), unique=True))
    dense = Dense(model)
    expected = dense.compute_renyi_entropy(dense.compute_ground_state()[1], region)
    assert ground_state(model, 1).renyi_entropy(region) == pytest.approx(expected, abs=1e-9)


def test_condensate_has_the_renyi_entropy_of_a_binomial_distribution():
    state = ground_state(BoseHubbard(Lattice.chain(10), U=0, n_max=10), threads=1)
    assert state.renyi_entropy(range(5)) == pytest.approx(-math.log(math.comb(20, 10) / 4**10))


@pytest.mark.parametrize("region", [[4], [-1], [1, 1], [0.5]])
def test_invalid_region_raises_input_error(region):
    with pytest.raises(InputError, match="from 0 to 3, each once"):
        ground_state(BoseHubbard(Lattice.chain(4), U=1)).renyi_entropy(region)
