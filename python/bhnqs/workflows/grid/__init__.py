"""Computes the points of a grid, for `scan`, `phase_diagram` and `project_scan`."""
