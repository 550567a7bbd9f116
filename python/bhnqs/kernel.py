"""Selects and loads the fastest compiled kernel that this CPU supports."""

import functools
import importlib
import os
from typing import Any

from bhnqs import _cpu  # type: ignore[attr-defined]
from bhnqs.errors import InputError

KERNEL_VARIABLE = "BHNQS_KERNEL"


def list_available_kernels() -> list[str]:
    """Return the names of the kernels that this CPU supports, slowest first."""
    return _cpu.list_supported_kernels()


def get_kernel_name() -> str:
    """Return the value of BHNQS_KERNEL if it is set, or else the name of the fastest kernel."""
    available_names = list_available_kernels()
    name = os.environ.get(KERNEL_VARIABLE) or available_names[-1]
    if name not in available_names:
        raise InputError(
            f"{KERNEL_VARIABLE}={name} cannot run on this CPU; unset it or use one of "
            f"{', '.join(available_names)}."
        )
    return name


@functools.cache
def load_kernel() -> Any:
    return importlib.import_module(f"bhnqs._kernel_{get_kernel_name()}")
