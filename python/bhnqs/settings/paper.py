"""The default settings of the method of Vargas-Calderón et al."""

from collections.abc import Mapping
from typing import Any

_METHOD = {"sampler": "site", "ansatz": "OH", "samples": 1000, "sweeps": 1, "steps": 1000}
_NETWORK = {
    "hidden_values": "pm1",
    "parameter_type": "complex",
    "symmetric": False,
    "reference": "flat",
}


def select_paper_defaults(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the defaults that `sampler='site'` or `method='paper'` in `values` imply, if any."""

    def has_value(key: str, name: str) -> bool:
        return str(values.get(key)).lower() == name

    if not (has_value("sampler", "site") or has_value("method", "paper")):
        return {}
    defaults = _METHOD | (_NETWORK if "ansatz" not in values or has_value("ansatz", "oh") else {})
    if "tolerance" in values:  # optimise until converged
        del defaults["steps"]
    return defaults
