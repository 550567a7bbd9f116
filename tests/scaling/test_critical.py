import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs import CalculationError
from bhnqs.scaling import Curves, find_critical_point

SIDES, COUPLINGS = (6, 8, 10, 12, 14), (15, 16, 16.5, 17, 17.5, 18, 19)


def build_curves(
    U_c=16.74, sides=SIDES, couplings=COUPLINGS, drift=0, noise=0.02, error_bar=None, seed=0
):
    """Return condensate fractions with a known U_c and a non-polynomial scaling function."""
    side, U = (array.ravel() for array in np.meshgrid(sides, couplings))
    x = (U / U_c - 1) * side ** (1 / 0.672)
    scaled = 0.5 + 1.5 * np.logaddexp(0, 1 - 1.2 * x) ** 0.7 + drift * side**-0.8
    scaled += noise * np.random.default_rng(seed).normal(size=len(x))
    error = np.full(len(x), error_bar or noise)
    rows = np.c_[side, U, scaled / side**1.038, error / side**1.038]
    return Curves.from_rows("condensate_fraction", rows)


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.floats(16, 18))
def test_exact_data_give_the_known_critical_point(U_c):
    fit = find_critical_point(build_curves(U_c, noise=0)).estimate
    assert abs(fit.mean - U_c) < 2 * fit.error < 0.1


@pytest.mark.parametrize("error_bar", [0.04, 0.002])
def test_the_statistical_error_matches_the_standard_deviation_for_any_error_bars(error_bar):
    fits = [
        find_critical_point(build_curves(noise=0.04, error_bar=error_bar, seed=seed))
        for seed in range(16)
    ]
    deviation = np.std([fit.estimate.mean for fit in fits], ddof=1)
    assert 0.5 < np.mean([fit.collapse.error for fit in fits]) / deviation < 2
    assert sum(abs(fit.estimate.mean - 16.74) < 2 * fit.estimate.error for fit in fits) >= 14


def test_a_correction_to_scaling_increases_the_error():
    fit = find_critical_point(build_curves(drift=2, noise=0.003))
    bias = abs(fit.estimate.mean - 16.74)
    assert 4 * fit.collapse.error < bias < 1.5 * fit.estimate.error
    assert fit.variants["sizes"]["with a correction to scaling"] == pytest.approx(16.74, abs=0.05)


def test_a_coarse_scan_of_three_sizes_determines_the_critical_point():
    fit = find_critical_point(build_curves(20.5, (6, 8, 10), range(19, 24))).estimate
    assert abs(fit.mean - 20.5) < 3 * fit.error < 1


def test_the_crossing_of_straight_lines_is_exact():
    rows = [(L, U, (1 - L * (U - 3.25)) / L, 0) for L in (4, 8) for U in (2, 3, 4)]
    assert Curves.from_rows("superfluid_fraction", rows).find_crossing(4, 8) == pytest.approx(3.25)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"U_c": 22, "noise": 0.001}, "extend `U`"),
        ({"sides": (6, 8)}, "`shape` at least 3"),
        ({"sides": (6, 8, 10), "couplings": (16, 18)}, "add values of `U`"),
    ],
)
def test_insufficient_data_are_rejected(arguments, message):
    with pytest.raises(CalculationError, match=message):
        find_critical_point(build_curves(**arguments))
