"""Decorators that expose the keywords of a function that takes `**settings`.

Each takes a dataclass that derives from `Keywords` and adds the function's named parameters as
fields. Type checkers and editors use its constructor as the signature of the function. `help` and
`inspect.signature` use the attributes that `document_keywords` sets.
"""

import inspect
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Protocol, cast, overload

from bhnqs.settings.commands import CONFIG_HELP, Keywords
from bhnqs.settings.declaration import Declaration, Location

type Sweep = str | Iterable[Any]  # a list of values, or text such as "1,2" or "14:20:0.5"

_CONFIG = Declaration(None, CONFIG_HELP, key="config", input_type=Location | None)


class SweepFunction[**Parameters, Output](Protocol):
    """The first overload has the types of single values. The second accepts sweeps."""

    @overload
    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Output: ...
    @overload
    def __call__(self, *args: Any, **kwargs: Any) -> Output: ...


class _Decorator[**Parameters](Protocol):
    def __call__[Output](self, function: Callable[..., Output]) -> Callable[Parameters, Output]: ...


class _SweepDecorator[**Parameters](Protocol):
    def __call__[Output](
        self, function: Callable[..., Output]
    ) -> SweepFunction[Parameters, Output]: ...


def declare_signature[**Parameters](
    signature: Callable[Parameters, Keywords],
) -> _Decorator[Parameters]:
    keywords = cast(type[Keywords], signature)
    declarations = keywords.collect_declarations() | {"config": _CONFIG}
    return lambda function: document_keywords(function, declarations, keywords.sweep_keys)


def declare_sweep_signature[**Parameters](
    signature: Callable[Parameters, Keywords],
) -> _SweepDecorator[Parameters]:
    return cast(_SweepDecorator[Parameters], declare_signature(signature))


def document_keywords(
    function: Any, declarations: Mapping[str, Declaration], sweep_keys: Collection[str] = ()
) -> Any:
    """Replace `**settings` in the signature of `function`, and add each help text to its doc."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())[:-1]
    lines = [inspect.getdoc(function) or "", "", "Keywords:"]
    for key, declaration in declarations.items():
        if key not in signature.parameters:
            annotation = declaration.input_type
            parameters.append(
                inspect.Parameter(
                    key,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=declaration.default,
                    annotation=annotation | Sweep if key in sweep_keys else annotation,
                )
            )
        entry = f"{key}: {declaration.format_help()}"
        lines += textwrap.wrap(entry, 96, initial_indent="  ", subsequent_indent="      ")
    function.__signature__ = signature.replace(parameters=parameters)
    function.__doc__ = "\n".join(lines)
    return function
