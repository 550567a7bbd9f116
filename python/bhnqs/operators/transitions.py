"""The matrix elements of an `Expression`, grouped by how they change the occupations."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bhnqs.lattice.arrays import Floats
from bhnqs.operators.expression import Expression, Product
from bhnqs.operators.space import FockSpace

type Shift = tuple[tuple[int, int], ...]  # (site, change of its occupation), by ascending site
type _Term = tuple[complex, list[tuple[int, Floats]]]  # a coefficient, and (site, factor[n])


@dataclass(frozen=True)
class Transition:
    """The terms of an operator O that change the occupations n to n' = n + `shift`."""

    shift: Shift
    terms: list[_Term]

    @property
    def particle_change(self) -> int:
        return sum(change for _, change in self.shift)

    def compute_elements(self, n: NDArray[np.uint8]) -> NDArray[Any]:
        """⟨n'|O|n⟩ for `n` [sample, site]. It is 0 if n' is outside the space."""
        elements: NDArray[Any] = np.zeros(len(n))
        for coefficient, factors in self.terms:
            product = np.full(len(n), coefficient)
            for site, table in factors:
                product = product * table[n[:, site]]
            elements = elements + product
        return elements

    def shift_occupations(self, n: NDArray[np.uint8]) -> NDArray[np.uint8]:
        shifted = n.copy()
        for site, change in self.shift:
            shifted[:, site] = n[:, site].astype(int) + change
        return shifted


def list_transitions(
    expression: Expression, space: FockSpace, is_truncated: bool
) -> list[Transition]:
    """List those transitions of `expression` that stay within `space`.

    If `is_truncated`, then b† is 0 on a site at the cutoff. Otherwise the operators are those of
    bosons, so that b b† = n + 1 holds at the cutoff too.
    """
    terms: dict[Shift, list[_Term]] = defaultdict(list)
    for product, coefficient in expression.terms.items():
        changes, factors = [], []
        for site, group in itertools.groupby(product, key=lambda factor: factor[0]):
            change, table = _tabulate_factors(tuple(group), space.max_occupation, is_truncated)
            changes += [(site, change)] if change else []
            factors.append((site, table))
        if coefficient and all(table.any() for _, table in factors):
            terms[tuple(changes)].append((coefficient, factors))
    transitions = itertools.starmap(Transition, terms.items())
    return [
        each for each in transitions if space.particle_count is None or not each.particle_change
    ]


def _tabulate_factors(factors: Product, cutoff: int, is_truncated: bool) -> tuple[int, Floats]:
    """Return the net change of one site's `factors`, and their matrix element for each n."""
    n, squares = np.arange(cutoff + 1), np.ones(cutoff + 1)
    for _, change in reversed(factors):
        squares *= np.maximum(n, n + change).clip(0)
        n += change
        if is_truncated:
            squares *= n <= cutoff
    return int(n[0]), np.sqrt(squares) * (n <= cutoff)
