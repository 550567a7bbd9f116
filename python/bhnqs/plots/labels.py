"""Labels for results and settings. They are plain text; `escape_text` prepares them for display."""

import textwrap
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from bhnqs.results.result import Result
from bhnqs.settings.model import COUPLING_KEYS

SOLVER_NAMES = {"exact": "exact", "project": "projection", "solve": "ground state"}  # by command
_ANSATZ_NAMES = {"gutzwiller": "Gutzwiller", "mb": "MB", "jastrow": "Jastrow", "jmb": "J-MB"}
_REFERENCE_NAMES = {"jmb": "J-MB", "bec": "BEC", "flat": "flat"}
_SYMBOLS = {"alpha": "α", "mu": "μ", "n_max": "n_max"}
_VALUE_ONLY_KEYS = ("lattice", "shape", "boundary", "method")  # labelled without "key = "


def format_method(result: Result) -> str:
    name = result.settings.get("ansatz", "")
    return SOLVER_NAMES.get(result.command) or _ANSATZ_NAMES.get(name, name)


def format_state(result: Result) -> str:
    alpha = result.command not in SOLVER_NAMES and result.settings.get("alpha")
    return format_method(result) + (f" α = {alpha}" if alpha else "")


def format_lattice(settings: Mapping[str, Any]) -> str:
    if not settings["shape"]:
        return "graph"
    name = f"{settings['lattice']} {format_value('shape', settings['shape'])}"
    return name + (f" ({settings['boundary']})" if "open" in (settings["boundary"] or "") else "")


def format_model(result: Result) -> str:
    couplings = format_title_settings(result.settings, COUPLING_KEYS)
    counts = format_settings({"N": result.particles, "n_max": result.n_max})
    return f"{format_lattice(result.settings)}, {couplings}, {counts}"


def format_title_settings(settings: Mapping[str, Any], keys: Sequence[str]) -> str:
    """Format the values of `keys`, omitting zeros except those of `U` and `t`."""
    keys = [key for key in keys if settings.get(key) or key in ("U", "t")]
    return format_settings({key: settings[key] for key in keys})


def format_settings(settings: Mapping[str, Any]) -> str:
    """Return a label such as "6×6, HD, α = 2". Values that are None are omitted."""
    parts = []
    for key, value in settings.items():
        if value is None or (value is False and key == "freeze_reference"):
            continue
        if key in _VALUE_ONLY_KEYS:
            parts.append(format_value(key, value))
        elif key == "reference":
            parts.append(f"on {_REFERENCE_NAMES[value]}")
        elif key == "freeze_reference":
            parts.append("frozen")
        else:
            parts.append(f"{format_key(key)} = {format_value(key, value)}")
    return ", ".join(parts)


def format_key(key: str) -> str:
    return _SYMBOLS.get(key, key.replace("_", " "))


def format_value(key: str, value: Any) -> str:
    if key in ("edges", "potential") and value:  # a checksum, as results store no file name
        return f"#{zlib.crc32(repr(value).encode()):08x}"[:5]
    if isinstance(value, tuple | list):
        return textwrap.shorten(" ".join(map(str, value)), 30, placeholder="…")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None:
        return "default"
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return text.replace("x", "×") if key == "shape" else text
