import dataclasses

import numpy as np
import pytest

from bhnqs.diagonalisation import ground_state
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.observables import Moments, derive_observables, get_holon_doublon_occupations
from brute_force import SMALL_LATTICES, Dense, compute_fourier_transform

MODELS = [BoseHubbard(lattice, U=3, V=0.5, particles=3, n_max=2) for lattice in SMALL_LATTICES]
MODELS.append(MODELS[1].replace(potential=[0.3, 0, 1, 0.1]))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_values_and_errors_match_a_jackknife_of_dense_results(model):
    """Each bin is the ground state at a slightly different U; each row is an average of bins."""
    dense, holon_doublon = Dense(model), get_holon_doublon_occupations(model)
    states = [ground_state(model.replace(U=U), 1) for U in 3 + 1e-3 * np.array([1, -2, 0.5, 3, 0])]
    bin_weights = np.vstack([np.full(5, 1 / 5), (1 - np.eye(5)) / 4])
    bins = [dataclasses.astuple(state.compute_moments()) for state in states]
    rows = (
        np.tensordot(bin_weights, np.concatenate(field), 1) for field in zip(*bins, strict=True)
    )
    actual = derive_observables(model, Moments(*rows))
    expected = [
        dense.compute_observables(state.amplitude(dense.states), *holon_doublon) for state in states
    ]
    assert actual.keys() == expected[0].keys()
    for name, value in actual.items():
        series = np.array([observables[name] for observables in expected])
        error = series.std(axis=0, ddof=1) / np.sqrt(5)
        np.testing.assert_allclose(value.mean, series.mean(axis=0), atol=1e-6, err_msg=name)
        np.testing.assert_allclose(value.error, error, rtol=5e-3, atol=1e-7, err_msg=name)


@pytest.mark.parametrize("name", ["square", "triangular", "honeycomb", "kagome"])
def test_momentum_space_observables_match_direct_fourier_sums(name):
    model = BoseHubbard(Lattice.from_shape((3, 3), name), U=5, particles=2, n_max=1)
    state, lattice = ground_state(model, threads=1), model.lattice
    actual = {name: value.mean for name, value in state.observables().items()}
    connected = actual["density_density"] - np.outer(actual["density"], actual["density"])
    one_body = actual["one_body_density_matrix"]
    assert actual["momentum_distribution"] == pytest.approx(
        compute_fourier_transform(lattice, one_body)
    )
    assert actual["structure_factor"] == pytest.approx(
        compute_fourier_transform(lattice, connected)
    )
    assert actual["one_body_spectrum"] == pytest.approx(np.linalg.eigvalsh(one_body)[::-1])
    assert actual["condensate_fraction"] == pytest.approx(actual["momentum_distribution"][0, 0] / 2)


def test_undefined_observables_are_omitted():
    moments = ground_state(MODELS[1]).compute_moments()
    complete = derive_observables(MODELS[1], moments)
    diagonal = derive_observables(MODELS[1], dataclasses.replace(moments, one_body=None))
    assert complete.keys() - diagonal.keys() == {
        "one_body_density_matrix",
        "one_body_spectrum",
        "momentum_distribution",
        "condensate_fraction",
    }
    assert "condensate_fraction" not in ground_state(MODELS[1].sector(0)).observables()
    assert "structure_factor" not in ground_state(MODELS[-2]).observables()
