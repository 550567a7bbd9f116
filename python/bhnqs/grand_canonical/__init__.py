"""Ground states at a chemical potential: by sectors of fixed N, or as Vargas-Calderón et al. do."""

from bhnqs.grand_canonical.exact import ExactSectorSolver
from bhnqs.grand_canonical.search import SectorChoice, SectorSearch, estimate_particle_count
from bhnqs.grand_canonical.solvers import MultilevelSectorSolver
from bhnqs.grand_canonical.sparse_state import SparseState, build_truncated_states

__all__ = [
    "ExactSectorSolver",
    "MultilevelSectorSolver",
    "SectorChoice",
    "SectorSearch",
    "SparseState",
    "build_truncated_states",
    "estimate_particle_count",
]
