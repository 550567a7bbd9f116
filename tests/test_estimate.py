import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs import Estimate

FORMULAS = [
    lambda x, y: x + y - 1,
    lambda x, y: 2 - x * y,
    lambda x, y: -x / y,
    lambda x, y: 3 / x + y**2,
    lambda x, y: x**y,
    lambda x, y: np.sqrt(x) * np.log(y),
    lambda x, y: np.float64(2) * np.exp(x) + 2 ** abs(y),
]


@pytest.mark.parametrize("formula", FORMULAS)
@settings(max_examples=10, derandomize=True)
@given(st.floats(0.5, 3), st.floats(0.5, 3))
def test_errors_propagate_as_finite_differences_predict(formula, x, y):
    result, step = formula(Estimate(x, 0.01), Estimate(y, 0.03)), 1e-7
    slopes = [(formula(x + step, y) - formula(x, y)), (formula(x, y + step) - formula(x, y))]
    assert result.mean == pytest.approx(formula(x, y))
    assert result.error == pytest.approx(
        np.hypot(0.01 * slopes[0], 0.03 * slopes[1]) / step, abs=1e-5
    )


def test_an_estimate_is_fully_correlated_with_itself():
    x = Estimate(3.0, 0.1)
    assert x - x == Estimate(0, 0)
    assert (x * x).error == pytest.approx((x**2).error)


def test_arrays_broadcast_and_take_indices():
    values = np.array([1.0, 2.0]) * Estimate(2.0, 0.5)
    assert values[1] == Estimate(4, 1)
    assert [float(entry) for entry in values] == [2, 4]
    assert sum(values).error == pytest.approx(np.hypot(0.5, 1))
    assert f"{values:.1f}" == "[2.0 ± 0.5, 4.0 ± 1.0]"


@pytest.mark.parametrize(
    ("estimate", "specification", "expected"),
    [
        (Estimate(-0.589721, 3.04e-4), "", "-0.58972 ± 0.00030"),
        (Estimate(-0.589721, 3.04e-4), "()", "-0.58972(30)"),
        (Estimate(12.34, 1.5), "()", "12.3(1.5)"),
        (Estimate(0.25, 0.0), "()", "0.25"),
        (Estimate(0.25, 0.012), "+.1%", "+25.0% ± 1.2%"),
    ],
)
def test_format_specifications(estimate, specification, expected):
    assert format(estimate, specification) == expected
