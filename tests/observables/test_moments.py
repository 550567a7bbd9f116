import numpy as np
import pytest

from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.observables import get_holon_doublon_occupations
from bhnqs.observables.moments import build_jackknife_estimate


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, (0, 2)),
        ({"particles": 1}, (0, 2)),
        ({"particles": 5}, (0, 2)),
        ({"particles": 10}, (2, 4)),
        ({"mu": 1.5}, (1, 3)),
    ],
)
def test_holon_and_doublon_differ_by_one_from_the_rounded_filling(arguments, expected):
    model = BoseHubbard(Lattice.chain(4), U=1, t=0.01, **arguments)
    assert get_holon_doublon_occupations(model) == expected


def test_jackknife_of_a_mean_is_its_standard_error():
    bins = np.random.default_rng(0).normal(size=(20, 1300))
    rows = np.vstack([bins.mean(axis=0), (bins.sum(axis=0) - bins) / 19])
    actual = build_jackknife_estimate(rows)
    assert actual.mean == pytest.approx(bins.mean(axis=0))
    assert actual.error == pytest.approx(bins.std(axis=0, ddof=1) / np.sqrt(20))
