"""The settings of `plot`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bhnqs.settings.declaration import Converted, Location, Settings, declare_setting

_FORMATS = ("png", "pdf", "svg")


def _parse_formats(given: Any) -> tuple[str, ...]:
    items = given if isinstance(given, list | tuple) else str(given).split(",")
    formats = tuple(dict.fromkeys(str(item).strip().lower() for item in items))
    if not formats or not set(formats) <= set(_FORMATS):
        raise ValueError(f"choose among {', '.join(_FORMATS)}")
    return formats


@dataclass(frozen=True, kw_only=True)
class PlotSettings(Settings):
    title = "Figures"

    out: Converted[Location | None, str | None] = declare_setting(
        None,
        "The output directory. Default: DIR/figures, or ./figures for several sources.",
        metavar="DIR",
    )
    formats: Converted[str | Sequence[str], tuple[str, ...]] = declare_setting(
        ("png", "pdf"), "Any of png, pdf and svg.", parser=_parse_formats, metavar="LIST"
    )
    reference: bool = declare_setting(
        True, "Measure a run's J-MB reference state, and draw the differences from it."
    )
    threads: int | None = declare_setting(
        None,
        "Threads for measuring the reference state. Default: the available CPUs.",
        minimum=1,
        maximum=1024,
    )
