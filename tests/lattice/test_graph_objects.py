import numpy as np
import pytest
from scipy import sparse

import bhnqs
from bhnqs import InputError, Lattice
from command_line import invoke_cli

HOPPING = np.array([[0, 0.5, 0], [0.5, 0, 2], [0, 2, 0]])


class GraphStub:
    """The part of the interface of networkx.Graph that `Lattice.from_graph` uses."""

    def __init__(self, nodes, edges, directed=False):
        self.nodes = nodes
        self.edges = lambda data: edges
        self.is_directed = lambda: directed


class DataFrameStub:
    """Like a DataFrame, iterates over its column names."""

    def __iter__(self):
        return iter(range(3))

    def __array__(self):
        return np.array([[4.0, 5.0, 6.0]])


@pytest.mark.parametrize(
    "graph",
    [
        sparse.csr_array(HOPPING),
        sparse.lil_matrix(np.tril(HOPPING)),
        sparse.coo_array(([0.5, 1, 1, 0], ([0, 1, 1, 0], [1, 2, 2, 2])), shape=(3, 3)),
        GraphStub([2, 3, 1], [(2, 3, {"weight": 2, "length": 7}), (1, 2, {"weight": 0.5})]),
        GraphStub(["10", "9", "8"], [("10", "9", {"t": 2}), ("9", "8", {"t": 0.5})]),
        GraphStub(list("cab"), [("c", "a", {"weight": 0.5}), ("a", "b", {"weight": 2})]),
    ],
)
def test_graph_objects_give_the_hopping_matrix(graph):
    assert np.array_equal(Lattice.from_graph(graph).build_hopping_matrix(), HOPPING)
    result = bhnqs.exact(edges=graph, U=1, particles=1, threads=1)
    assert result.energy.mean == pytest.approx(np.linalg.eigvalsh(-HOPPING)[0])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (HOPPING, "scipy.sparse.coo_array"),
        (sparse.csr_array(HOPPING[:2]), "square and real"),
        (sparse.csr_array(1j * HOPPING), "square and real"),
        (sparse.csr_array(HOPPING + np.triu(HOPPING)), r"1.0 at \(0, 1\) but 0.5 at \(1, 0\)"),
        (sparse.csr_array(HOPPING + np.eye(3)), "bonded to itself"),
        (sparse.csr_array(np.pad(HOPPING, (0, 1))), "Node 3 has no bond"),
        (sparse.eye_array(10**5, k=1), "2 to 4096 sites"),
        (GraphStub([0, 1], [(0, 1, {})], directed=True), "to_undirected"),
        (GraphStub([0, 1], [(0, 1, {"weight": None})]), "not None"),
        (GraphStub([0, 1], [(0, 1, {"J": 2})]), "'J'"),
    ],
)
def test_invalid_graph_objects_are_rejected(graph, message):
    with pytest.raises(InputError, match=message):
        Lattice.from_graph(graph)


def test_a_potential_is_never_read_from_keys():
    model = {"shape": 3, "U": 1, "particles": 1, "threads": 1}
    assert list(bhnqs.exact(potential=DataFrameStub(), **model).settings["potential"]) == [4, 5, 6]
    with pytest.raises(InputError, match="not a dictionary"):
        bhnqs.exact(potential={0: 4, 1: 5, 2: 6}, **model)


def test_the_summary_shows_the_ranges_of_the_input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("edges.npy", [(0, 1, 0.5), (1, 2, 2)])
    np.save("potential.npy", [1.5, -2, 0])
    arguments = "exact --edges edges.npy --potential potential.npy --U 4 --threads 1 --out result"
    for _ in "calculated", "loaded":
        line = invoke_cli(arguments.split()).stdout.splitlines()[0]
        assert "on 3 sites, 2 bonds," in line
        assert line.endswith("factors on t from 0.5 to 2, potential from -2 to 1.5")
