"""Lattices and graphs: their geometry, symmetry and input files."""

from bhnqs.lattice.lattice import Lattice
from bhnqs.lattice.symmetry import Symmetry
from bhnqs.lattice.windows import Windows, build_windows

__all__ = ["Lattice", "Symmetry", "Windows", "build_windows"]
