"""The limits of a model's size and couplings, and the validation of scalar arguments."""

from numbers import Integral, Real
from typing import Any

from bhnqs.errors import InputError

MAX_SITE_COUNT = 4096
MAX_OCCUPATION = 250  # occupations are stored in bytes
MAX_COUPLING = 1e9
MIN_SCALE = 1e-30  # the minimum of the largest coupling, as local energies use single precision


def check_integer(value: Any, name: str, minimum: int, maximum: int, qualifier: str = "") -> int:
    """Return `value` as an int. Errors name the keyword `name`, followed by `qualifier`."""
    subject = f"`{name}`{qualifier}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{subject} must be an integer, not {value!r}.")
    if not minimum <= int(value) <= maximum:
        raise InputError(f"{subject} must be between {minimum} and {maximum}, not {value}.")
    return int(value)


def check_coupling(value: Any, name: str, qualifier: str = "") -> float:
    """Return `value` as a float. Errors name the keyword `name`, followed by `qualifier`."""
    subject = f"`{name}`{qualifier}"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{subject} must be a real number, not {value!r}.")
    if not abs(float(value)) <= MAX_COUPLING:
        raise InputError(
            f"{subject} must be finite and at most {MAX_COUPLING:g} in magnitude, not {value}; "
            "give energies in units of t or U. For hard-core bosons use `n_max=1`."
        )
    return float(value)
