"""Exact energies by continuous-time Green's function Monte Carlo, guided by a stored state."""

from bhnqs.projection.solver import Projection, check_guide, project_state

__all__ = ["Projection", "check_guide", "project_state"]
