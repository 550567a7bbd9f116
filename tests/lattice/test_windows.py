import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs.errors import InputError
from bhnqs.lattice import Lattice, build_windows
from bhnqs.model import BoseHubbard


def assert_window_sum_is_invariant(lattice, width):
    windows = build_windows(lattice, width)
    generator = np.random.default_rng(0)
    weights = np.append(generator.normal(size=len(windows.offsets)), 0)  # tap -1 has no weight
    matrices = np.zeros((windows.tap.shape[1], lattice.sites, lattice.sites))
    matrices[:, windows.centre, windows.site] = weights[windows.tap[windows.row]].T
    group = BoseHubbard(lattice, U=1, n_max=2).symmetry.list_permutations(2000)
    outputs = np.sin(1 + matrices @ generator.normal(size=lattice.sites)[group].T).sum(axis=(0, 1))
    assert np.ptp(outputs) < 1e-9
    assert len(set(zip(windows.centre, windows.site, strict=True))) == len(windows.site)
    assert set(windows.centre) == set(range(lattice.sites))
    assert set(windows.tap[windows.tap >= 0]) == set(range(len(windows.offsets)))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from(["square", "triangular", "honeycomb", "kagome"]),
    st.lists(st.integers(1, 5), min_size=2, max_size=2).filter(lambda shape: max(shape) > 1),
    st.lists(st.booleans(), min_size=2, max_size=2),
    st.sampled_from([1, 3, 5, 7]),
)
def test_the_sum_over_windows_is_invariant(name, shape, is_open, width):
    min_length = 2 if name in ("honeycomb", "kagome") else 3
    boundary = np.where(is_open | (np.array(shape) < min_length), "open", "periodic")
    assert_window_sum_is_invariant(Lattice.from_shape(shape, name, boundary), width)


@pytest.mark.parametrize(
    "lattice",
    [
        Lattice.chain(4),
        Lattice.chain(2, "open"),
        Lattice.cubic(3, 3, 4),
        Lattice.kagome(3, 4),
        Lattice.kagome(2, 2),
        Lattice.honeycomb(2, 2),
        Lattice.honeycomb(2, 5),
        Lattice.from_edges([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)]),
    ],
    ids=str,
)
def test_a_wide_window_covers_a_small_lattice_once(lattice):
    assert_window_sum_is_invariant(lattice, 99)
    assert len(build_windows(lattice, 99).site) == lattice.sites**2


@pytest.mark.parametrize(
    ("lattice", "orientations", "sizes"),
    [
        (Lattice.chain(9), 2, [1, 3, 5]),
        (Lattice.square(6, 7), 8, [1, 9, 25]),
        (Lattice.square(6, 7, boundary="open"), 8, [1, 9, 25]),
        (Lattice.cubic(5, 5, 5), 48, [1, 27, 125]),
        (Lattice.triangular(6, 7), 12, [1, 7, 19]),
        (Lattice.honeycomb(6, 7), 6, [1, 10, 25]),
        (Lattice.kagome(6, 7), 4, [1, 9, 23]),
    ],
    ids=str,
)
def test_each_orientation_is_a_rigid_copy_of_the_filter(lattice, orientations, sizes):
    assert [len(build_windows(lattice, width).offsets) for width in (1, 3, 5)] == sizes
    windows = build_windows(lattice, 5)
    assert len(np.unique(windows.tap, axis=1).T) == orientations
    for centre in range(lattice.sites)[:3]:
        is_in_window = windows.centre == centre
        actual = lattice.compute_separations()[centre, windows.site[is_in_window]]
        for taps in windows.tap[windows.row[is_in_window]].T:
            offsets = windows.offsets[taps]
            assert np.allclose(offsets @ offsets.T, actual @ actual.T)


def test_a_graph_has_one_tap_per_distance():
    windows = build_windows(Lattice.from_edges([(0, 1), (1, 2), (2, 3)]), 5)
    assert len(windows.site) == 14
    assert np.array_equal(
        windows.offsets[windows.tap[windows.row, 0], 0], abs(windows.site - windows.centre)
    )


@pytest.mark.parametrize("width", [0, 4, -3])
def test_invalid_widths_are_rejected(width):
    with pytest.raises(InputError, match="`window`"):
        build_windows(Lattice.chain(8), width)
