"""The guiding wavefunction of a projection, with the statistics of its samples."""

import copy
import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bhnqs.lattice.arrays import Floats
from bhnqs.model import BoseHubbard
from bhnqs.runtime import Tree
from bhnqs.variational import State
from bhnqs.variational.cost import CostModel

_CHECKPOINT_KEYS = {  # by field, except for `state`
    "log_corrections": "boosts",
    "repair_description": "repair",
    "configurations": "positions",
    "energy": "energy",
    "hop_rate": "kinetic",
    "variance": "variance",
    "undersampling_bias": "hidden_energy",
    "density": "density",
    "tail_energies": "tail_energies",
}
TAIL_PROBABILITIES = np.geomspace(1e-10, 1e-4, 25)


@dataclass(frozen=True)
class Guide:
    """The wavefunction ψ(n) = `state`(n) exp(Σ_i `log_corrections`[n_i]). Energies are totals."""

    state: State
    log_corrections: Floats  # [occupation]
    repair_description: str | None  # None if ψ is the input state of the projection
    configurations: NDArray[np.uint8]  # [sample, site], drawn from |ψ|²
    energy: float
    hop_rate: float  # a walker's hops per unit of imaginary time; minus the kinetic energy
    variance: float  # the variance of the local energy
    undersampling_bias: float  # the bias of the projected energy; see undersampling.py
    density: Floats  # [site]
    # [threshold]: the energy that is lost if the walkers never visit the most underestimated
    # configurations, up to a total probability of `TAIL_PROBABILITIES`.
    tail_energies: Floats

    @property
    def corrected_state(self) -> State:
        return apply_log_corrections(self.state, self.log_corrections)

    @property
    def hop_cost(self) -> float:
        return CostModel.from_state(self.state).evaluation_cost

    def estimate_unvisited_energy(self, hop_count: float) -> float:
        """The bias from the configurations that `hop_count` hops reach less than about once."""
        return float(np.interp(1 / max(hop_count, 1), TAIL_PROBABILITIES, self.tail_energies))

    def to_tree(self) -> Tree:
        state = self.state.to_tree() if self.repair_description else None
        return {"state": state} | {key: getattr(self, n) for n, key in _CHECKPOINT_KEYS.items()}

    @classmethod
    def from_tree(cls, tree: Tree, input_state: State) -> Guide:
        state = State.from_tree(tree["state"]) if tree["state"] else input_state
        tree = {"tail_energies": 0 * TAIL_PROBABILITIES} | tree  # format 1 lacks them
        return cls(state, **{name: tree[key] for name, key in _CHECKPOINT_KEYS.items()})


def apply_log_corrections(state: State, log_corrections: Floats) -> State:
    """Return a copy of `state` that is multiplied by exp(Σ_i `log_corrections`[n_i]).

    Use the copy only for sampling: the corrections are not parameters, so `to_tree` omits them.
    """
    corrected = copy.copy(state)
    corrected.layout = layout = copy.copy(state.layout)
    constant = layout.on_site.constant + log_corrections
    layout.on_site = dataclasses.replace(layout.on_site, constant=constant)
    return corrected


def compute_excitation_energy(model: BoseHubbard) -> float:
    """Estimate the energy Δ of a typical local excitation."""
    hamiltonian, scales = model.hamiltonian, model.hamiltonian.scales
    potential_step = abs(np.diff(hamiltonian.site_energies[hamiltonian.hopping.pairs])).max()
    kinetic = scales.band * max(1, model.mean_field.density.max())
    return float(scales.contact + scales.pair_interaction + potential_step + kinetic)
