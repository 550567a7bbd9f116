"""Ground states of the Bose-Hubbard model by variational Monte Carlo with neural quantum states.

    model = bhnqs.BoseHubbard(bhnqs.Lattice.square(10, 10), U=32)
    print(bhnqs.solve(model).observables["condensate_fraction"])
    print(bhnqs.run(model, bhnqs.Ansatz("HD", alpha=2)).energy_per_site)

The imports are lazy, so that the command line starts without NumPy.
"""

lazy from bhnqs.errors import CalculationError, DamagedFileError, InputError, StorageError
lazy from bhnqs.estimate import Estimate
lazy from bhnqs.lattice import Lattice
lazy from bhnqs.model import BoseHubbard
lazy from bhnqs.plots.dispatch import plot
lazy from bhnqs.results.diagram import PhaseDiagram, load_phase_diagram
lazy from bhnqs.results.points import Scan, load_scan
lazy from bhnqs.results.result import Result
lazy from bhnqs.results.storage import load
lazy from bhnqs.runtime import Stopped
lazy from bhnqs.settings import Ansatz
lazy from bhnqs.variational import State
lazy from bhnqs.workflows.exact import exact
lazy from bhnqs.workflows.measure import measure
lazy from bhnqs.workflows.phase_diagram import phase_diagram
lazy from bhnqs.workflows.project import project
lazy from bhnqs.workflows.project_scan import project_scan
lazy from bhnqs.workflows.run import run
lazy from bhnqs.workflows.scan import scan
lazy from bhnqs.workflows.solve import solve

__version__ = "0.1.0"

__all__ = [
    "Ansatz",
    "BoseHubbard",
    "CalculationError",
    "DamagedFileError",
    "Estimate",
    "InputError",
    "Lattice",
    "PhaseDiagram",
    "Result",
    "Scan",
    "State",
    "Stopped",
    "StorageError",
    "exact",
    "load",
    "load_phase_diagram",
    "load_scan",
    "measure",
    "phase_diagram",
    "plot",
    "project",
    "project_scan",
    "run",
    "scan",
    "solve",
]
