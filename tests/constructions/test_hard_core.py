import numpy as np
import pytest

from bhnqs import BoseHubbard, InputError, Lattice
from bhnqs.constructions import hard_core_product
from sampling.distributions import (
    build_dense_model,
)
from wavefunction.formulas import assert_proportional

MODEL = BoseHubbard(Lattice.chain(6), U=0, mu=0, n_max=1)


@pytest.mark.parametrize("sites", [[2], [0, 3], [5, 1, 2], range(6)], ids=str)
@pytest.mark.parametrize("xi", [-1.5, 0, 0.8, 5])
@pytest.mark.parametrize("parameter_type", ["real", "complex"])
def test_the_amplitudes_are_those_of_equation_37(sites, xi, parameter_type):
    state, n = hard_core_product(MODEL, sites, xi, parameter_type), build_dense_model(MODEL).states
    assert_proportional(state.log_amplitude(n, 1), -xi * n[:, sites].prod(axis=1))
    has_multiple_units = parameter_type == "real" and xi > 0
    assert len(state.blocks["weights"]) == (max(1, len(sites) - 1) if has_multiple_units else 1)


@pytest.mark.parametrize(
    ("model", "sites", "xi", "message"),
    [
        (MODEL.replace(U=1, n_max=2), [0, 1], 1, "`n_max=1`"),
        *((MODEL, sites, 1, "distinct") for sites in ([], [0, 0], [-1], [6], [0.5])),
        (MODEL, [0, 1], np.nan, "finite"),
    ],
)
def test_invalid_arguments_are_rejected(model, sites, xi, message):
    with pytest.raises(InputError, match=message):
        hard_core_product(model, sites, xi)
