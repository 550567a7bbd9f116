"""A number, or an array of them, with its standard error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

type Operand = Estimate | ArrayLike

# For each supported NumPy function, its partial derivative with respect to each argument.
_DERIVATIVES: dict[np.ufunc, tuple[Callable[..., Any], ...]] = {
    np.add: (lambda *_: 1, lambda *_: 1),
    np.subtract: (lambda *_: 1, lambda *_: -1),
    np.multiply: (lambda _, y: y, lambda x, _: x),
    np.divide: (lambda _, y: 1 / y, lambda x, y: -x / y**2),
    np.power: (lambda x, y: y * np.float_power(x, y - 1), lambda x, y: np.log(x) * x**y),
    np.negative: (lambda _: -1,),
    np.absolute: (lambda _: 1,),
    np.sqrt: (lambda x: 0.5 / np.sqrt(x),),
    np.exp: (np.exp,),
    np.log: (lambda x: 1 / x,),
}


@dataclass(frozen=True)
class Estimate:
    """A mean and its standard error: both floats, or both arrays of one shape.

    Arithmetic, `np.sqrt`, `np.exp` and `np.log` propagate the error to first order. Two different
    estimates are assumed to be independent, which holds for separate calculations but not for two
    observables of one calculation.
    """

    mean: Any
    error: Any

    @classmethod
    def exact(cls, value: ArrayLike) -> Estimate:
        mean = np.asarray(value, float)
        return cls(mean[()], np.zeros_like(mean)[()])

    @classmethod
    def from_jackknife(cls, value: ArrayLike, jackknife_values: ArrayLike) -> Estimate:
        """`value` is computed from all bins, and `jackknife_values`[k] from all except bin k."""
        rows = np.asarray(jackknife_values, float)
        return cls(np.asarray(value, float)[()], np.sqrt((len(rows) - 1) * rows.var(axis=0))[()])

    def __array_ufunc__(
        self, function: np.ufunc, method: str, *operands: Any, **keywords: Any
    ) -> Any:
        if method != "__call__" or keywords or function not in _DERIVATIVES:
            return NotImplemented
        return _propagate_errors(function, *operands)

    def __add__(self, other: Operand) -> Estimate:
        return _propagate_errors(np.add, self, other)

    def __sub__(self, other: Operand) -> Estimate:
        return _propagate_errors(np.subtract, self, other)

    def __rsub__(self, other: Operand) -> Estimate:
        return _propagate_errors(np.subtract, other, self)

    def __mul__(self, other: Operand) -> Estimate:
        return _propagate_errors(np.multiply, self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Operand) -> Estimate:
        return _propagate_errors(np.divide, self, other)

    def __rtruediv__(self, other: Operand) -> Estimate:
        return _propagate_errors(np.divide, other, self)

    def __pow__(self, other: Operand) -> Estimate:
        return _propagate_errors(np.power, self, other)

    def __rpow__(self, other: Operand) -> Estimate:
        return _propagate_errors(np.power, other, self)

    def __neg__(self) -> Estimate:
        return _propagate_errors(np.negative, self)

    def __abs__(self) -> Estimate:
        return _propagate_errors(np.absolute, self)

    def __getitem__(self, index: Any) -> Estimate:
        return Estimate(np.asarray(self.mean)[index], np.asarray(self.error)[index])

    def __float__(self) -> float:
        return float(self.mean)

    def __format__(self, specification: str) -> str:
        """Apply a float's format, such as ".4f", to the mean and to the error. The format "()" puts
        two digits of the error in brackets, as in -0.58972(30)."""
        if not specification:
            return str(self)
        if np.ndim(self.mean):
            entries = (format(self[k], specification) for k in range(len(self.mean)))
            return f"[{', '.join(entries)}]"
        if specification != "()":
            return f"{self.mean:{specification}} ± {format(self.error, specification).strip(' +')}"
        mean, separator, error = str(self).partition(" ± ")
        if not separator:
            return mean
        return f"{mean}({error.lstrip('0.')})"

    def __str__(self) -> str:
        if np.ndim(self.mean):
            return f"{self.mean} ± {self.error}"
        if not np.isfinite(self.error):
            return f"{self.mean:.6g} ± unknown"
        if not self.error > 1e-12 * abs(self.mean):
            return f"{self.mean:.10g}"
        decimals = max(0, 1 - int(np.floor(np.log10(self.error))))
        return f"{self.mean:.{decimals}f} ± {self.error:.{decimals}f}"


def _propagate_errors(function: np.ufunc, *operands: Any) -> Estimate:
    means = [np.asarray(x.mean if isinstance(x, Estimate) else x, float) for x in operands]
    mean = function(*means)
    shifts: dict[int, Any] = {}  # by object, so that the errors in x - x cancel
    for operand, derivative in zip(operands, _DERIVATIVES[function], strict=True):
        if isinstance(operand, Estimate):
            with np.errstate(all="ignore"):  # an exact operand adds no error, even at a pole
                shift = np.where(operand.error == 0, 0, derivative(*means) * operand.error)
            shifts[id(operand)] = shifts.get(id(operand), 0) + shift
    error = np.zeros_like(mean)
    for shift in shifts.values():
        error = np.hypot(error, shift)
    return Estimate(mean, error)
