"""A sum of two-site terms, as a list of pairs with their coefficients."""

from dataclasses import dataclass, field

import numpy as np

from bhnqs.lattice.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class PairTerms:
    """Σ_k coefficients[k] X_ij with (i, j) = pairs[k], where X is symmetric in i and j.

    This is a coordinate list, not a SciPy matrix: a hop across a periodic boundary needs its own
    displacement, and importing SciPy would double the start-up time of a small calculation.
    """

    pairs: Integers = field(default_factory=lambda: np.empty((0, 2), np.int32))  # [term, 2]
    coefficients: Floats = field(default_factory=lambda: np.empty(0))  # [term]
    # [term, dimension]: the Cartesian vector from site i to site j, or None if it is unknown.
    displacements: Floats | None = None

    def __len__(self) -> int:
        return len(self.pairs)

    def __add__(self, other: PairTerms) -> PairTerms:
        if not (self and other):
            return self or other
        displacements = None
        if self.displacements is not None and other.displacements is not None:
            displacements = np.concatenate([self.displacements, other.displacements])
        coefficients = np.concatenate([self.coefficients, other.coefficients])
        return PairTerms(np.concatenate([self.pairs, other.pairs]), coefficients, displacements)

    def __rmul__(self, factor: float) -> PairTerms:
        return PairTerms(self.pairs, factor * self.coefficients, self.displacements)

    def __abs__(self) -> PairTerms:
        return PairTerms(self.pairs, abs(self.coefficients), self.displacements)

    def sum_by_site(self, site_count: int) -> Floats:
        """[site]: the sum of the coefficients of the terms that act on each site."""
        sums = np.bincount(self.pairs.ravel(), self.coefficients.repeat(2), site_count)
        return sums.astype(float)

    def build_matrix(self, site_count: int) -> Floats:
        """[i, j]: the coefficients as a dense symmetric matrix."""
        matrix = np.zeros((site_count, site_count))
        np.add.at(matrix, tuple(self.pairs.T), self.coefficients)
        return matrix + matrix.T
