"""Reads the bonds of a graph from a text or .npy file."""

import ast
import re
from collections.abc import Callable
from os import PathLike

import numpy as np

from bhnqs.errors import InputError
from bhnqs.lattice.arrays import Floats
from bhnqs.lattice.graph_objects import get_hopping_factor
from bhnqs.lattice.graphs import check_graph
from bhnqs.lattice.readers.columns import Schema
from bhnqs.lattice.readers.files import InputFile
from bhnqs.lattice.readers.rows import Row, is_number
from bhnqs.lattice.readers.table import is_pandas_header, read_table

_MAX_LINE_COUNT = 500_000  # enough for the complete graph on 1000 sites
_SCHEMA = Schema(
    site_column_count=2,
    site_heading=re.compile(
        r"(site|node|vertex|source|target|src|dst|from|to)[_ ]?[ijab012]?|index_?[ijab12]|[ijabuv]",
        re.I,
    ),
    value_name="weight",
    is_value_required=False,
    example_header="source,target,weight",
)
_NUMPY_SCALAR_TYPE = re.compile(r"\bnp\.\w+(?=\()")


def read_edges(path: str | PathLike[str]) -> tuple[Floats, Floats]:
    """Return the bonds [bond, 2], with sites numbered from 0, and their factors on t."""
    file = InputFile(path, "edges", max_megabytes=50, max_lines=_MAX_LINE_COUNT)
    if file.is_array:
        return _build_graph(_read_edge_array(file), lambda index: f"{path}, row {index}")
    table = read_table(file, _SCHEMA)
    rows = table.rows
    numbers = [_parse_networkx_edge(row) if row.attributes else row.parse_numbers() for row in rows]
    if not table.has_header and _is_numeric_header(rows, numbers):
        rows, numbers = rows[1:], numbers[1:]
    for row, edge in zip(rows, numbers, strict=True):
        if len(edge) not in (2, 3):
            raise InputError(
                f"{row.location}: a bond is `i j` or `i j factor`, not {row.text[:40]!r}. "
                "Give one bond per line, and write decimals with a point."
            )
    edges = np.array([[*edge, 1.0][:3] for edge in numbers])
    return _build_graph(edges, lambda index: rows[index].location)


def _build_graph(edges: Floats, get_location: Callable[[int], str]) -> tuple[Floats, Floats]:
    bonds, hopping = edges[:, :2], edges[:, 2]
    first_site = int(bonds.min() == 1)
    check_graph(bonds, hopping, get_location, first_site)
    return bonds - first_site, hopping


def _read_edge_array(file: InputFile) -> Floats:
    array = file.read_array()
    if array.shape[1:] not in ((2,), (3,)) or not len(array):
        raise InputError(f"{file} has shape {array.shape}; save a row `i j [factor]` per bond.")
    return np.column_stack([array, np.ones(len(array))])[:, :3]


def _parse_networkx_edge(row: Row) -> list[float]:
    if len(row.cells) != 2 or not all(map(is_number, row.cells)):
        raise InputError(
            f"{row.location}: expected two site numbers, not {row.text[:40]!r}. "
            "Apply networkx.convert_node_labels_to_integers before writing the graph."
        )
    try:
        attributes = dict(ast.literal_eval(_NUMPY_SCALAR_TYPE.sub("", row.attributes)))
    except ValueError, SyntaxError, TypeError:
        raise InputError(
            f"{row.location}: cannot parse the attributes {row.attributes[:40]}. "
            "Write the graph with networkx.write_weighted_edgelist and finite weights."
        ) from None
    return [*row.parse_numbers(), get_hopping_factor(attributes, row.location)]


def _is_numeric_header(rows: list[Row], numbers: list[list[float]]) -> bool:
    """Return whether row 0 is a pandas header or site and bond counts; raise if it is ambiguous."""
    first, *other_rows = rows
    if first.attributes or not other_rows:
        return False
    later_bonds = [sorted(edge[:2]) for edge in numbers[1:]]
    if is_pandas_header(first) and all(row.width == first.width for row in other_rows):
        has_float_sites = all("." in cell for row in other_rows for cell in row.cells[:2])
        if has_float_sites or [0, 1] in later_bonds:
            return True
        if first.width == 3:
            raise InputError(
                f"{first.location}: {first.text!r} could be the header that pandas writes, or a "
                f"bond with factor 2. If it is a header, replace it with `{_SCHEMA.example_header}`"
                "; if it is a bond, add that header above it."
            )
    sites = set().union(*later_bonds)
    site_count, bond_count = len(sites), len(later_bonds)
    if numbers[0] in ([site_count], [bond_count], [site_count, site_count, bond_count]):
        return True
    if min(sites) <= 1 and sorted(numbers[0]) == sorted([site_count, bond_count]):
        raise InputError(
            f"{first.location}: the first line {first.text!r} could be a bond, or the counts of "
            f"the {site_count} sites and {bond_count} bonds below it. If it is the counts, start "
            f"it with #; if it is a bond, add the header `{_SCHEMA.example_header}` above it."
        )
    return False
