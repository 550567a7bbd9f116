"""Splits lines of text into cells, and converts cells to numbers."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bhnqs.errors import InputError
from bhnqs.lattice.readers.files import InputFile

# Group 1 matches text that must be kept: a quoted string, a spreadsheet's error value such as #N/A
# or #DIV/0!, or # as the heading of a column of row labels.
_COMMENT = re.compile(
    r"""("[^"]*"|'[^']*'(?=[,:}])|#N/A|#[A-Z/0]+[!?]|^#[,;][A-Za-z])|\s*(?:#|//|^\s*[%!]).*"""
)
_ATTRIBUTES = re.compile(r"(?<=[\s,;])\{\s*(?:['\"].*)?\}(?=\s*$)")
_BRACKETED = re.compile(r"\s*(?:UndirectedEdge)?[\[({][\[({\s]*([^\[\](){}]*)[\])}][\])},\s]*")
_QUOTED = re.compile(r'"[^"]*"')
_SEPARATORS = re.compile(r"[,;\s]+")
_SEPARATOR_EXCEPT_BARE_COMMA = re.compile(r"\s*;\s*|\s*,(?:\s+|$)|\s+,?")
_EXPONENT_MARK = re.compile(r"\*\^|[dD]")  # Mathematica's and Fortran's
_NUMBER = re.compile(
    r"[+-]?((\d+(\.\d*)?|\.\d+)((e|d|\*\^)[+-]?\d+)?|\d+/[1-9]\d*|nan|inf(inity)?)", re.I | re.A
)
_DECIMAL_COMMA = re.compile(r"[+-]?[\d.]+,\d+(e[+-]?\d+)?", re.I)


@dataclass(frozen=True, slots=True)
class Row:
    location: str  # the file and the line number, for messages
    text: str  # without the comment and the attributes
    delimiter: str
    cells: list[str]  # empty cells included
    attributes: str  # a trailing Python dictionary, as NetworkX writes; else empty

    @property
    def trimmed_cells(self) -> list[str]:
        """The cells without trailing empty ones."""
        end = len(self.cells)
        while end and not self.cells[end - 1]:
            end -= 1
        return self.cells[:end]

    @property
    def width(self) -> int:
        return len(self.trimmed_cells)

    def parse_numbers(self) -> list[float]:
        return [self._parse_number(cell) for cell in self.cells]

    def build_decimal_comma_error(self, text: str) -> InputError:
        return InputError(
            f"{self.location}: {text!r} could be one number with a decimal comma, or two. "
            "Write decimals with a point, and separate numbers with spaces."
        )

    def _parse_number(self, cell: str) -> float:
        if has_decimal_comma(cell):
            raise self.build_decimal_comma_error(cell)
        if is_number(cell):
            numerator, _, denominator = _EXPONENT_MARK.sub("e", cell).partition("/")
            if math.isfinite(number := float(numerator) / float(denominator or 1)):
                return number
        raise InputError(
            f"{self.location}: expected a finite number, not "
            f"{repr(cell[:40]) if cell else 'an empty cell'}. "
            "Correct it, or start the line with # if it is a comment."
        )


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def has_decimal_comma(text: str) -> bool:
    return bool(_DECIMAL_COMMA.fullmatch(text))


def read_rows(file: InputFile) -> Iterator[Row]:
    """Yield the lines of `file` that have a non-empty cell."""
    for line_number, line in enumerate(file.read_lines(), 1):
        location = f"{file.path}, line {line_number}"
        text = _COMMENT.sub(lambda match: match[1] or "", line).replace("−", "-")
        attributes = ""
        if match := _ATTRIBUTES.search(text):
            text, attributes = text[: match.start() - 1], match[0]
        if match := _BRACKETED.fullmatch(text):
            text = match[1].replace(",", ", ")  # in a list, a comma is never a decimal mark
        try:
            delimiter, cells = _split_cells(text)
        except csv.Error as error:
            raise InputError(f"{location}: {error}. Check the file's path and format.") from None
        if any(cells):
            yield Row(location, text.strip(), delimiter, cells, attributes)


def _split_cells(text: str) -> tuple[str, list[str]]:
    """Return the delimiter and the cells of the line `text`."""
    unquoted = _QUOTED.sub("_", text).strip().replace(",\t", ",")
    delimiter = next((character for character in ";\t, " if character in unquoted), "\t")
    if delimiter != "\t":
        text = " ".join(text.split())
    reader = csv.reader([text], delimiter=delimiter, skipinitialspace=True)
    cells = [cell.strip().strip(",") for cell in next(reader)]
    has_mixed_separators = any(len(cell.split()) > 1 for cell in cells) and all(
        map(is_number, filter(None, _SEPARATORS.split(text)))
    )
    if has_mixed_separators:
        return " ", _SEPARATOR_EXCEPT_BARE_COMMA.split(text.strip().strip(",; "))
    return delimiter, cells
