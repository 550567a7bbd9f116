"""Unbiased ground-state observables, from paths in imaginary time with the guide at both ends."""

from bhnqs.paths.solver import PathSolution, PathTask, sample_ground_state

__all__ = ["PathSolution", "PathTask", "sample_ground_state"]
