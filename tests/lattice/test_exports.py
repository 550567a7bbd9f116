"""Files as other programs write them; see data/exports/README.md."""

from pathlib import Path

import numpy as np
import pytest

import bhnqs
from bhnqs import BoseHubbard, InputError, Lattice

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
HOPPING = np.array([[0, 0.25, 0.5, 1.5], [0.25, 0, 1, 0], [0.5, 1, 0, 2], [1.5, 0, 2, 0]])


def parametrise_exports(directory):
    paths = sorted((DATA_DIRECTORY / "exports" / directory).iterdir())
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def read_potential(path):
    return BoseHubbard(Lattice.square(2, 3, boundary="open"), 1, potential=path, n_max=2).potential


@parametrise_exports("weighted")
def test_weighted_exports_give_the_hopping_matrix(path):
    assert np.array_equal(Lattice.from_file(path).build_hopping_matrix(), HOPPING)


@parametrise_exports("unweighted")
def test_unweighted_exports_give_the_adjacency_matrix(path):
    assert np.array_equal(Lattice.from_file(path).build_hopping_matrix(), HOPPING != 0)


@parametrise_exports("potential")
def test_potential_exports_give_the_site_energies(path):
    assert read_potential(path).tolist() == [1.5, -2, 0, 3, 4e-7, 5]


@pytest.mark.parametrize(
    ("name", "read_file", "message"),
    [
        ("edges/count-header.txt", Lattice.from_file, "line 1: the first line '6 5'"),
        ("edges/pandas-default-header.csv", Lattice.from_file, "header that pandas writes"),
        ("exports/ambiguous/pandas-no-index.csv", Lattice.from_file, "header that pandas writes"),
        ("exports/ambiguous/pandas-to_string.txt", Lattice.from_file, "row labels or sites"),
        ("exports/ambiguous/r-csv2.csv", Lattice.from_file, "line 2: '0,5' .* decimal comma"),
        ("exports/ambiguous/pandas-series-no-index.csv", read_potential, "header from pandas"),
    ],
)
def test_the_error_for_an_ambiguous_file_names_the_cause(name, read_file, message):
    with pytest.raises(InputError, match=message):
        read_file(DATA_DIRECTORY / name)


@pytest.mark.parametrize(
    ("name", "prefix", "expected"),
    [
        ("r-row-labels.csv", "", -5.503806178),
        ("r-weighted.csv", "", -6.006863620),
        ("networkx-default.txt", "", -5.503806178),
        ("count-header.txt", "#", -5.556944159),
        ("pandas-default-header.csv", "source,target,weight #", -1.663191615),
    ],
)
def test_energies_agree_with_dense_diagonalisation(tmp_path, name, prefix, expected):
    """`prefix` applies the correction that the file's error message recommends."""
    (tmp_path / name).write_text(prefix + (DATA_DIRECTORY / "edges" / name).read_text())
    result = bhnqs.exact(edges=tmp_path / name, U=4, particles=3, threads=1)
    assert result.energy.mean == pytest.approx(expected, abs=1e-8)
