import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.observables import compute_jastrow_observables
from brute_force import SMALL_LATTICES, assert_exact, compute_fourier_transform


def test_potential_between_neighbours_gives_cosines():
    model = BoseHubbard(Lattice.square(4, 6), U=1)
    nu = 3.0 * (model.lattice.distances == 0) + 0.5 * (model.lattice.distances == 1)
    expected = 3 + np.cos(np.pi * np.arange(4) / 2)[:, None] + np.cos(np.pi * np.arange(6) / 3)
    actual = compute_jastrow_observables(model, nu)["jastrow_potential_momentum"]
    assert actual.mean == pytest.approx(expected)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.sampled_from(SMALL_LATTICES), st.integers(0, 100))
def test_any_potential_matches_the_direct_sum(lattice, seed):
    nu = np.random.default_rng(seed).normal(size=(lattice.sites, lattice.sites))
    expected = {"jastrow_potential": nu + nu.T}
    if lattice.dimension:
        expected["jastrow_potential_momentum"] = compute_fourier_transform(lattice, nu + nu.T)
    assert_exact(compute_jastrow_observables(BoseHubbard(lattice, U=1), nu + nu.T), expected)
