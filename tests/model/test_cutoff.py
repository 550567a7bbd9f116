import itertools

import numpy as np
import pytest
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import eigsh

from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard


def diagonalise_model(model, n_max):
    """The energy and kinetic energy, from a basis and matrix built here."""
    prefixes = itertools.product(range(n_max + 1), repeat=model.sites - 1)
    full = ((*prefix, model.particles - sum(prefix)) for prefix in prefixes)
    index = {n: k for k, n in enumerate(n for n in full if 0 <= n[-1] <= n_max)}
    entries = []
    for n, (i, j) in itertools.product(index, model.lattice.bonds.tolist()):
        moved = list(n)
        moved[i], moved[j] = n[i] - 1, n[j] + 1
        if tuple(moved) in index:
            entries.append((-model.t * np.sqrt(n[i] * moved[j]), index[n], index[tuple(moved)]))
    values, rows, columns = zip(*entries, strict=True)
    hops = coo_array((values, (rows, columns)), shape=(len(index),) * 2)
    diagonal = model.replace(n_max=n_max).hamiltonian.compute_diagonal(list(index))
    matrix = hops + hops.T + diags_array(diagonal)
    energies, vectors = eigsh(matrix, 1, which="SA", v0=np.ones(len(index)))
    return energies[0], 2 * vectors[:, 0] @ (hops @ vectors[:, 0])


@pytest.mark.parametrize(
    "model",
    [
        *(BoseHubbard(Lattice.chain(6), U) for U in (2, 4, 10, 40)),
        *(BoseHubbard(Lattice.chain(6), 10, V=V) for V in (-4, -2, 2, 3.5, 5, 8, 30)),
        BoseHubbard(Lattice.chain(3), 10, V=12, particles=9),
        BoseHubbard(Lattice.chain(5, "open"), 8, trap=6, particles=8),
        BoseHubbard(Lattice.chain(4), 0, particles=12),
        BoseHubbard(Lattice.chain(3), 1, particles=90),
        BoseHubbard(Lattice.chain(2, "open"), 1, particles=400),
    ],
    ids=repr,
)
def test_the_default_cutoff_does_not_matter(model):
    energy, kinetic = diagonalise_model(model, model.n_max + 4)
    assert model.n_max < model.particles or model.V or model.U <= 2
    assert diagonalise_model(model, model.n_max)[0] - energy < 1e-5 * abs(kinetic)


@pytest.mark.parametrize("U", [16, 17, 20, 23, 32])
def test_the_default_cutoff_is_that_of_pei_and_clark(U):
    assert BoseHubbard(Lattice.square(10, 10), U).n_max == 4


@pytest.mark.parametrize("boundary", ["periodic", "open"])
@pytest.mark.parametrize(
    ("terms", "n_max"),
    [
        ({"U": 4, "particles": 0}, 1),
        ({"U": 4, "particles": 1}, 1),
        ({"U": -0.1}, 6),
        ({"U": 4, "V": -3}, 6),
        ({"U": 0, "t": 0}, 6),
        ({"U": 4, "t": 0, "particles": 9}, 3),
        ({"U": 4, "n_max": 2, "particles": 12}, 2),
        ({"U": 4, "n_max": 30}, 30),
        ({"U": 0, "mu": -2.5}, 1),
        ({"U": -1, "mu": 0, "n_max": 3}, 3),
    ],
)
def test_the_cutoff_in_limiting_cases(terms, n_max, boundary):
    model = BoseHubbard(Lattice.chain(6, boundary), **terms)
    assert model.n_max == n_max
    assert np.isfinite(model.mean_field.density).all()


@pytest.mark.parametrize("trap", [0, 0.05])
@pytest.mark.parametrize(("t", "mu"), [(0.01, 0.05), (0.01, 1.05), (0.1, 1.38), (0.25, 2)])
def test_the_grand_canonical_cutoff_holds_the_likely_sector(t, mu, trap):
    model = BoseHubbard(Lattice.chain(8), U=1, t=t, mu=mu, trap=trap)
    assert model.n_max >= model.sector(round(model.mean_field.density.sum())).n_max
