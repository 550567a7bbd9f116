import numpy as np
import pytest

from bhnqs.diagonalisation import configurations, full_sum, ground_state, sector_energies
from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.operators import FockSpace
from exact_cases import CASES


def test_dimension_counts_the_coefficients_of_a_polynomial():
    coefficients = np.polynomial.polynomial.polypow(np.ones(4), 7)
    assert [FockSpace(7, 3, n).dimension for n in range(-1, 23)] == [0, *coefficients, 0]
    assert FockSpace(16, 4, 16).dimension == CASES["square4x4_U16"]["dimension"]


@pytest.mark.parametrize("length", [6, 32])
@pytest.mark.parametrize("mu", [None, 8.0])
@pytest.mark.parametrize(
    "solver",
    [
        ground_state,
        configurations,
        lambda model: full_sum(model, np.zeros_like),
        lambda model: sector_energies(model, [1, model.sites]),
    ],
)
def test_basis_above_the_memory_limit_is_rejected_with_its_size(solver, length, mu):
    with pytest.raises(InputError, match=r"e\+\d+ configurations would need about .* `shape`"):
        solver(BoseHubbard(Lattice.square(length, length), U=16, mu=mu))


def test_basis_above_the_operation_limit_is_rejected(monkeypatch):
    monkeypatch.setattr("bhnqs.diagonalisation.size.check_memory", lambda *_: None)
    with pytest.raises(InputError, match="operations, and the limit is"):
        ground_state(BoseHubbard(Lattice.square(6, 6), U=16))
