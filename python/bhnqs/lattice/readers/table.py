"""Separates the data of a table from its titles, header, row labels and unused columns."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile

from bhnqs.errors import InputError
from bhnqs.lattice.readers.columns import (
    LABEL_HEADING,
    Schema,
    find_value_columns,
    select_value_column,
)
from bhnqs.lattice.readers.files import InputFile
from bhnqs.lattice.readers.rows import Row, has_decimal_comma, is_number, read_rows

_R_DEFAULT_HEADING = re.compile(r"[VX]\d+")


@dataclass(frozen=True)
class Table:
    rows: list[Row]  # the data only
    has_header: bool
    has_site_columns: bool  # whether each row is known to be its sites and then its value


def read_table(file: InputFile, schema: Schema) -> Table:
    header, rows = _split_header(file, _remove_margin(list(read_rows(file))), schema)
    if header and header.delimiter == "\t":
        header = replace(header, cells=[header.cells[0], *filter(None, header.cells[1:])])
    rows = _collapse_tabs(rows, header.width if header else 0)
    if _has_unnamed_labels(header, rows, schema):
        headings = header.cells if header else ["column"] * (rows[0].width - 1)
        header = replace(header or rows[0], cells=["", *headings])
    columns, has_site_columns = _find_columns(header, rows, schema) if header else (None, False)
    if header and columns:
        rows = [_select_cells(row, columns, header.width) for row in rows]
    else:
        rows = [replace(row, cells=row.trimmed_cells) for row in rows]
    return Table(rows, header is not None, has_site_columns)


def is_pandas_header(row: Row, label_count: int = 0) -> bool:
    """Return whether the cells after `label_count` are 0, 1, 2..., pandas' default headings."""
    cells = row.trimmed_cells[label_count:]
    return row.delimiter != " " and cells == [str(k) for k in range(len(cells))]


def _remove_margin(rows: list[Row]) -> list[Row]:
    """Remove the columns to the left of the data that a spreadsheet left empty."""
    indents = [len(list(takewhile(lambda cell: not cell, row.cells))) for row in rows]
    numeric_indices = (k for k, row in enumerate(rows) if any(map(is_number, row.cells)))
    if not (margin := min((indents[k] for k in numeric_indices), default=0)):
        return rows
    return [
        replace(row, cells=row.cells[min(margin, indent) :])
        for row, indent in zip(rows, indents, strict=True)
    ]


def _collapse_tabs(rows: list[Row], header_width: int) -> list[Row]:
    """Treat repeated tabs as one delimiter if reading them as empty cells makes a row too wide."""
    width = max(header_width, *(len(row.cells) - row.cells.count("") for row in rows))
    if not any(row.delimiter == "\t" and row.width > width for row in rows):
        return rows
    return [
        replace(row, cells=list(filter(None, row.cells))) if row.delimiter == "\t" else row
        for row in rows
    ]


def _split_header(file: InputFile, rows: list[Row], schema: Schema) -> tuple[Row | None, list[Row]]:
    """Return the header, if there is one, and the data rows."""
    text_rows: list[Row] = []  # the latest consecutive non-numeric rows: titles, a header, units
    for index, row in enumerate(rows):
        if not any(map(is_number, row.cells)) and not _is_data(row):
            text_rows.append(row)
            continue
        headers = [text_row for text_row in text_rows[::-1] if _is_header(text_row, row, schema)]
        if headers:
            header = max(headers, key=lambda header: bool(schema.find_site_columns(header.cells)))
            _check_titles(text_rows[text_rows.index(header) + 1 :], row.width)
            return header, rows[index:]
        text_rows = []
        if index + 1 < len(rows) and _is_header(row, rows[index + 1], schema):
            return row, rows[index + 1 :]
        if _is_data(row):
            _check_titles(rows[:index], row.width)
            return None, rows[index:]
    raise InputError(
        f"{file} has no line that contains only numbers. Identify the sites by integers. If there "
        f"are text columns, add a header such as `{schema.example_header}`."
    )


def _is_data(row: Row) -> bool:
    cells = filter(None, row.cells)
    return bool(row.attributes) or all(is_number(cell) or has_decimal_comma(cell) for cell in cells)


def _check_titles(titles: list[Row], data_width: int) -> None:
    """Raise InputError if one of `titles` resembles a data row with a malformed number."""
    for title in titles:
        is_numeric = [is_number(cell) for cell in title.trimmed_cells]
        if (
            (title.width == data_width and any(is_numeric))
            or (title.width <= data_width + 1 and is_numeric[0])
            or (re.fullmatch(r"[\W\d]*", title.text) and re.search(r"\d", title.text))
        ):
            replace(title, cells=title.trimmed_cells).parse_numbers()


def _is_header(row: Row, next_row: Row, schema: Schema) -> bool:
    headings = row.trimmed_cells
    label_count = _count_label_columns(headings)
    has_same_width = next_row.width <= row.width <= len(next_row.cells)
    has_same_delimiter = row.delimiter == next_row.delimiter
    has_labels = label_count > 0 and has_same_width and bool(next_row.cells[0])
    if any(map(is_number, headings)) or _is_data(row):
        return has_labels and has_same_delimiter and is_pandas_header(row, label_count)
    if all(map(_R_DEFAULT_HEADING.fullmatch, headings)):
        return True
    sites, values = schema.find_site_columns(headings), find_value_columns(headings)
    if row.delimiter != " " or row.text.startswith('"'):
        has_same_layout = has_same_delimiter and row.width == next_row.width
        return bool(sites) or has_labels or (has_same_layout and _is_data(next_row))
    # A line of space-separated words is a title, unless the words are known column headings.
    other_headings = [heading for k, heading in enumerate(headings) if k not in sites]
    if not sites or not values:
        return bool(sites) and all(map(LABEL_HEADING.fullmatch, other_headings))
    if row.width <= max(next_row.width, schema.site_column_count + 1):
        return True
    return max(*sites, *values) < next_row.width and not any(
        map(schema.site_heading.fullmatch, other_headings)
    )


def _count_label_columns(headings: list[str]) -> int:
    return len(list(takewhile(LABEL_HEADING.fullmatch, headings[:-1])))


def _has_unnamed_labels(header: Row | None, rows: list[Row], schema: Schema) -> bool:
    """Return whether each row starts with a label that has no heading, as in R's `write.table`."""
    if header and any(row.width != header.width + 1 for row in rows):
        return False
    if all(row.text.startswith('"') and row.text.count('"') == 2 < row.width + 1 for row in rows):
        return True
    if header is None or rows[0].delimiter == ",":  # the extra cell may be from a decimal comma
        return False
    labels = [row.cells[0] for row in rows]
    if labels not in ([str(first + k) for k in range(len(rows))] for first in (0, 1)):
        return False
    if header.width == schema.site_column_count and not schema.is_value_required:
        raise InputError(
            f"{header.location}: the header has {header.width} headings over {header.width + 1} "
            "columns, of which the first could be row labels or sites. Start the header with "
            f"`index`, or end it with `{schema.value_name}`."
        )
    return True


def _find_columns(header: Row, rows: list[Row], schema: Schema) -> tuple[list[int] | None, bool]:
    """Return the columns to read (None for all), and whether they are the sites and the value."""
    headings = header.trimmed_cells
    label_count = _count_label_columns(headings)
    if sites := schema.find_site_columns(headings):
        if (value := select_value_column(header, rows, sites, schema)) is not None:
            return [*sites, value], True
        return (sites if len(headings) > len(sites) else None), True
    if label_count and len(headings) - label_count == schema.site_column_count == 1:
        # With one value column, the row labels are the sites, because the rows may be reordered.
        return [label_count - 1, label_count], True
    values = find_value_columns(headings)
    if len(values) == 1 and values[0] != min(
        label_count + schema.site_column_count, len(headings) - 1
    ):
        raise InputError(
            f"{header.location}: the header names the column {headings[values[0]]!r}, but not the "
            f"sites. Name the columns as in `{schema.example_header}`."
        )
    return (list(range(label_count, len(headings))) if label_count or values else None), False


def _select_cells(row: Row, columns: list[int], header_width: int) -> Row:
    """Return `row` reduced to `columns`. The last is optional if the row ends just before it."""
    if row.width > header_width and is_number(row.cells[max(columns) + 1]):
        raise InputError(
            f"{row.location}: there are {row.width} numbers under {header_width} headings. "
            "Name every column, and write decimals with a point and no thousands separator."
        )
    if len(columns) > 1 and columns[-1] >= len(row.cells) == columns[-2] + 1:
        columns = columns[:-1]
    return replace(row, cells=[row.cells[k] if k < len(row.cells) else "" for k in columns])
