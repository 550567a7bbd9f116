import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard


def build_symmetry(lattice, **terms):
    return BoseHubbard(lattice, U=1, n_max=2, **terms).symmetry


def build_one_boson_hamiltonian(lattice, energies):
    matrix = np.diag(np.asarray(energies, float))
    matrix[*lattice.bonds.T] = matrix[*lattice.bonds.T[::-1]] = -lattice.hopping
    return matrix


def assert_orbits_match_group(symmetry, group):
    site_count = group.shape[1]
    lowest_pair = (site_count * group[:, :, None] + group[:, None, :]).min(axis=0)
    for lowest, orbit, count in [
        (group.min(axis=0), symmetry.site_orbit, symmetry.site_orbit_count),
        (lowest_pair, symmetry.pair_orbit, symmetry.pair_orbit_count),
    ]:
        roots, expected = np.unique(lowest, return_inverse=True)
        assert np.array_equal(orbit.ravel(), expected.ravel())
        assert count == len(roots)


@pytest.mark.parametrize(
    ("lattice", "terms", "order", "translation_shape"),
    [
        (Lattice.chain(7), {}, 14, (7,)),
        (Lattice.chain(8, "open"), {"trap": 0.1}, 2, ()),
        (Lattice.chain(8), {"potential": [0, 1] * 4}, 8, ()),
        (Lattice.chain(6), {"potential": [0, 1, 2] * 2}, 2, ()),
        (Lattice.chain(6), {"potential": np.cos(np.arange(6) * np.pi / 3)}, 2, ()),
        (Lattice.chain(6), {"potential": [1e9, 0, 1e-9, 0, 0, 0]}, 1, ()),
        (Lattice.square(5, 5), {}, 200, (5, 5)),
        (Lattice.square(5, 5), {"potential": np.arange(25) == 7}, 8, ()),
        (Lattice.square(4, 3), {}, 48, (4, 3)),
        (Lattice.square(4, 3), {"potential": [0, 1, 3] * 4}, 8, (4,)),
        (Lattice.square(4, 4, boundary="open,periodic"), {}, 16, (4,)),
        (Lattice.square(4, 1, boundary="periodic,open"), {}, 8, (4,)),
        (Lattice.cubic(3, 3, 3), {}, 27 * 48, (3, 3, 3)),
        (Lattice.cubic(3, 3, 2, boundary="open"), {"trap": 1}, 16, ()),
        (Lattice.triangular(4, 4), {}, 16 * 12, (4, 4)),
        (Lattice.triangular(5, 5, boundary="open"), {"trap": 0.3}, 4, ()),
        (Lattice.triangular(4, 3, boundary="periodic,open"), {}, 16, (4,)),
        (Lattice.honeycomb(3, 3), {}, 9 * 12, (3, 3)),
        (Lattice.honeycomb(3, 3), {"potential": [1, -1] * 9}, 9 * 6, (3, 3)),
        (Lattice.honeycomb(2, 2), {}, 4 * 12, (2, 2)),  # all automorphisms of the cube
        (Lattice.kagome(2, 2), {}, 4 * 12, (2, 2)),  # all automorphisms of the cuboctahedron
        (Lattice.kagome(3, 3), {}, 9 * 12, (3, 3)),
        (Lattice.kagome(3, 4), {}, 12 * 2, (3, 4)),
        (Lattice.from_edges(Lattice.square(4, 4).bonds), {}, 384, ()),  # the 4-cube
    ],
)
def test_known_groups_have_the_expected_order_and_orbits(lattice, terms, order, translation_shape):
    model = BoseHubbard(lattice, U=1, n_max=2, **terms)
    group = model.symmetry.list_permutations(10_000)
    assert len(group) == len(np.unique(group, axis=0)) == order
    assert np.array_equal(group[0], np.arange(lattice.sites))
    matrix = build_one_boson_hamiltonian(lattice, model.site_energies)
    assert np.allclose(matrix[group[:, :, None], group[:, None, :]], matrix, rtol=0, atol=1e-13)
    assert_orbits_match_group(model.symmetry, group)
    assert model.symmetry.translation_shape == translation_shape
    translations = set(map(tuple, model.symmetry.translations))
    assert len(translations) == np.prod(translation_shape)
    assert translations <= set(map(tuple, group))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from([0, 1, 1, 2]), min_size=15, max_size=15),
    st.lists(st.sampled_from([0, 0, 0, 1]), min_size=6, max_size=6),
)
def test_automorphisms_agree_with_brute_force(factors, potential):
    pairs, hopping = np.transpose(np.triu_indices(6, 1)), np.array(factors)
    hopping[:5] = np.maximum(hopping[:5], 1)  # site 0 has a bond to every other site
    lattice = Lattice.from_edges(pairs[hopping > 0], hopping[hopping > 0])
    matrix = build_one_boson_hamiltonian(lattice, potential)
    permutations = np.array(list(itertools.permutations(range(6))))
    permuted_matrices = matrix[permutations[:, :, None], permutations[:, None, :]]
    expected = permutations[(permuted_matrices == matrix).all(axis=(1, 2))]
    symmetry = build_symmetry(lattice, potential=potential)
    assert np.array_equal(np.unique(symmetry.list_permutations(720), axis=0), expected)
    assert_orbits_match_group(symmetry, expected)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(["square", "triangular", "honeycomb", "kagome"]), st.data())
def test_impurities_reduce_the_group_to_their_stabiliser(name, data):
    lattice = Lattice.from_shape((4, 4), name)
    potential = np.zeros(lattice.sites)
    potential[data.draw(st.lists(st.integers(0, lattice.sites - 1), max_size=4))] = 1
    space_group = build_symmetry(lattice).list_permutations(1000)
    expected = space_group[(potential[space_group] == potential).all(axis=1)]
    actual = build_symmetry(lattice, potential=potential).list_permutations(1000)
    assert np.array_equal(np.unique(actual, axis=0), np.unique(expected, axis=0))


def test_max_order_gives_a_subgroup():
    complete_graph = Lattice.from_edges(list(itertools.combinations(range(12), 2)))
    symmetry = build_symmetry(complete_graph)
    group = symmetry.list_permutations(200)
    assert 24 <= len(group) <= 200
    assert set(map(tuple, group[:, group].reshape(-1, 12))) == set(map(tuple, group))
    assert symmetry.pair_orbit_count == 2


def test_the_search_terminates_on_a_star_with_999_leaves():
    star = Lattice.from_edges([(0, leaf) for leaf in range(1, 1000)])
    assert 0 not in build_symmetry(star).site_orbit[1:]


def test_sectors_share_their_symmetry():
    model = BoseHubbard(Lattice.chain(8), U=1, t=0.1, mu=0.5)
    assert model.sector(7).symmetry is model.replace(t=0.2).sector(9).symmetry
