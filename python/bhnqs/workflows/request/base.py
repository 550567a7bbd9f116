"""The base classes of the commands' requests."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from bhnqs.errors import InputError
from bhnqs.model import BoseHubbard
from bhnqs.observables.names import RENYI_ENTROPY, list_sampled_observables
from bhnqs.observables.user import UserObservables
from bhnqs.settings import (
    Ansatz,
    MeasurementSettings,
    OptimisationSettings,
    SamplingSettings,
    Settings,
)
from bhnqs.settings.commands import Keywords, SolveSettings, UserObservableSettings
from bhnqs.settings.declaration import suggest_name
from bhnqs.settings.projection import ProjectionSettings
from bhnqs.settings.targets import ENERGY
from bhnqs.wavefunction import resolve_ansatz
from bhnqs.workflows.request.arguments import Arguments
from bhnqs.workflows.request.model import build_model, describe_model


@dataclass(frozen=True, kw_only=True)
class Request:
    """The validated input that determines a command's result.

    Each field is the model, a group of settings, or the single setting with the field's name.
    """

    keywords: ClassVar[type[Keywords]]

    seed: int | None = None
    user_observables: UserObservables = dataclasses.field(default_factory=UserObservables)

    @classmethod
    def from_arguments(cls, arguments: Arguments) -> Self:
        declarations, values = cls.keywords.collect_declarations(), arguments.values
        fields: dict[str, Any] = {}
        for field in dataclasses.fields(cls):
            if field.type is BoseHubbard:
                fields[field.name] = build_model(values, arguments.model)
            elif field.type is UserObservables:
                given = UserObservableSettings.from_mapping(values)
                fields[field.name] = UserObservables.from_settings(given.operators, given.functions)
            elif isinstance(field.type, type) and issubclass(field.type, Settings):
                fields[field.name] = field.type.from_mapping(values)
            elif field.name in declarations:
                fields[field.name] = declarations[field.name].parse_value(values.get(field.name))
        request = cls(**fields)
        request.check_input()
        return request

    def check_input(self) -> None:
        """Raise `InputError` if the fields are incompatible."""

    def check_observables(
        self,
        model: BoseHubbard,
        region: tuple[int, ...] | None,
        settings: MeasurementSettings | ProjectionSettings | SolveSettings | None = None,
        is_ground_state: bool = False,
    ) -> None:
        """Raise `InputError` unless `model` has the region, sites and targets that are named."""
        if region and max(region) >= model.sites:
            raise InputError(
                f"`renyi` names site {max(region)}, but the sites are numbered 0 to "
                f"{model.sites - 1}."
            )
        self.user_observables.compute_digests(model)
        if not settings:
            return
        names = [ENERGY, *self.user_observables.names, *([RENYI_ENTROPY] if region else [])]
        names += list_sampled_observables(model, is_ground_state) if settings.observables else []
        for name in settings.targets:
            if name not in names:
                raise InputError(
                    f"`target_error` names '{name}', which this calculation does not measure."
                    f"{suggest_name(name, names)} The choices are {', '.join(names)}."
                )

    @property
    def command(self) -> str:
        return self.keywords.command

    @property
    def resolved_seed(self) -> int:
        assert self.seed is not None, "the seed is drawn before a solver is called"
        return self.seed

    def to_dict(self) -> dict[str, Any]:
        """Return the settings by key, as they are stored."""
        values: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, BoseHubbard):
                values |= describe_model(value)
            elif isinstance(value, UserObservables):
                values["operators"] = value.file
            else:
                values |= value.to_dict() if isinstance(value, Settings) else {name: value}
        return {key: values[key] for key in self.keywords.collect_declarations() if key in values}


@dataclass(frozen=True, kw_only=True)
class SamplingRequest(Request):
    """A request to measure a variational state."""

    sampling: SamplingSettings
    measurement: MeasurementSettings
    compare_exact: bool


@dataclass(frozen=True, kw_only=True)
class VariationalRequest(SamplingRequest):
    """A request to optimise and measure a variational state."""

    model: BoseHubbard
    ansatz: Ansatz
    optimisation: OptimisationSettings
    settle: bool

    def check_input(self) -> None:
        resolve_ansatz(self.model, self.ansatz)  # raises if they are incompatible
        self.check_observables(self.model, self.measurement.renyi, self.measurement)
