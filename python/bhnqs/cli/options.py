"""Builds Click options from the declarations of the settings."""

from collections.abc import Iterable
from typing import Any

import click

from bhnqs.cli.messages import convert_to_options, format_option
from bhnqs.errors import InputError
from bhnqs.settings import Declaration, Settings, collect_declarations

_METAVARS = {int: "N", float: "X"}


class SettingOption(click.Option):
    """Its value is the unparsed text, or None if absent, so that --config can supply it."""

    def __init__(self, declaration: Declaration, title: str, default: Any) -> None:
        self.title = title
        key, value_type = declaration.key, declaration.value_type
        help_text = convert_to_options(declaration.format_help())
        if value_type is bool:
            help_text += "" if default is None else f"  [default: {'yes' if default else 'no'}]"
            flags = f"{format_option(key)}/{format_option(f'no_{key}')}"
            super().__init__([flags, key], default=None, help=help_text)
            return
        if default is not None:
            help_text += f"  [default: {format(default, 'g' if value_type is float else '')}]"
        metavar = declaration.metavar or _METAVARS.get(value_type, "NAME")
        super().__init__([format_option(key), key], metavar=metavar, help=help_text)


def build_options(
    groups: Iterable[type[Settings]], defaults: dict[str, Any]
) -> list[SettingOption]:
    """`defaults` overrides the declared defaults in the help text."""
    return [
        SettingOption(declaration, group.title, defaults.get(key, declaration.default))
        for group in groups
        for key, declaration in collect_declarations(group).items()
        if declaration.has_option
    ]


def require_time_unit(time_limit: str) -> None:
    """Reject a bare number, which is minutes in Slurm's --time but seconds in Python and TOML."""
    try:
        number = float(time_limit)
    except ValueError:
        return
    raise InputError(
        f"--time-limit {time_limit} has no unit; use {number:.12g}s for seconds, "
        f"or {number:.12g}m for minutes as in Slurm's --time."
    )
