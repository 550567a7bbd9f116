"""Reads the on-site energies from a text or .npy file."""

import re
from os import PathLike

import numpy as np

from bhnqs.errors import InputError
from bhnqs.lattice.arrays import Floats
from bhnqs.lattice.lattice import Lattice
from bhnqs.lattice.readers.columns import Schema
from bhnqs.lattice.readers.files import InputFile
from bhnqs.lattice.readers.rows import Row, has_decimal_comma
from bhnqs.lattice.readers.table import is_pandas_header, read_table

_SCHEMA = Schema(
    site_column_count=1,
    site_heading=re.compile(r"(site|node|vertex)[_ ]?([ij]|id|index|number)?|[ij]|id|index", re.I),
    value_name="value",
    is_value_required=True,
    example_header="site,value",
)
_R_LINE_WIDTH = 5  # the values per line of R's `write`


def read_potential(path: str | PathLike[str], lattice: Lattice) -> Floats:
    """Return the array of a .npy file, or the values of a text file in site order."""
    file = InputFile(path, "potential", max_megabytes=5, max_lines=50_000)
    if file.is_array:
        return file.read_array()
    table = read_table(file, _SCHEMA)
    rows, has_header = table.rows, table.has_header
    width = 2 if table.has_site_columns else len(rows[0].cells)
    # A first line "0" is not a header: the file may belong to a lattice with one more site.
    may_have_header = not has_header and width > 1 and is_pandas_header(rows[0])
    if may_have_header and not _is_grid(rows, lattice) and len(rows) not in (1, lattice.sites):
        rows, has_header = rows[1:], True
    numbers = [row.parse_numbers() for row in rows]
    if not table.has_site_columns and (_is_grid(rows, lattice) or _is_wrapped(rows, lattice)):
        return np.concatenate(numbers)
    for row in rows:
        if len(row.cells) != width:
            comma_row = next((other for other in rows if has_decimal_comma(other.text)), None)
            if comma_row and not has_header:
                raise comma_row.build_decimal_comma_error(comma_row.text)
            raise InputError(
                f"{row.location}: expected {width} number(s), as in the first row, not "
                f"{len(row.cells)}. Fill every cell, and write decimals with a point."
            )
    if (len(rows), width) != (lattice.sites, 2):
        raise _build_shape_error(rows, lattice)
    if not has_header and all(has_decimal_comma(row.text) for row in rows):
        raise rows[0].build_decimal_comma_error(rows[0].text)
    return _sort_by_site(np.array(numbers), rows)


def _is_grid(rows: list[Row], lattice: Lattice) -> bool:
    """Return whether `rows` are one row, one column, or a row per cell of the leading axes."""
    is_full = all(len(row.cells) * len(rows) == lattice.sites for row in rows)
    return is_full and len(rows) in (1, lattice.sites, *np.cumprod(lattice.shape))


def _is_wrapped(rows: list[Row], lattice: Lattice) -> bool:
    """Return whether `rows` are a list that R wrapped, and cannot be a transposed grid."""
    *widths, last_width = (len(row.cells) for row in rows)
    return (
        set(widths) == {_R_LINE_WIDTH}
        and sum(widths) + last_width == lattice.sites
        and last_width <= _R_LINE_WIDTH - (len(lattice.shape) > 1)
    )


def _build_shape_error(rows: list[Row], lattice: Lattice) -> InputError:
    first, site_count, length = rows[0], lattice.sites, lattice.shape[0]
    grid = f", a grid of {length} lines of {site_count // length}" if len(lattice.shape) > 1 else ""
    remedy = (
        f"Give {site_count} values as a column, a row{grid} or `site value` pairs, and write "
        "decimals with a point."
    )
    if len(rows) == site_count + 1:
        remedy = f"If {first.text[:40]!r} is a count or a header from pandas, start it with #."
    return InputError(
        f"{first.location}: the potential starts here and has {len(rows)} line(s) of "
        f"{len(first.cells)} number(s), but the lattice has {site_count} sites. {remedy}"
    )


def _sort_by_site(pairs: Floats, rows: list[Row]) -> Floats:
    values = np.full(len(pairs), np.nan)
    first_site = int(pairs[:, 0].min() == 1)
    for (site, value), row in zip(pairs, rows, strict=True):
        index = int(site) - first_site
        if site != int(site) or not 0 <= index < len(values):
            raise InputError(
                f"{row.location}: {site:g} is not a site. In `site value` pairs, number the sites "
                f"from 0 to {len(values) - 1}, or from 1 to {len(values)}."
            )
        if not np.isnan(values[index]):
            raise InputError(f"{row.location}: site {site:g} is repeated; list each site once.")
        values[index] = value
    return values
