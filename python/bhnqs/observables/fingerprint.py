"""Describes a Python function, so that a change of its definition can be detected."""

import functools
import inspect
import numbers
from types import CodeType, FunctionType
from typing import Any

import numpy as np

_MAX_DEPTH = 8


def describe_definition(value: Any, depth: int = _MAX_DEPTH) -> Any:
    """Return a tree of a function's bytecode, and of the data and functions that it refers to.

    The tree is the same in every process, so other objects are described only by their type.
    """
    parts: Any
    match value:
        case None | str() | bytes() | numbers.Number() | range() | slice():
            return repr(value)
        case np.ndarray() if not value.dtype.hasobject:
            return value
        case CodeType():
            parts = value.co_code, value.co_names, value.co_consts
        case FunctionType():
            variables = inspect.getclosurevars(value)
            defaults = value.__defaults__, value.__kwdefaults__
            parts = value.__code__, defaults, variables.nonlocals, variables.globals
        case functools.partial():
            parts = value.func, value.args, value.keywords
        case list() | tuple():
            parts = value
        case set() | frozenset():
            parts = sorted(value, key=repr)
        case dict():
            parts = sorted(value.items(), key=lambda item: repr(item[0]))
        case _:
            return type(value).__qualname__
    return [describe_definition(part, depth - 1) for part in parts] if depth else None
