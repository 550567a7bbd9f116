"""Data collapse: fits U_c so that the points of all side lengths L lie on one polynomial in x."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial
lazy from scipy.optimize import brentq, least_squares

from bhnqs.lattice.arrays import Floats
from bhnqs.scaling.curves import OMEGA, Curves


@dataclass(frozen=True)
class CollapseFit:
    U_c: float
    error: float  # the statistical error of U_c
    coefficients: Floats  # the polynomial's coefficients, in ascending order of degree
    scatter: float  # added in quadrature to each point's error, so that the reduced χ² is at most 1
    points: Curves


def fit_collapse(
    points: Curves, initial_U_c: float, degree: int, has_correction: bool
) -> CollapseFit | None:
    """Fit U_c and the polynomial by least squares. Return None if `points` do not determine U_c.

    `has_correction` adds a term in L^-ω. The errors of `points` cover only the sampling noise. The
    optimisation's noise and any misfit are estimated as `scatter`, by the Paule-Mandel method.
    """
    degrees_of_freedom = len(points.value) - (degree + 2 + has_correction)
    if degrees_of_freedom < 1:
        return None

    def build_design_matrix(U_c: float) -> Floats:
        powers = polynomial.polyvander(points.compute_scaling_variable(U_c), degree)
        return np.c_[powers, points.side**-OMEGA] if has_correction else powers

    def fit_coefficients(U_c: float, error: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients and the weighted residuals."""
        matrix, target = build_design_matrix(U_c) / error[:, None], points.value / error
        coefficients = np.linalg.lstsq(matrix, target)[0]
        return coefficients, matrix @ coefficients - target

    def fit_coupling(scatter: float) -> tuple[float, float]:
        """Return U_c, and χ² minus the degrees of freedom."""
        error, bounds = np.hypot(points.error, scatter), (initial_U_c / 2, 2 * initial_U_c)
        fit = least_squares(lambda x: fit_coefficients(x[0], error)[1], initial_U_c, bounds=bounds)
        return float(fit.x[0]), 2 * fit.cost - degrees_of_freedom

    max_scatter = 10 * float(abs(points.value).max())
    scatter = 1e-9 * max_scatter  # keeps the weights of points with zero error finite
    if fit_coupling(scatter)[1] > 0:
        bracket = np.log([scatter, max_scatter])
        scatter = float(np.exp(brentq(lambda x: fit_coupling(np.exp(x))[1], *bracket, xtol=1e-2)))
    U_c, error = fit_coupling(scatter)[0], np.hypot(points.error, scatter)
    coefficients = fit_coefficients(U_c, error)[0]

    # Only the component of ∂fit/∂U_c orthogonal to the design matrix's columns constrains U_c.
    step = 1e-6 * U_c
    difference = (build_design_matrix(U_c + step) - build_design_matrix(U_c - step)) @ coefficients
    slope, matrix = difference / (2 * step) / error, build_design_matrix(U_c) / error[:, None]
    inverse_error = float(np.linalg.norm(slope - matrix @ np.linalg.lstsq(matrix, slope)[0]))
    if not inverse_error * U_c > 1:
        return None
    return CollapseFit(U_c, 1 / inverse_error, coefficients[: degree + 1], scatter, points)
