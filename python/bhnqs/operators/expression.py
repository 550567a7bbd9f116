"""Sums of products of creation and annihilation operators, as users write them."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bhnqs.errors import InputError

# Factors (site, change) from left to right; the change is 1 for b† and -1 for b. They are sorted by
# site, which keeps the order of the factors that do not commute.
type Product = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Expression:
    """Σ coefficient × product. Combine expressions and numbers with +, -, *, /, @ and **."""

    terms: dict[Product, complex]

    __array_ufunc__ = None  # so that a NumPy number on the left defers to this class

    def __add__(self, other: Expression | complex) -> Expression:
        terms = dict(self.terms)
        for product, coefficient in _convert_operand(other).terms.items():
            terms[product] = terms.get(product, 0) + coefficient
        return Expression(terms)

    def __mul__(self, other: Expression | complex) -> Expression:
        terms: dict[Product, complex] = {}
        for right, right_coefficient in _convert_operand(other).terms.items():
            for left, left_coefficient in self.terms.items():
                product = _sort_factors(left + right)
                terms[product] = terms.get(product, 0) + left_coefficient * right_coefficient
        return Expression(terms)

    __radd__, __rmul__, __matmul__ = __add__, __mul__, __mul__

    def __neg__(self) -> Expression:
        return self * -1

    def __sub__(self, other: Expression | complex) -> Expression:
        return self + -_convert_operand(other)

    def __rsub__(self, other: complex) -> Expression:
        return -self + other

    def __truediv__(self, divisor: complex) -> Expression:
        return self * (1 / divisor)

    def __pow__(self, exponent: int) -> Expression:
        if not isinstance(exponent, numbers.Integral) or exponent < 0:
            raise InputError(
                f"An operator cannot be raised to the power {exponent}; use an integer of at least "
                "0, or define a function of the occupations."
            )
        return self * self ** (exponent - 1) if exponent else Expression({(): 1})

    def __repr__(self) -> str:
        return " + ".join(
            " ".join([f"{coefficient:.12g}", *(f"b{'†' * (k > 0)}_{site}" for site, k in product)])
            for product, coefficient in sorted(self.terms.items())
        )

    def adjoint(self) -> Expression:
        return Expression(
            {
                _sort_factors([(site, -change) for site, change in reversed(product)]): (
                    coefficient.conjugate()
                )
                for product, coefficient in self.terms.items()
            }
        )

    def average_permutations(self, permutations: Sequence[Sequence[int]]) -> Expression:
        """The mean over the permutations p of this operator with each site i moved to p[i]."""
        terms: dict[Product, complex] = {}
        for permutation in permutations:
            for product, coefficient in self.terms.items():
                image = _sort_factors([(permutation[site], change) for site, change in product])
                terms[image] = terms.get(image, 0) + coefficient / len(permutations)
        return Expression(terms)


def create(site: int) -> Expression:
    """b† on `site`."""
    return Expression({((_check_site(site), 1),): 1})


def destroy(site: int) -> Expression:
    """b on `site`."""
    return Expression({((_check_site(site), -1),): 1})


def number(site: int) -> Expression:
    """n = b† b on `site`."""
    return create(site) @ destroy(site)


def _check_site(site: Any) -> int:
    if not isinstance(site, numbers.Integral) or site < 0:
        raise InputError(f"{site!r} is not a site; give its index, an integer of at least 0.")
    return int(site)


def _convert_operand(operand: Any) -> Expression:
    if isinstance(operand, Expression):
        return operand
    if not isinstance(operand, numbers.Complex):
        raise TypeError(f"an operator cannot be combined with {type(operand).__name__}")
    return Expression({(): complex(operand) if operand.imag else float(operand.real)})


def _sort_factors(factors: Sequence[tuple[int, int]]) -> Product:
    return tuple(sorted(factors, key=lambda factor: factor[0]))
