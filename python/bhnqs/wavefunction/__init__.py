"""The table of ansatzes, and the factors and parameter layout of each."""

from bhnqs.wavefunction.families import resolve_ansatz

__all__ = ["resolve_ansatz"]
