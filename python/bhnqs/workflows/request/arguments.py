"""Merges the sources of a command's settings: `init`, `config`, objects and keywords."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.lattice.graph_objects import is_graph_object
from bhnqs.model import BoseHubbard
from bhnqs.settings import Ansatz, reject_unknown_keys
from bhnqs.settings.commands import Keywords
from bhnqs.settings.config import read_config
from bhnqs.settings.model import MODEL_KEYS
from bhnqs.settings.paper import select_paper_defaults
from bhnqs.settings.sweeps import split_sweeps
from bhnqs.workflows.request.inheritance import inherit_settings
from bhnqs.workflows.request.model import describe_lattice, describe_model


@dataclass(frozen=True)
class Arguments:
    """The settings of a command before parsing. For a grid, they may contain sweeps."""

    values: dict[str, Any]
    model: BoseHubbard | None = None  # supplies the model's settings that `values` lacks

    def __or__(self, overrides: Mapping[str, Any]) -> Arguments:
        return Arguments({**self.values, **overrides}, self.model)

    def to_dict(self) -> dict[str, Any]:
        return (describe_model(self.model) if self.model else {}) | self.values


def collect_arguments(
    keywords: type[Keywords], settings: Mapping[str, Any], model: BoseHubbard | None = None
) -> Arguments:
    """Merge, in increasing priority, the state in `init`, `config`, `model` and `settings`."""
    declarations = keywords.collect_declarations()
    reject_unknown_keys(settings, [*declarations, "config"])
    if not isinstance(model, BoseHubbard | None):
        raise InputError(f"{model!r} is not a model; give a bhnqs.BoseHubbard.")

    def omit_model_keys(values: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if not (model and key in MODEL_KEYS)}

    given = {key: value for key, value in settings.items() if value is not None}
    config = read_config(given.pop("config"), declarations) if "config" in given else {}
    if isinstance(given.get("ansatz"), Ansatz):
        given = given.pop("ansatz").to_dict() | given
    if is_graph_object(given.get("edges")):
        given["edges"] = describe_lattice(Lattice.from_graph(given["edges"]))["edges"]
    values, base_model = omit_model_keys(config) | given, model

    source = values.get("init")
    # Several initial states may disagree, so a sweep over `init` inherits nothing.
    if source is not None and not (
        "init" in keywords.sweep_keys and split_sweeps({"init": declarations["init"]}, values)[1]
    ):
        # A keyword that is None selects the default instead of the inherited value.
        overrides = dict.fromkeys(settings.keys() - {"ansatz"}) | Arguments(values, model).to_dict()
        inherited_model, inherited_values = inherit_settings(source, overrides)
        values, base_model = omit_model_keys(inherited_values) | values, model or inherited_model
    if "ansatz" in declarations:
        values = select_paper_defaults(values) | values
    return Arguments(values, base_model)
