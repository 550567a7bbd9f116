"""Markdown tables, printed row by row."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

failures: list[str] = []


def _print_cells(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*names: str) -> None:
    _print_cells(list(names))
    print("|---" * len(names) + "|", flush=True)


@contextmanager
def print_row(*labels: object) -> Iterator[list[str]]:
    """Print the cells that the block appends. An exception is printed and added to `failures`."""
    cells = [str(label) for label in labels]
    try:
        yield cells
    except Exception as error:
        traceback.print_exc()
        failures.append(cells[0])
        cells.append("**failed**: " + " ".join(str(error).replace("|", "\\|").split()))
    _print_cells(cells)


def format_duration(seconds: float) -> str:
    return f"{1e3 * seconds:.1f} ms" if seconds < 0.3 else f"{seconds:.2f} s"


def format_megabytes(size: float) -> str:
    return f"{size:.0f} MB"


def format_ratio(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.2f}"
