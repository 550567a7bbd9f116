"""The result of a calculation, and its conversion to and from result.json."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bhnqs.errors import InputError
from bhnqs.estimate import Estimate
from bhnqs.results.export import build_dataset
from bhnqs.runtime.files import FORMAT_VERSION, convert_to_json_types
from bhnqs.runtime.history import Columns
from bhnqs.variational import State

_MAX_JSON_MATRIX_SIZE = 1024  # entries; larger matrices are stored only in arrays.npz
_NOT_IN_JSON = ("details", "history", "directory", "stored_state")


@dataclass(kw_only=True, eq=False)
class Result:
    """The attributes are the keys of result.json; those that do not apply are None.

    `details` holds the keys that only some calculations have, which are also attributes.
    """

    command: str
    settings: dict[str, Any]  # as resolved by the program
    requested: dict[str, Any]  # as given, plus the seed; sufficient to repeat the calculation
    sites: int
    particles: int | None
    n_max: int
    parameters: int | None = None
    energy: Estimate
    energy_per_site: Estimate
    reference_energy_per_site: Estimate | None = None
    variance_per_site: float | None = None
    v_score: float | None = None
    acceptance: float | None = None
    autocorrelation_time: float | None = None
    r_hat: float | None = None
    samples: int | None = None
    steps: int | None = None
    converged: bool | None = None
    seed: int | None = None
    version: str
    kernel: str | None = None
    threads: int
    ranks: int
    seconds: float
    notes: list[str]
    details: dict[str, Any] = field(default_factory=dict)
    observables: dict[str, Estimate]

    history: Columns = field(default_factory=dict)
    directory: Path | None = None
    stored_state: State | None = None

    @property
    def state(self) -> State:
        if self.stored_state is None:
            raise InputError(
                f"A result of `{self.command}` has no variational state; give one of `run`."
            )
        return self.stored_state

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("details", ()):
            raise AttributeError(f"This result has no '{name}'")
        return self.details[name]

    def __repr__(self) -> str:
        return f"<Result of {self.command}: {self.sites} sites, {self.energy_per_site} per site>"

    def to_xarray(self) -> Any:
        """Return the energies and observables as an `xarray.Dataset` on the lattice's axes."""
        energies = {"energy": self.energy, "energy_per_site": self.energy_per_site}
        settings = self.settings | {"command": self.command, "version": self.version}
        return build_dataset(energies | self.observables, self.sites, settings)

    def to_dict(self) -> dict[str, Any]:
        """Return the content of result.json, in JSON types."""
        values = {name: getattr(self, name) for name in _list_json_fields()}
        observables = values.pop("observables")
        large_names = [
            name
            for name, estimate in observables.items()
            if np.ndim(estimate.mean) > 1 and np.size(estimate.mean) > _MAX_JSON_MATRIX_SIZE
        ]
        small = {
            name: estimate for name, estimate in observables.items() if name not in large_names
        }
        values |= {**self.details, "observables": small, "large_observables": large_names}
        return convert_to_json_types(encode_estimates({"format": FORMAT_VERSION, **values}))

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Result:
        details = decode_estimates(values)
        del details["format"], details["large_observables"]
        common = {name: details.pop(name) for name in _list_json_fields() if name in details}
        return cls(**common, details=details)


def _list_json_fields() -> list[str]:
    return [field.name for field in dataclasses.fields(Result) if field.name not in _NOT_IN_JSON]


def encode_estimates(value: Any) -> Any:
    if isinstance(value, Estimate):
        return {"mean": value.mean, "error": value.error}
    if isinstance(value, Mapping):
        return {key: encode_estimates(item) for key, item in value.items()}
    return value


def decode_estimates(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    if value.keys() == {"mean", "error"}:  # null becomes NaN
        return Estimate(np.array(value["mean"], float)[()], np.array(value["error"], float)[()])
    return {key: decode_estimates(item) for key, item in value.items()}
