"""Exact diagonalisation of small systems, and full summation of any state over their basis."""

from bhnqs.diagonalisation.basis import configurations
from bhnqs.diagonalisation.ground import GroundState, ground_state, sector_energies
from bhnqs.diagonalisation.summation import Summed, full_sum
from bhnqs.diagonalisation.tomography import Rungs, rungs

__all__ = [
    "GroundState",
    "Rungs",
    "Summed",
    "configurations",
    "full_sum",
    "ground_state",
    "rungs",
    "sector_energies",
]
