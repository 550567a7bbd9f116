"""The cost of sampling and evaluating a state, estimated from operation counts.

Budgets and chunk sizes depend on this estimate instead of measured times, so that runs are
reproducible. The unit is about one second of one core.
"""

from dataclasses import dataclass

import numpy as np

from bhnqs.variational.state import State
from bhnqs.wavefunction.features import estimate_number_variance

_COST_PER_BOND = 6e-9
_COST_PER_UNIT = 2.5e-11  # in one amplitude ratio, for each value of the hidden unit
_COST_PER_MOVE = 2.5e-7
_COST_PER_WINDOW, _COST_PER_WINDOW_UNIT = 1.0e-8, 0.6e-10  # of backflow, in one amplitude ratio
_COST_PER_WINDOW_PAIR = 2e-10
_COMPLEX_FACTOR = 6


@dataclass(frozen=True)
class CostModel:
    evaluation_cost: float  # the cost of one local energy
    move_cost: float  # the cost of one accepted move of a chain

    @classmethod
    def from_state(cls, state: State) -> CostModel:
        model, hidden = state.model, state.layout.hidden
        ratio_cost = 0.0
        if hidden and (backflow := state.layout.backflow):
            # A hop affects its two sites and the defects in range. In a trap, most sites are empty.
            deviation = abs(model.mean_field.density - backflow.centre)
            defect_density = np.minimum(deviation + estimate_number_variance(model), 0.7)
            counts = 2 + np.bincount(hidden.group, defect_density[hidden.site])
            window_cost = _COST_PER_WINDOW + _COST_PER_WINDOW_UNIT * hidden.width
            costs = counts * (window_cost + _COST_PER_WINDOW_PAIR * counts)
            ratio_cost = float(np.mean(costs * np.minimum(model.mean_field.density, 1)))
        elif hidden:
            groups_per_site = len(hidden.site) / model.sites
            ratio_cost = _COST_PER_UNIT * groups_per_site * hidden.width * (hidden.degree + 1)
        if second := state.layout.second:
            ratio_cost *= 2 + len(second.bias_index) / 4
        factor = 1 if state.is_positive else _COMPLEX_FACTOR
        hop_count = 2 * len(model.hamiltonian.hopping)
        evaluation = 1e-6 + hop_count * (_COST_PER_BOND + ratio_cost)
        return cls(factor * evaluation, factor * (_COST_PER_MOVE + 6 * ratio_cost))
