"""Variational states, their initial parameters and their geometric tensor."""

from bhnqs.variational.state import State

__all__ = ["State"]
