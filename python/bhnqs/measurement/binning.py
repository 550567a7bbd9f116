"""Sums over bins of a time series, in memory that does not grow with its length."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bhnqs.runtime import Tree

type Sums = NDArray[np.float64]


@dataclass
class BinnedSums:
    """When 2 × `min_bin_count` bins are full, adjacent bins merge in pairs."""

    min_bin_count: int
    bins: list[Sums] = field(default_factory=list)
    bin_length: int = 1  # terms per bin
    term_count: int = 0

    def add_term(self, term: Sums) -> None:
        if self.term_count == 2 * self.min_bin_count * self.bin_length:
            self.bins = [a + b for a, b in zip(self.bins[::2], self.bins[1::2], strict=True)]
            self.bin_length *= 2
        if self.term_count % self.bin_length:
            self.bins[-1] = self.bins[-1] + term
        else:
            self.bins.append(term)
        self.term_count += 1

    def to_tree(self) -> Tree:
        counts = {"fewest": self.min_bin_count, "length": self.bin_length, "count": self.term_count}
        return counts | {"sums": list(self.bins)}

    @classmethod
    def from_tree(cls, tree: Tree) -> BinnedSums:
        return cls(tree["fewest"], tree["sums"], tree["length"], tree["count"])


def compute_jackknife_sums(bins: Sums) -> Sums:
    """Row 0 is the sum of all bins, and row k + 1 the sum without bin k."""
    rows = np.concatenate([np.zeros_like(bins[:1]), bins])
    return np.subtract(bins.sum(axis=0), rows, out=rows)
