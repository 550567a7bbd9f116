"""Converts a result to xarray, which is an optional dependency."""

import importlib
import math
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from bhnqs.errors import InputError
from bhnqs.estimate import Estimate

_AXIS_NAMES = "xyz"
_AXES_BY_OBSERVABLE = {
    "occupation_probabilities": "occupation",
    "one_body_spectrum": "mode",
    "superfluid_fraction_by_axis": "periodic_axis",
}
_MOMENTUM_OBSERVABLES = ("momentum_distribution", "structure_factor", "jastrow_potential_momentum")


def import_extra(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(f"This requires {name}; run pip install 'bhnqs[{name}]'.") from None


def build_dataset(
    estimates: Mapping[str, Estimate], site_count: int, settings: Mapping[str, Any]
) -> Any:
    """Return an `xarray.Dataset` with the variables NAME and NAME_error for each estimate."""
    site_axes = {"site": site_count}
    if settings["shape"]:
        site_axes = dict(zip(_AXIS_NAMES, map(int, settings["shape"].split("x")), strict=False))
    momenta = {f"q_{name}": np.fft.fftfreq(length) for name, length in site_axes.items()}
    if (sublattice_count := site_count // math.prod(site_axes.values())) > 1:
        site_axes["sublattice"] = sublattice_count
    pair_axes = site_axes | {f"{name}_2": length for name, length in site_axes.items()}
    variables, coordinates = {}, dict[str, Any]()
    for name, estimate in estimates.items():
        shape = np.shape(estimate.mean)
        axes = {f"{name}_axis_{index}": length for index, length in enumerate(shape)}
        if name in _AXES_BY_OBSERVABLE:
            axes = {_AXES_BY_OBSERVABLE[name]: shape[0]}
        elif name in _MOMENTUM_OBSERVABLES:
            axes = dict(zip(momenta, shape, strict=True))
        elif shape in ((site_count,), (site_count, site_count)):
            axes = site_axes if len(shape) == 1 else pair_axes
        coordinates |= {axis: momenta.get(axis, np.arange(size)) for axis, size in axes.items()}
        for key, values in (name, estimate.mean), (f"{name}_error", estimate.error):
            variables[key] = tuple(axes), np.reshape(values, tuple(axes.values()))
    renamed = {name: f"observable_{name}" for name in variables.keys() & coordinates.keys()}
    renamed |= {f"{name}_error": f"{new}_error" for name, new in renamed.items()}
    variables = {renamed.get(name, name): value for name, value in variables.items()}
    # NetCDF stores no None, boolean or nested attributes.
    scalars = {key: value for key, value in settings.items() if type(value) in (int, float, str)}
    return import_extra("xarray").Dataset(variables, coordinates, scalars)
