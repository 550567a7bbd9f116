"""The settings that describe the Hamiltonian.

Each field that is not in `LATTICE_KEYS` is passed to the argument of `BoseHubbard` with the same
name. `BoseHubbard` checks the constraints between them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bhnqs.settings.declaration import (
    Converted,
    Location,
    Settings,
    collect_declarations,
    declare_setting,
)
from bhnqs.settings.parsers import parse_boundary, parse_shape, parse_table

LATTICES = ("chain", "square", "cubic", "triangular", "honeycomb", "kagome")
LATTICE_KEYS = ("lattice", "shape", "boundary", "edges")
DEFAULT_SHAPE = "10x10"


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Settings):
    title = "Model"

    lattice: str | None = declare_setting(
        None,
        "The lattice. Default: chain, square or cubic, by the number of axes in `shape`.",
        choices=LATTICES,
    )
    shape: Converted[str | int | Sequence[int] | None, str | None] = declare_setting(
        None,
        f"Unit cells per axis: 8, 10x10, 6x6x6.  [default: {DEFAULT_SHAPE}]",
        parser=parse_shape,
        metavar="SHAPE",
    )
    boundary: Converted[str | Sequence[str] | None, str | None] = declare_setting(
        None,
        "periodic, open, or one per axis: periodic,open.  [default: periodic]",
        parser=parse_boundary,
        metavar="KIND",
        sweepable=False,
    )
    edges: Converted[Location | Iterable[Any] | None, str | tuple[Any, ...] | None] = (
        declare_setting(
            None,
            "Any graph: a bond per line, 'i j', and optionally a factor on t.",
            parser=parse_table,
            metavar="FILE",
        )
    )
    U: float | None = declare_setting(None, "On-site interaction.  [required]")
    t: float = declare_setting(1.0, "Hopping.")
    t2: float = declare_setting(0.0, "Hopping between second neighbours.")
    V: float = declare_setting(0.0, "Interaction between neighbours.")
    potential: Converted[Location | Iterable[Any] | None, str | tuple[Any, ...] | None] = (
        declare_setting(
            None,
            "On-site energies, one per site: text or .npy.",
            parser=parse_table,
            metavar="FILE",
            depends_on_size=True,
        )
    )
    trap: float = declare_setting(0.0, "K of a trap K r^2 about the centre.", metavar="K")
    particles: int | None = declare_setting(
        None, "The number of bosons. Default: one per site.", minimum=0, depends_on_size=True
    )
    mu: float | None = declare_setting(
        None, "Chemical potential. Without `particles`, it determines the number of bosons."
    )
    n_max: int | None = declare_setting(
        None,
        "Maximum occupation of a site. Default: large enough for a negligible truncation error.",
        minimum=1,
    )


# The defaults also apply to a result that was stored before its setting existed.
MODEL_KEYS = tuple(collect_declarations(ModelSettings))
MODEL_DEFAULTS = {key: item.default for key, item in collect_declarations(ModelSettings).items()}
COUPLING_KEYS = tuple(
    key for key, item in collect_declarations(ModelSettings).items() if item.value_type is float
)
