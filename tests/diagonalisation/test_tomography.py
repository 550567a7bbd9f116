import numpy as np
import pytest

from bhnqs.diagonalisation import configurations, ground_state, rungs
from bhnqs.diagonalisation.tomography import list_rung_permutations
from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from exact_cases import CASES, REFERENCE, build_model


@pytest.mark.parametrize("case", REFERENCE["rungs"], ids=lambda case: case["case"])
def test_rungs_match_quspin(case):
    actual = ground_state(build_model(CASES[case["case"]]), threads=1).rungs()
    assert actual.probabilities.sum() == pytest.approx(1)
    for k, rung in enumerate(case["rungs"]):
        assert (actual.states[k].tolist(), actual.sizes[k]) == (rung["state"], rung["size"])
        assert actual.probabilities[k] == pytest.approx(rung["probability"], abs=1e-9)


def test_samples_with_different_particle_counts_are_summed_by_rung():
    model = BoseHubbard(Lattice.chain(4), U=1, mu=0.5, n_max=3)
    samples = [[2, 1, 0, 0], [0, 0, 0, 0], [1, 2, 0, 0], [2, 1, 0, 0], [1, 0, 1, 0]]
    actual = rungs(model, samples, [0.1, 0.3, 0.2, 0.2, 0.2])
    assert actual.states.tolist() == [[0, 0, 1, 2], [0, 0, 0, 0], [0, 1, 0, 1]]
    assert actual.sizes.tolist() == [8, 1, 2]
    assert actual.probabilities == pytest.approx([0.5, 0.3, 0.2])
    with pytest.raises(InputError, match="4 sites for each probability"):
        rungs(model, samples, [1.0])


def test_rotations_do_not_merge_rungs():
    model = BoseHubbard(Lattice.square(3, 3), U=5, particles=3, n_max=2)
    state, states = ground_state(model, threads=1), configurations(model)
    expected = {}
    for n, probability in zip(states.reshape(-1, 3, 3), state.amplitude(states) ** 2, strict=True):
        images = [np.roll(m, s, (0, 1)) for m in (n, n[::-1, ::-1]) for s in np.ndindex(3, 3)]
        smallest = min(tuple(image.ravel()) for image in images)
        expected[smallest] = expected.get(smallest, 0) + probability
    actual = state.rungs()
    by_state = dict(zip(map(tuple, actual.states), actual.probabilities, strict=True))
    assert by_state == pytest.approx(expected)


@pytest.mark.parametrize(
    ("lattice", "potential", "count"),
    [
        (Lattice.chain(5, boundary="open"), None, 2),
        (Lattice.chain(5, boundary="open"), [0, 1, 0, 0, 0], 1),
        (Lattice.chain(5), [0, 1, 0, 0, 0], 2),
        (Lattice.from_shape((3, 4), "triangular"), None, 24),
        (Lattice.from_shape((3, 3), "honeycomb"), None, 18),
        (Lattice.from_shape((3, 3), "kagome"), None, 18),
        (Lattice.from_shape((2, 2), "kagome", "open"), None, 1),
    ],
)
def test_rung_permutations_are_symmetries_of_the_model(lattice, potential, count):
    model = BoseHubbard(lattice, U=1, potential=potential)
    group = list_rung_permutations(model)
    assert len(group) == count
    assert set(map(tuple, group)) <= set(map(tuple, model.symmetry.list_permutations(1000)))
