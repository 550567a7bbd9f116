"""A setting is declared once, as a field of a frozen dataclass that derives from `Settings`.

The command-line option, the TOML key, the Python keyword, the validation and the entry in a
result's `settings` are all derived from that field. The value None lets the program choose.
"""

import dataclasses
import difflib
import functools
import operator
import os
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Protocol, Self

from bhnqs.errors import InputError
from bhnqs.settings.parsers import PARSERS

Location = str | os.PathLike[str]

_MAX_INTEGER = 2**31 - 1  # the core uses 32-bit counters


class Converted[Input, Value](Protocol):
    """Annotates a field whose parser accepts an `Input` and returns a `Value`.

    Type checkers infer the constructor's parameter type from `__set__`.
    """

    def __get__(self, instance: object, owner: type) -> Value: ...
    def __set__(self, instance: object, value: Input) -> None: ...


@dataclasses.dataclass(frozen=True)
class Declaration:
    """The default, help text, constraints and parser of one setting."""

    default: Any
    help: str
    minimum: float | None = None  # inclusive limits
    maximum: float | None = None
    above: float | None = None  # exclusive limits
    below: float | None = None
    odd: bool = False
    choices: tuple[str, ...] = ()
    parser: Callable[[Any], Any] | None = None  # by default, that of `value_type`
    metavar: str | None = None
    may_change: bool = False  # whether a stored calculation can resume with another value
    sweepable: bool = True  # whether `scan` parses "a,b" and "a:b:step" as several values
    has_option: bool = True  # False if only Python can give a value
    depends_on_size: bool = False  # whether a value is valid for one lattice size only
    key: str = ""  # the name in TOML, Python keywords and results; by default `attribute`
    # `collect_declarations` takes the following from the field.
    attribute: str = ""
    input_type: Any = None
    value_type: Any = None  # without None

    def parse_value(self, given: Any) -> Any:
        """Convert `given`, which may be text, to a validated value. None gives the default."""
        if given is None:
            return self.default
        if self.choices:
            return self._match_choice(given)
        try:
            value = (self.parser or PARSERS[self.value_type])(given)
        except ValueError as error:
            raise self.build_error(given, f"is not valid: {error}.") from None
        maximum = _MAX_INTEGER if self.maximum is None and self.value_type is int else self.maximum
        for limit, compare, relation in (
            (self.minimum, operator.ge, "at least"),
            (maximum, operator.le, "at most"),
            (self.above, operator.gt, "above"),
            (self.below, operator.lt, "below"),
        ):
            if limit is not None and not compare(value, limit):
                raise self.build_error(given, f"is out of range; use a value {relation} {limit}.")
        if self.odd and value % 2 == 0:
            raise self.build_error(given, f"is even; use {value - 1} or {value + 1}.")
        return value

    def format_help(self) -> str:
        return f"{self.help}  [{', '.join(self.choices)}]" if self.choices else self.help

    def build_error(self, given: Any, problem: str) -> InputError:
        return InputError(f"{format_setting(self.key, given)} {problem}")

    def _match_choice(self, given: Any) -> str:
        for choice in self.choices:
            if choice.lower() == str(given).lower():
                return choice
        suggestion = suggest_name(str(given), self.choices)
        raise self.build_error(
            given, f"is not known.{suggestion} The choices are {', '.join(self.choices)}."
        )


def declare_setting(default: Any, help: str, **details: Any) -> Any:
    """The `dataclasses.field` of a `Settings` class. `details` are fields of `Declaration`."""
    declaration = Declaration(default, help, **details)
    return dataclasses.field(default=default, metadata={"declaration": declaration})


@dataclasses.dataclass(frozen=True)
class Settings:
    """A group of settings, which are parsed and validated on construction."""

    title: ClassVar[str]  # the heading in --help

    def __post_init__(self) -> None:
        for declaration in collect_declarations(type(self)).values():
            value = declaration.parse_value(getattr(self, declaration.attribute))
            object.__setattr__(self, declaration.attribute, value)

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build this group from `values`, ignoring the keys of other groups."""
        declarations = collect_declarations(cls).values()
        return cls(
            **{declaration.attribute: values.get(declaration.key) for declaration in declarations}
        )

    def to_dict(self) -> dict[str, Any]:
        declarations = collect_declarations(type(self)).values()
        return {
            declaration.key: getattr(self, declaration.attribute) for declaration in declarations
        }

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


def collect_declarations(*groups: type[Settings]) -> dict[str, Declaration]:
    """Return the declarations of all settings in `groups`, by key."""
    classes: Iterable[type] = groups  # mypy does not accept `type[Settings]` as hashable
    return {
        declaration.key: declaration
        for group in classes
        for declaration in _list_declarations(group)
    }


@functools.cache
def _list_declarations(group: type) -> list[Declaration]:
    declarations = []
    for field in dataclasses.fields(group):
        is_converted = typing.get_origin(field.type) is Converted
        input_type, value_type = typing.get_args(field.type) if is_converted else [field.type] * 2
        union_members = typing.get_args(value_type)
        declaration = field.metadata["declaration"]
        declarations.append(
            dataclasses.replace(
                declaration,
                key=declaration.key or field.name,
                attribute=field.name,
                input_type=input_type,
                value_type=union_members[0] if type(None) in union_members else value_type,
            )
        )
    return declarations


def format_setting(key: str, value: Any) -> str:
    """Format a setting and its value for a message, as in `ansatz='jmb'`."""
    return f"`{key}={repr(str(value)) if isinstance(value, str | os.PathLike) else value}`"


def reject_unknown_keys(keys: Iterable[str], known_keys: Iterable[str], context: str = "") -> None:
    known_keys = list(known_keys)
    for key in keys:
        if key not in known_keys:
            suggestion = suggest_name(key, known_keys)
            raise InputError(f"There is no setting '{key}'{context}.{suggestion}")


def suggest_name(name: str, candidates: Iterable[str]) -> str:
    """Return a sentence that suggests the candidate most similar to `name`, or "" if none is."""
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean '{by_lower_case[matches[0]]}'?" if matches else ""
