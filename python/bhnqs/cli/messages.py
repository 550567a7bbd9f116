"""Converts the settings that a message names to command-line options."""

import ast
import contextlib
import functools
import re

from bhnqs.settings import collect_declarations
from bhnqs.settings.commands import Keywords
from bhnqs.settings.plotting import PlotSettings

_SETTING_PATTERN = re.compile(
    r"""
    (?<![\w/]) `  # backticks that adjoin a word or a path are part of a file name
    (?P<key> \w+ )
    (?: = (?P<value> '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | [^`]+ ) )?
    ` (?![\w/]|\.\w)
    """,
    re.VERBOSE,
)


def format_option(key: str) -> str:
    return "--" + key.replace("_", "-")


def convert_to_options(message: str) -> str:
    """Convert `n_max` to --n-max, `ansatz='jmb'` to --ansatz jmb and `repair=False` to --no-repair.

    All other text is unchanged, including names in backticks that are not settings.
    """
    return _SETTING_PATTERN.sub(_convert_match, message)


def _convert_match(match: re.Match[str]) -> str:
    key, value = match["key"], match["value"]
    keys, flag_keys = _collect_keys()
    if key not in keys:
        return match[0]
    if value is None or (key in flag_keys and value == "True"):
        return format_option(key)
    if key in flag_keys and value == "False":
        return format_option(f"no_{key}")
    if value[0] in "'\"":
        with contextlib.suppress(SyntaxError, ValueError):
            value = ast.literal_eval(value)
    return f"{format_option(key)} {value}"


@functools.cache
def _collect_keys() -> tuple[set[str], set[str]]:
    """Return the keys of all settings, and the keys of the boolean ones."""
    groups = [group for keywords in Keywords.__subclasses__() for group in keywords.list_groups()]
    groups.append(PlotSettings)
    declarations = [
        declaration for group in groups for declaration in collect_declarations(group).values()
    ]
    flag_keys = {declaration.key for declaration in declarations if declaration.value_type is bool}
    return {"config", *(declaration.key for declaration in declarations)}, flag_keys
