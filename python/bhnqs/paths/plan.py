"""The numerical parameters of path sampling, their cost and their initial values."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bhnqs.projection.guiding_function import Guide, compute_excitation_energy
from bhnqs.wavefunction.features import compute_filling

LENGTH_PER_PROJECTION_TIME = 4  # the central half of a path is measured
STEP_COST = 6e-8  # of one step of a worm's head, in the units of `CostModel`

_STEPS_PER_EVENT = 6  # in a sweep, per kink and per hop that a free boson on each site would make
_MIN_STEP_COUNT = 2000  # per sweep
_TYPICAL_CORRELATED_SWEEP_COUNT = 5.0
_MAX_COUNT_FACTOR = 8.0  # limit on the change of a worm count in one tuning round
_MAX_SLICE_COST = 0.5  # relative to the cost of a sweep's worms
_ROUND_COST = 0.002  # per chain; a run can stop only between rounds
_SHORT_RANGE = 3.0  # of a short worm, in units of the inverse excitation energy


@dataclass(frozen=True)
class Plan:
    """The counts are per sweep; see cpp/paths/path_chain.hpp."""

    projection_time: float  # between either end of a path and its measured part
    worm_range: float  # the largest distance in time between a worm's head and its tail
    short_worm_range: float
    sector_rates: list[float]  # for a boson less and a boson more; see cpp/paths/worm.hpp
    worm_count: int
    step_count: float  # the target for the steps of those worms
    slice_count: int  # the configurations that are measured
    sweep_cost: float
    short_worm_count: int = 0

    @property
    def length(self) -> float:
        return LENGTH_PER_PROJECTION_TIME * self.projection_time

    @property
    def sweeps_per_round(self) -> int:
        return math.ceil(_ROUND_COST / self.sweep_cost)

    def tune_worm_count(self, step_count: float) -> Plan:
        """`step_count` is the measured mean per sweep."""
        factor = min(self.step_count / step_count, _MAX_COUNT_FACTOR)
        return replace(self, worm_count=max(1, round(self.worm_count * factor)))


def choose_projection_time(guide: Guide) -> float:
    """The initial value. It suffices for a boson to cross the lattice, as the one-body density
    matrix requires at long distances; slower modes are detected during the run."""
    model = guide.state.model
    return float(2 + model.lattice.distances.max() / 4) / model.hamiltonian.scales.hopping


def estimate_energy_cost(guide: Guide, error: float) -> float:
    """The cost of the total energy to this `error`. Each kink adds a variance of 1 / length²."""
    plan = build_plan(guide, choose_projection_time(guide))
    return (
        _TYPICAL_CORRELATED_SWEEP_COUNT * plan.sweep_cost * guide.hop_rate / plan.length / error**2
    )


def build_plan(guide: Guide, projection_time: float, previous: Plan | None = None) -> Plan:
    model, length = guide.state.model, LENGTH_PER_PROJECTION_TIME * projection_time
    hamiltonian, excitation_energy = model.hamiltonian, compute_excitation_energy(model)
    event_rate = guide.hop_rate + abs(hamiltonian.hopping.coefficients).sum()
    step_count = max(_STEPS_PER_EVENT * event_rate * length, _MIN_STEP_COUNT)
    worm_cost = STEP_COST * step_count
    defect_count = np.mean(np.sum(guide.configurations != compute_filling(model), axis=1))
    slice_cost = 1e-7 + 1e-8 * model.sites + 1e-9 * defect_count**2
    slice_count = min(projection_time * excitation_energy, _MAX_SLICE_COST * worm_cost / slice_cost)
    slice_count = 4 * max(1, round(slice_count / 4))
    # Adding a boson where the bosons are costs about the chemical potential.
    increments = np.diff(hamiltonian.single_site_table)
    density = guide.configurations.mean(axis=0)
    occupations = density.astype(int).clip(max=model.n_max - 1)
    potential = np.average(increments[np.arange(model.sites), occupations], weights=density)
    return Plan(
        projection_time,
        worm_range=projection_time / 2,
        short_worm_range=min(_SHORT_RANGE / excitation_energy, projection_time / 2),
        sector_rates=previous.sector_rates if previous else [-float(potential), float(potential)],
        worm_count=previous.worm_count if previous else 16,
        step_count=float(step_count),
        slice_count=slice_count,
        sweep_cost=float(worm_cost + slice_count * slice_cost),
    )
