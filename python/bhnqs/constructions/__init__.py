"""Exact RBMs for the classic states, and an RBM's parameters in the papers' conventions."""

from bhnqs.constructions.classic import exact_occupations, to_rbm
from bhnqs.constructions.conventions import from_paper, to_paper
from bhnqs.constructions.hard_core import hard_core_product
from bhnqs.constructions.parameters import RBMParameters

__all__ = [
    "RBMParameters",
    "exact_occupations",
    "from_paper",
    "hard_core_product",
    "to_paper",
    "to_rbm",
]
