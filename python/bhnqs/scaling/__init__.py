"""Finite-size scaling at the Mott transition of a two-dimensional lattice."""

from bhnqs.scaling.collapse import CollapseFit
from bhnqs.scaling.critical import CriticalPoint, find_critical_point
from bhnqs.scaling.curves import NU, SIDE_POWERS, Curves

__all__ = ["NU", "SIDE_POWERS", "CollapseFit", "CriticalPoint", "Curves", "find_critical_point"]
