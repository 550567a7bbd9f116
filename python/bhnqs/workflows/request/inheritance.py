"""The settings that a run inherits from its initial state."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bhnqs.errors import InputError
from bhnqs.model import BoseHubbard
from bhnqs.results.storage import IDENTITY, StateSource, load, load_state
from bhnqs.runtime.files import read_json
from bhnqs.settings import collect_declarations
from bhnqs.settings.model import LATTICE_KEYS, MODEL_KEYS, ModelSettings
from bhnqs.settings.parsers import parse_shape
from bhnqs.workflows.request.model import describe_model

# The size settings, such as `alpha`, are absent: `inherit_ansatz` sets them with the weights.
_ANSATZ_KEYS = ("ansatz", "parameter_type", "symmetric", "freeze_reference")


def inherit_settings(
    source: StateSource, overrides: Mapping[str, Any]
) -> tuple[BoseHubbard | None, dict[str, Any]]:
    """Return the model of `source`, and the inherited settings. The caller applies `overrides`."""
    try:
        source = load(source) if isinstance(source, str | os.PathLike) else source
        state = load_state(source)
    except InputError:
        # A calculation that has started has recorded its settings, and does not need `source`.
        if not (recorded := _read_recorded_settings(overrides.get("out"))):
            raise
        keys = recorded.keys() & (*MODEL_KEYS, *_ANSATZ_KEYS, "sampler")
        return None, {key: recorded[key] for key in keys - overrides.keys()}

    values = _find_model_changes(source, state.model, overrides)
    if str(overrides.get("ansatz", state.ansatz.name)).lower() == state.ansatz.name.lower():
        ansatz = state.ansatz.to_dict()
        values |= {key: ansatz[key] for key in _ANSATZ_KEYS if key not in overrides}
    is_grand_canonical = state.model.is_grand_canonical and overrides.get("particles") is None
    if is_grand_canonical and "sampler" not in overrides:
        values["sampler"] = "site"
    return state.model, values


def _find_model_changes(
    source: StateSource, model: BoseHubbard, overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the settings of `model` that are not inherited. None selects the default."""
    stored = describe_model(model)
    changes: dict[str, Any] = {}
    if model.mu is not None:  # if a search found N, it is repeated
        changes["particles"] = getattr(source, "requested", {}).get(
            "particles", stored["particles"]
        )
    elif model.particles == model.sites and model.n_max > 1:  # unit filling applies to any shape
        changes["particles"] = None
    if overrides.get("mu") is not None:
        changes["particles"] = None
    if _is_lattice_incompatible(stored, overrides):
        changes |= dict.fromkeys(LATTICE_KEYS)
    changes |= dict.fromkeys(overrides.keys() & MODEL_KEYS)
    for key, declaration in collect_declarations(ModelSettings).items():
        is_inherited = changes.get(key, stored[key]) is not None
        if declaration.depends_on_size and is_inherited and _is_resized(stored, overrides):
            raise InputError(
                f"The state in `init` has its own `{key}`, which does not apply to another "
                f"`shape`; give `{key}` too."
            )
    return changes


def _read_recorded_settings(output_directory: Any) -> dict[str, Any]:
    path = Path(str(output_directory), IDENTITY).expanduser()
    return read_json(path).get("settings", {}) if output_directory and path.is_file() else {}


def _is_lattice_incompatible(stored: Mapping[str, Any], overrides: Mapping[str, Any]) -> bool:
    """Whether `overrides` changes the number of axes, or changes the lattice from or to a graph."""
    if stored["edges"] or overrides.get("edges") is not None:
        return any(overrides.get(key) is not None for key in LATTICE_KEYS)
    with contextlib.suppress(ValueError):  # `shape` is absent or swept
        return bool(parse_shape(overrides.get("shape")).count("x") != stored["shape"].count("x"))
    return False


def _is_resized(stored: Mapping[str, Any], overrides: Mapping[str, Any]) -> bool:
    with contextlib.suppress(ValueError):  # `shape` is swept
        return "shape" in overrides and parse_shape(overrides["shape"]) != stored["shape"]
    return True
