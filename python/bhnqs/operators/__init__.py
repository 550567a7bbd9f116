"""Fock spaces, and the operators on them that the solvers take."""

from bhnqs.operators.expression import Expression, create, destroy, number
from bhnqs.operators.operator import Operator
from bhnqs.operators.pair_terms import PairTerms
from bhnqs.operators.scales import EnergyScales
from bhnqs.operators.space import FockSpace
from bhnqs.operators.transitions import Transition, list_transitions

__all__ = [
    "EnergyScales",
    "Expression",
    "FockSpace",
    "Operator",
    "PairTerms",
    "Transition",
    "create",
    "destroy",
    "list_transitions",
    "number",
]
