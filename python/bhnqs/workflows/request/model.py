"""Converts between settings and a `BoseHubbard` model."""

from collections.abc import Mapping
from typing import Any

from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.settings.model import DEFAULT_SHAPE, LATTICE_KEYS, ModelSettings


def build_model(values: Mapping[str, Any], base: BoseHubbard | None = None) -> BoseHubbard:
    """Build a model from the settings in `values`. `base` supplies those that are absent."""
    arguments = {
        key: value
        for key, value in ModelSettings.from_mapping(values).to_dict().items()
        if key not in LATTICE_KEYS and (base is None or key in values)
    }
    if "U" in arguments and arguments["U"] is None:
        raise InputError("The interaction is missing; give `U`, as in `U=16`.")
    if base is None:
        return BoseHubbard(build_lattice(values), **arguments)
    if values.keys() & LATTICE_KEYS:
        arguments["lattice"] = build_lattice({**describe_lattice(base.lattice), **values})
    return base.replace(**arguments)


def describe_model(model: BoseHubbard) -> dict[str, Any]:
    """Return the settings of `model`, with numbers instead of file names, to be stored."""
    values = model.to_tree() | describe_lattice(model.lattice)
    return ModelSettings.from_mapping(values).to_dict()


def build_lattice(values: Mapping[str, Any]) -> Lattice:
    settings = ModelSettings.from_mapping({key: values.get(key) for key in LATTICE_KEYS})
    edges = settings.edges
    if edges is None:
        shape = [int(length) for length in (settings.shape or DEFAULT_SHAPE).split("x")]
        return Lattice.from_shape(shape, settings.lattice, settings.boundary or "periodic")
    for key in LATTICE_KEYS:
        if key != "edges" and values.get(key) is not None:
            raise InputError(f"`edges` defines the whole graph; omit `{key}`.")
    if isinstance(edges, str):
        return Lattice.from_file(edges)
    if not all(isinstance(edge, tuple) and len(edge) in (2, 3) for edge in edges):
        raise InputError("Each of `edges` must be two sites, and optionally a factor on t.")
    return Lattice.from_edges([edge[:2] for edge in edges], [(*edge, 1.0)[2] for edge in edges])


def describe_lattice(lattice: Lattice) -> dict[str, Any]:
    """Return a value for each of `LATTICE_KEYS`."""
    values: dict[str, Any] = dict.fromkeys(LATTICE_KEYS)
    if not lattice.dimension:
        bonds = zip(lattice.bonds, lattice.hopping, strict=True)
        return values | {"edges": [(i, j, factor) for (i, j), factor in bonds]}
    boundary = lattice.boundary[:1] if len(set(lattice.boundary)) == 1 else lattice.boundary
    return values | {"lattice": lattice.name, "shape": lattice.shape, "boundary": boundary}
