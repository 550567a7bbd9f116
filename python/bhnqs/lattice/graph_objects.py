"""Converts NetworkX graphs and SciPy sparse matrices to bonds, without importing either library."""

from collections.abc import Mapping
from numbers import Number, Real
from typing import Any

import numpy as np

from bhnqs.errors import InputError
from bhnqs.lattice.arrays import Floats
from bhnqs.lattice.graphs import check_graph
from bhnqs.lattice.limits import MAX_SITE_COUNT
from bhnqs.lattice.readers.columns import LABEL_HEADING, VALUE_HEADING


def is_graph_object(value: object) -> bool:
    return hasattr(value, "tocoo") or hasattr(value, "is_directed")


def convert_graph_object(graph: Any) -> tuple[Floats, Floats]:
    """Return the bonds [bond, 2] and their factors on t."""
    if not is_graph_object(graph):
        raise InputError(
            f"Expected a NetworkX graph or a SciPy sparse matrix, not a {type(graph).__name__}. "
            "Convert a dense adjacency matrix with scipy.sparse.coo_array."
        )
    convert = _convert_sparse_matrix if hasattr(graph, "tocoo") else _convert_networkx_graph
    nodes, edges = convert(graph)
    bonds, hopping = edges[:, :2], edges[:, 2]
    if len(isolated := np.setdiff1d(np.arange(len(nodes)), bonds)):
        raise InputError(f"Node {nodes[isolated[0]]!r} has no bond; remove it from the graph.")
    check_graph(bonds, hopping, lambda k: f"Edge {tuple(nodes[int(site)] for site in bonds[k])}")
    return bonds, hopping


def get_hopping_factor(attributes: Mapping[Any, Any], location: str) -> float:
    """Return the factor on t from a NetworkX edge's `attributes`; 1 if none is numeric."""
    weight_keys = [key for key in attributes if VALUE_HEADING.fullmatch(str(key))]
    numeric_keys = [
        key
        for key, value in attributes.items()
        if isinstance(value, Number) and not LABEL_HEADING.fullmatch(str(key))
    ]
    if not weight_keys and not numeric_keys:
        return 1.0
    if "weight" not in weight_keys and len(weight_keys) != 1:
        raise InputError(
            f"{location}: cannot identify the factor on t among the attributes "
            f"{weight_keys or numeric_keys}. Give each edge a `weight`."
        )
    factor = attributes["weight" if "weight" in weight_keys else weight_keys[0]]
    if not isinstance(factor, Real):
        raise InputError(f"{location}: the weight must be a real number, not {factor!r}.")
    return float(factor)


def _convert_networkx_graph(graph: Any) -> tuple[list[Any], Floats]:
    """Return the node of each site, and [bond, (i, j, factor)]."""
    if graph.is_directed():
        raise InputError("The graph is directed, but bonds are not; pass graph.to_undirected().")
    nodes = list(graph.nodes)
    _check_site_count(len(nodes))
    if all(str(node).isdecimal() for node in nodes):  # read_edgelist gives numbers as strings
        nodes.sort(key=int)
    indices = {node: index for index, node in enumerate(nodes)}
    edges = [
        (indices[first], indices[second], get_hopping_factor(attributes, f"Edge {(first, second)}"))
        for first, second, attributes in graph.edges(data=True)
    ]
    return nodes, np.array(edges, float).reshape(-1, 3)


def _convert_sparse_matrix(matrix: Any) -> tuple[list[Any], Floats]:
    """Return the row of each site, and [bond, (i, j, factor)]."""
    if matrix.shape != matrix.shape[:1] * 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"An adjacency matrix must be square and real, not of shape {matrix.shape} and dtype "
            f"{matrix.dtype}."
        )
    _check_site_count(matrix.shape[0])
    dense = matrix.toarray().astype(float)
    is_triangular = not (np.triu(dense, 1).any() and np.tril(dense, -1).any())
    if not is_triangular:
        is_symmetric = np.isclose(dense, dense.T, rtol=1e-12, atol=0, equal_nan=True)
        if not is_symmetric.all():
            i, j = np.argwhere(~is_symmetric)[0]
            raise InputError(
                f"The adjacency matrix has {dense[i, j]} at ({i}, {j}) but {dense[j, i]} at "
                f"({j}, {i}). Give a symmetric matrix, or one triangle of it."
            )
        dense = np.triu(dense)
    return list(range(len(dense))), np.column_stack([np.argwhere(dense), dense[dense != 0]])


def _check_site_count(site_count: int) -> None:
    if not 2 <= site_count <= MAX_SITE_COUNT:
        raise InputError(f"A graph must have 2 to {MAX_SITE_COUNT} sites, not {site_count}.")
