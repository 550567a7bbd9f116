"""Trains the guide of `solve` for as long as that shortens the whole calculation.

Paths give the observables with almost any guide, and the energy with a large variance. Walkers give
the energy at a cost proportional to the guide's variance. Costs are in the units of `CostModel`.
"""

import math

from bhnqs.cutoff_check import compute_required_cutoff, replace_default_cutoff, report_raised_cutoff
from bhnqs.measurement.goal import Goal
from bhnqs.model import BoseHubbard
from bhnqs.optimisation import optimise_state
from bhnqs.optimisation.slow_modes import has_inequivalent_minima
from bhnqs.optimisation.stages import compute_budget
from bhnqs.paths import PathTask, sample_ground_state
from bhnqs.paths.plan import choose_projection_time, estimate_energy_cost
from bhnqs.projection.guide_selection import correct_guide
from bhnqs.projection.guiding_function import Guide, compute_excitation_energy
from bhnqs.runtime import Job, Tree
from bhnqs.settings import Ansatz, OptimisationSettings, SamplingSettings
from bhnqs.variational import State

# Backflow lowers the variance by about as much as it raises the cost of a hop, and trains slower.
_NETWORK = Ansatz("conv", backflow=False)
_COST_PER_BUDGET = 4.0  # at a low effort, an optimisation runs to its cost limit
_INITIAL_EFFORT, _MAX_EFFORT = 0.125, 2.0
# The fractions of the walk's cost that the first network, and a doubling of its effort, save.
_NETWORK_SAVING, _DOUBLING_SAVING = 0.75, 0.25
# A walk needs walkers in proportion to the variance, and a minimum of bins. So it reaches at least
# the error 1 / (this factor × the projection time of the paths).
_MIN_WALK_PRECISION = 17.0


def train_path_guide(model: BoseHubbard, job: Job, seed: int) -> Guide:
    """Optimise a state, and raise a default cutoff until a short run of paths finds it sufficient.

    The state is `jmb`, unless only a network can find the balance between several modes.
    """
    job = job.create_stage("path guide")
    if stored := job.load_state():
        return restore_guide(stored)
    state = None
    while True:
        stage = job.create_auxiliary_stage(f"n_max={model.n_max}", [])
        method = (
            _NETWORK if has_inequivalent_minima(model) else Ansatz("jmb"),
            OptimisationSettings(),
            SamplingSettings(),
        )
        state = optimise_state(model, *method, stage, seed, state).state
        guide = correct_guide(state, math.inf, stage, seed)
        if model.has_explicit_cutoff or model.n_max >= model.particles:
            break
        # The tail of the occupations is local, so it relaxes within the time of one hop.
        trial = PathTask(Goal(budget=0), projection_time=1 / model.hamiltonian.scales.hopping)
        observables = sample_ground_state(guide, trial, stage, seed).observables
        if (cutoff := compute_required_cutoff(model, observables)) <= model.n_max:
            break
        report_raised_cutoff(job, model.n_max, cutoff)
        model = replace_default_cutoff(model, cutoff)
    job.finalise_stage(store_guide(guide))
    return guide


def train_walk_guide(
    guide: Guide, tolerance: float, budget: float, job: Job, seed: int
) -> tuple[Guide, float] | None:
    """Return a guide with which walkers find the total energy to `tolerance`, and what is left of
    `budget`. Return None if paths are cheaper, or if not even the shortest walk fits the budget."""
    model, job = guide.state.model, job.create_stage("walk guide")
    effort_cost = _COST_PER_BUDGET * compute_budget(model, has_hidden_units=True)
    effort, min_cost = (1.0 if guide.state.layout.hidden else 0.0), _estimate_walk_cost(guide)
    if stored := job.load_state():
        effort = stored["effort"]
        guide = restore_guide(stored)
    elif (1 - _NETWORK_SAVING) * min_cost > min(
        budget - _INITIAL_EFFORT * effort_cost, estimate_energy_cost(guide, tolerance)
    ):
        return None
    while (next_effort := max(2 * effort, _INITIAL_EFFORT)) <= _MAX_EFFORT:
        walk_cost = min(_estimate_walk_cost(guide, tolerance), budget - effort * effort_cost)
        saving = (_DOUBLING_SAVING if effort else _NETWORK_SAVING) * walk_cost
        is_biased = guide.undersampling_bias > tolerance and next_effort * effort_cost < budget / 2
        if saving < (next_effort - effort) * effort_cost and not is_biased:
            break
        effort, stage = next_effort, job.create_auxiliary_stage("training", [])
        method = _NETWORK, OptimisationSettings(effort=effort), SamplingSettings()
        state = optimise_state(model, *method, stage, seed).state
        guide = correct_guide(state, tolerance, stage, seed)
        job.save_state(store_guide(guide) | {"effort": effort})
    if _estimate_walk_cost(guide) > budget:
        return None
    return guide, max(budget - effort * effort_cost, budget / 2)


def store_guide(guide: Guide) -> Tree:
    return guide.to_tree() | {"state": guide.state.to_tree()}


def restore_guide(tree: Tree) -> Guide:
    return Guide.from_tree(tree, State.from_tree(tree["state"]))


def _estimate_walk_cost(guide: Guide, tolerance: float = math.inf) -> float:
    """The local energy decorrelates in about the inverse of the excitation energy."""
    precision = max(1 / tolerance, _MIN_WALK_PRECISION * choose_projection_time(guide))
    walker_time = guide.variance / compute_excitation_energy(guide.state.model) * precision**2
    return walker_time * guide.hop_rate * guide.hop_cost
