"""Identifies the columns of sites and of values from a table's headings."""

import re
from dataclasses import dataclass

from bhnqs.errors import InputError
from bhnqs.lattice.readers.rows import Row, has_decimal_comma, is_number

LABEL_HEADING = re.compile(r"|#|id|idx|index|row|no\.?|key|edge|bond|label|unnamed: \d+", re.I)
VALUE_HEADING = re.compile(r"(hop|weight|factor|value|potential|energy|eps).*|t(_?ij)?", re.I)


@dataclass(frozen=True)
class Schema:
    """The columns of one kind of file: `site_column_count` columns of sites, then one of values."""

    site_column_count: int
    site_heading: re.Pattern[str]
    value_name: str  # the heading that messages suggest
    is_value_required: bool
    example_header: str

    def find_site_columns(self, headings: list[str]) -> list[int]:
        """Return the indices of the site columns; empty unless `headings` name all of them."""
        indices = [k for k, heading in enumerate(headings) if self.site_heading.fullmatch(heading)]
        # If too many headings match, sort row labels and upper-case headings last: `index` next to
        # `site` is a row label, and `J` next to `i` and `j` is a coupling.
        indices.sort(
            key=lambda k: (bool(LABEL_HEADING.fullmatch(headings[k])), headings[k].isupper())
        )
        count = self.site_column_count
        return sorted(indices[:count]) if len(indices) >= count else []


def find_value_columns(headings: list[str]) -> list[int]:
    return [k for k, heading in enumerate(headings) if VALUE_HEADING.fullmatch(heading)]


def select_value_column(
    header: Row, rows: list[Row], site_columns: list[int], schema: Schema
) -> int | None:
    """Return the column with a value heading, or else the only numeric column after the sites.

    Return None if there is no candidate and `schema` does not require a value.
    """
    headings = header.trimmed_cells
    named_columns = find_value_columns(headings)
    candidates = named_columns or [
        k
        for k, heading in enumerate(headings)
        if k not in site_columns and not LABEL_HEADING.fullmatch(heading) and not _is_text(rows, k)
    ]
    if len(candidates) == 1 and (named_columns or candidates[0] > max(site_columns)):
        return candidates[0]
    if not candidates and not schema.is_value_required:
        return None
    heading_list = ", ".join(repr(headings[k]) for k in candidates or range(len(headings)))
    if named_columns:
        raise InputError(
            f"{header.location}: each of the columns {heading_list} could be the "
            f"`{schema.value_name}`. Delete or rename all but one."
        )
    raise InputError(
        f"{header.location}: the header has no `{schema.value_name}` column, only {heading_list}. "
        f"Name the columns as in `{schema.example_header}`, and delete those that are not needed."
    )


def _is_text(rows: list[Row], column: int) -> bool:
    cells = [row.cells[column] for row in rows if column < len(row.cells)]
    return any(cells) and not any(is_number(cell) or has_decimal_comma(cell) for cell in cells)
