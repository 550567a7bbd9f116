"""Validation of a lattice's shape and boundary conditions."""

import math
from collections.abc import Sequence

import numpy as np

from bhnqs.errors import InputError
from bhnqs.lattice.limits import MAX_SITE_COUNT, check_integer
from bhnqs.lattice.unit_cell import HYPERCUBIC, UNIT_CELLS

type Boundary = str | Sequence[str]


def format_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def parse_shape(shape: int | Sequence[int], name: str | None) -> tuple[str, tuple[int, ...]]:
    """Return the lattice's name, by default the hypercubic one, and its cell count per axis."""
    sides = np.atleast_1d(np.array(shape, object))
    lengths = tuple(
        check_integer(side, "shape", 1, MAX_SITE_COUNT, " on each axis") for side in sides
    )
    if not 1 <= len(lengths) <= 3:
        raise InputError(
            f"`shape` must have 1 to 3 axes, not {len(lengths)}; give other graphs with `edges`."
        )
    name = HYPERCUBIC[len(lengths) - 1] if name is None else str(name).lower()
    if name not in UNIT_CELLS:
        raise InputError(f"`lattice` must be one of {', '.join(UNIT_CELLS)}, not {name!r}.")
    sublattice_count, dimension = UNIT_CELLS[name].basis.shape
    if len(lengths) != dimension:
        raise InputError(
            f"`shape='{format_shape(lengths)}'` must have one length per axis of the {name} "
            f"lattice, as in `shape='{format_shape([6] * dimension)}'`."
        )
    if not 2 <= (site_count := sublattice_count * math.prod(lengths)) <= MAX_SITE_COUNT:
        raise InputError(
            f"A lattice must have 2 to {MAX_SITE_COUNT} sites, but the {name} lattice with "
            f"`shape='{format_shape(lengths)}'` has {site_count}; change `shape`."
        )
    return name, lengths


def parse_boundary(boundary: Boundary, shape: tuple[int, ...]) -> tuple[str, ...]:
    """Return "periodic" or "open" for each axis of `shape`."""
    values = boundary.split(",") if isinstance(boundary, str) else np.atleast_1d(boundary)
    conditions = tuple(str(value).strip().lower() for value in values)
    if len(conditions) not in (1, len(shape)) or not set(conditions) <= {"periodic", "open"}:
        raise InputError(
            "`boundary` must be periodic, open, or one of these for each axis of "
            f"`shape='{format_shape(shape)}'`, not {','.join(conditions)!r}."
        )
    return conditions * (len(shape) // len(conditions))
