"""The Cholesky solution of a shifted Gram matrix in single precision."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.linalg import get_lapack_funcs


def solve_shifted_system(
    gram: NDArray[Any], shifts: NDArray[Any], right_side: NDArray[Any]
) -> NDArray[Any]:
    """Solve (`gram` + diag `shifts`) x = `right_side`, reading only the lower triangle of `gram`.

    The solution is NaN if the diagonal is not finite.
    """
    diagonal = gram.diagonal().real
    if not np.isfinite(diagonal).all():
        return np.full_like(right_side, np.nan)
    posv = get_lapack_funcs("posv", dtype=gram.dtype)
    while True:  # rounding can make a singular matrix indefinite; larger shifts then repair it
        factor = gram.copy(order="F")
        np.fill_diagonal(factor, diagonal + shifts)
        *_, solution, error_code = posv(factor, right_side, lower=1, overwrite_a=1)
        if not error_code:
            return solution.astype(right_side.dtype)
        shifts = 4 * shifts + 1e-6 * diagonal + 1e-20
