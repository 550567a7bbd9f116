import numpy as np
import pytest

from bhnqs.diagonalisation import configurations, ground_state
from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from brute_force import Dense

RING = BoseHubbard(Lattice.chain(4), U=2, n_max=2)


def test_amplitude_is_zero_outside_the_basis_and_keeps_the_shape():
    state = ground_state(RING)
    outside = [[[1, 1, 1, 0], [3, 1, 0, 0]], [[257, 1, 1, 1], [-1, 2, 2, 1]]]
    assert np.array_equal(state.amplitude(outside), np.zeros((2, 2)))
    assert state.amplitude([2, 0, 1, 1]) == state.amplitude([[1, 0, 2, 1]])[0] > 0


@pytest.mark.parametrize("occupations", [[1, 1, 1], [1.5, 0.5, 1, 1], 4])
def test_amplitude_rejects_invalid_occupations(occupations):
    with pytest.raises(InputError, match="4 sites"):
        ground_state(RING).amplitude(occupations)


def test_overlap_supports_different_symmetries_cutoffs_and_sectors():
    other = RING.replace(potential=[1, 0, 0, 0], n_max=4)
    first, second, states = ground_state(RING), ground_state(other), configurations(other)
    expected = first.amplitude(states) @ Dense(other).compute_ground_state()[1]
    assert (first.overlap(second), second.overlap(first)) == pytest.approx((expected, expected))
    assert first.overlap(ground_state(RING.sector(3))) == 0
    with pytest.raises(InputError, match="4 and 5 sites"):
        first.overlap(ground_state(RING.replace(lattice=Lattice.chain(5))))
