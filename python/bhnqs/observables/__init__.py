"""Named observables from expectation values, whether these were sampled or summed."""

from bhnqs.observables.derive import derive_observables
from bhnqs.observables.jastrow import compute_jastrow_observables
from bhnqs.observables.moments import Moments, get_holon_doublon_occupations
from bhnqs.observables.rare_events import add_rare_event_errors

__all__ = [
    "Moments",
    "add_rare_event_errors",
    "compute_jastrow_observables",
    "derive_observables",
    "get_holon_doublon_occupations",
]
