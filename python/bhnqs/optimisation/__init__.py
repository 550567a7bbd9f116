"""Minimises the energy of a variational state."""

from bhnqs.optimisation.stages import OptimisationOutcome, optimise_state

__all__ = ["OptimisationOutcome", "optimise_state"]
