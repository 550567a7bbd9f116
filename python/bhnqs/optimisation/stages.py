"""The stages of an optimisation: first the reference state, then the full ansatz."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bhnqs.errors import CalculationError, StorageError
from bhnqs.estimate import Estimate
from bhnqs.measurement import measure_state
from bhnqs.model import BoseHubbard
from bhnqs.optimisation import defaults
from bhnqs.optimisation.convergence import Convergence
from bhnqs.optimisation.optimiser import Optimiser
from bhnqs.optimisation.pretraining import build_pretraining_model
from bhnqs.optimisation.slow_modes import covers_state, has_inequivalent_minima, has_slow_modes
from bhnqs.runtime import Job
from bhnqs.sampling import derive_seed, resolve_sampling
from bhnqs.settings import Ansatz, MeasurementSettings, OptimisationSettings, SamplingSettings
from bhnqs.variational import State, initialisation, transfer
from bhnqs.wavefunction.families import CONV_SIZES

# Budgets per 200 bonds (a periodic 10x10 lattice), in the units of CostModel.
_CLASSIC_BUDGET = 1.5
_NETWORK_BUDGET = 28.0
_REFERENCE_MEASUREMENT_BUDGET = 1.0
_MIN_GROWTH_EFFORT, _EFFORT_BEFORE_GROWTH = 4.0, 0.5
_TRAINED_EPOCH_LENGTH = 12


@dataclass(frozen=True)
class OptimisationOutcome:
    state: State
    reference_energy: Estimate | None
    settings: dict[str, Any]  # with the defaults filled in
    step_count: int
    is_converged: bool


def optimise_state(
    model: BoseHubbard,
    ansatz: Ansatz,
    optimisation: OptimisationSettings,
    sampling: SamplingSettings,
    job: Job,
    seed: int,
    initial: State | None = None,
) -> OptimisationOutcome:
    """Minimise the energy of `ansatz`, starting from `initial` if given."""
    if ansatz.name == "conv" and _has_checkpoint_without_backflow(job):
        ansatz = ansatz.replace(backflow=False)
    state = _create_state(model, ansatz, initial)
    resolve_sampling(model, sampling, job)  # reject invalid settings before any computation
    defaults.resolve_optimisation(optimisation, state, job.threads)
    runner = _StageRunner(optimisation, sampling, job, seed)
    may_grow = is_growable(ansatz) and state.ansatz.backflow and state.ansatz.depth == 1
    has_grown = job.create_stage("grown").load_state() is not None
    if not (has_grown or (may_grow and allows_growth(optimisation))):
        return runner.run_stages(state, initial)
    first_settings = optimisation.replace(effort=_EFFORT_BEFORE_GROWTH, steps=None)
    outcome = replace(runner, optimisation=first_settings).run_stages(state, initial)
    return runner.grow_network(outcome)


def allows_growth(optimisation: OptimisationSettings) -> bool:
    """Whether the budget is large enough to train a network of depth 2 after the default one."""
    return optimisation.effort >= _MIN_GROWTH_EFFORT and optimisation.steps is None


def is_growable(ansatz: Ansatz) -> bool:
    """Whether the unresolved `ansatz` leaves the size of the network to the optimiser."""
    return not any(getattr(ansatz, name) for name in CONV_SIZES)


@dataclass(frozen=True)
class _StageRunner:
    optimisation: OptimisationSettings
    sampling: SamplingSettings
    job: Job
    seed: int

    def run_stages(self, state: State, initial: State | None) -> OptimisationOutcome:
        model, ansatz, settings = state.model, state.ansatz, self.optimisation
        unfrozen_ansatz = ansatz.replace(freeze_reference=None)
        is_trained = bool(
            initial
            and initial.ansatz.replace(freeze_reference=None) == unfrozen_ansatz
            and _has_same_defects(initial, state)
        )
        scales, reference_energy = model.hamiltonian.scales, None
        has_model_changed = initial is not None and initial.model.hamiltonian.scales != scales
        if state.layout.hidden:
            state, reference_energy = self._initialise_hidden_units(state, initial)
        elif not initial and settings.steps is None and has_inequivalent_minima(model):
            best_state = self._optimise_classic_state(ansatz.name, state, None)
            state = transfer.transfer_classic_factors(state, best_state)
        else:
            state = _initialise_classic_factors(state, initial)
        if not initial and (pretrained := self._pretrain_filters(state)):
            state, is_trained, has_model_changed = pretrained, True, True

        budget, is_linear = _compute_budget(state), not state.layout.hidden
        convergence = Convergence(
            scales.excitation, budget * settings.effort, settings.tolerance, is_linear
        )
        # A trained initial state starts with a cost of one budget. An RBM whose model has changed
        # starts at 0, because RBMs converge slowly.
        if is_trained and not (has_model_changed and state.layout.family.is_rbm):
            convergence.cost = budget * min(settings.effort, 1)
            convergence.min_epoch_length = _TRAINED_EPOCH_LENGTH
        optimiser = self._create_optimiser("ansatz", state, settings, convergence, is_trained)
        return self._run_optimiser(optimiser, reference_energy)

    def grow_network(self, outcome: OptimisationOutcome) -> OptimisationOutcome:
        """Continue from `outcome` with more and wider filters."""
        trained, settings, model = outcome.state, self.optimisation, outcome.state.model
        ansatz = trained.ansatz.replace(filters=None, window=None, depth=2)
        ansatz = transfer.inherit_ansatz(trained, model, ansatz)
        if smaller := _select_pretraining_model(trained, settings):
            if not self.job.create_stage("grown").load_state():
                runner = replace(self, job=self.job.create_stage("smaller"))
                trained = runner._train_grown_network(smaller, ansatz, trained, settings).state
            settings = settings.replace(effort=settings.effort * smaller.sites / model.sites)
        if settings.steps is not None:
            settings = settings.replace(steps=max(settings.steps - outcome.step_count, 0))
        grown = self._train_grown_network(model, ansatz, trained, settings)
        grown.state.reference = outcome.state.reference
        step_count = outcome.step_count + grown.step_count
        return replace(grown, step_count=step_count, reference_energy=outcome.reference_energy)

    def _train_grown_network(
        self, model: BoseHubbard, ansatz: Ansatz, trained: State, settings: OptimisationSettings
    ) -> OptimisationOutcome:
        state = self._initialise_hidden_units(_create_state(model, ansatz, trained), trained)[0]
        budget = _compute_budget(state) * settings.effort
        convergence = Convergence(model.hamiltonian.scales.excitation, budget, settings.tolerance)
        optimiser = self._create_optimiser("grown", state, settings, convergence, is_trained=True)
        return self._run_optimiser(optimiser, None)

    def _run_optimiser(
        self, optimiser: Optimiser, reference_energy: Estimate | None
    ) -> OptimisationOutcome:
        state = optimiser.minimise_energy()
        if optimiser.rollback_count:
            self.job.add_note(f"The optimiser rolled back {optimiser.rollback_count} time(s).")
        resolved = state.ansatz.to_dict() | optimiser.settings.to_dict()
        resolved |= optimiser.sampler.settings.to_dict()
        is_converged = optimiser.convergence.is_converged
        return OptimisationOutcome(
            state, reference_energy, resolved, optimiser.step_count, is_converged
        )

    def _create_optimiser(
        self,
        name: str,
        state: State,
        settings: OptimisationSettings,
        convergence: Convergence,
        is_trained: bool = False,
    ) -> Optimiser:
        job, seed = self.job.create_stage(name), derive_seed(self.seed, name)
        return Optimiser(state, settings, self.sampling, job, seed, convergence, is_trained)

    def _pretrain_filters(self, state: State) -> State | None:
        """Return `state` with parameters trained on a smaller lattice; None if that is skipped."""
        ansatz, stage = state.ansatz, self.job.create_stage("smaller")
        if self.job.create_stage("ansatz").load_state():  # the checkpoint supplies the parameters
            return state if stage.create_stage("ansatz").load_state() else None
        if not (model := _select_pretraining_model(state, self.optimisation)):
            return None
        trained = optimise_state(
            model, ansatz, self.optimisation, self.sampling, stage, self.seed
        ).state
        state = transfer.transfer_classic_factors(state, trained)
        return transfer.transfer_hidden_units(state, trained)

    def _initialise_hidden_units(
        self, state: State, initial: State | None
    ) -> tuple[State, Estimate | None]:
        """The initial state, and the energy of its reference if that had to be optimised."""
        ansatz, random = state.ansatz, np.random.default_rng(derive_seed(self.seed, "weights"))
        trained = initial if initial and initial.layout.hidden else None
        energy = None
        if trained and not ansatz.freeze_reference:
            classic = _initialise_classic_factors(state, trained)
        elif ansatz.reference == "jmb":
            source = None if trained and not trained.ansatz.freeze_reference else initial
            classic = self._optimise_classic_state("jmb", state, source)
            state.reference, energy = classic, self._measure_reference_energy(classic)
        elif ansatz.hidden_values == "pm1" or trained:
            classic = state
        else:  # the Gutzwiller state is used only to fit the visible biases
            classic = self._optimise_classic_state("gutzwiller", state, initial)
        if ansatz.reference == "jmb":
            state = transfer.transfer_classic_factors(state, classic)
        state = initialisation.initialise_hidden_units(state, classic, random)
        if trained:
            return transfer.transfer_hidden_units(state, trained), energy
        state = initialisation.move_potential_to_backflow(state, classic)
        if has_inequivalent_minima(state.model):
            state = initialisation.preserve_dominant_mode(state, classic)
        return state, energy

    def _optimise_classic_state(self, name: str, target: State, initial: State | None) -> State:
        """Optimise the classic ansatz `name` for the model of `target`, regardless of `effort`."""
        state = State(target.model, Ansatz(name, symmetric=target.ansatz.symmetric))
        settings = self.optimisation.select_step_settings()
        initial_states = {"reference": _initialise_classic_factors(state, initial)}
        if not initial and has_inequivalent_minima(state.model):
            localised = initialisation.initialise_classic_factors(state, is_localised=True)
            initial_states["reference-localised"] = localised
        candidates, energy_scale = [], state.model.hamiltonian.scales.excitation
        for stage, initial_state in initial_states.items():
            convergence = Convergence(energy_scale, _compute_budget(state))
            optimiser = self._create_optimiser(stage, initial_state, settings, convergence)
            candidates.append((optimiser.minimise_energy(), optimiser.running_energy))
        spread, lowest = candidates[0][0], min(candidates, key=lambda candidate: candidate[1])[0]
        # Newton steps can remove weight from a wrong mode, but not discover a mode that has none.
        if lowest is not spread and has_slow_modes(target):
            is_covered = self.job.communicator.run_on_root(lambda: covers_state(spread, lowest))
            return spread if is_covered else lowest
        return lowest

    def _measure_reference_energy(self, state: State) -> Estimate | None:
        settings, budget = MeasurementSettings(observables=False), _REFERENCE_MEASUREMENT_BUDGET
        stage = self.job.create_stage("reference-energy")
        try:
            return measure_state(state, self.sampling, settings, stage, self.seed, budget).energy
        except StorageError:
            raise
        except CalculationError as error:
            self.job.add_note(f"The reference state's energy could not be measured. {error}")
            return None


def _create_state(model: BoseHubbard, ansatz: Ansatz, initial: State | None) -> State:
    """A state whose structure can take the parameters of `initial`. Its own parameters are 0."""
    if not initial:
        return State(model, ansatz)
    state = State(model, transfer.inherit_ansatz(initial, model, ansatz))
    return transfer.inherit_centres(state, initial)


def _has_same_defects(old: State, new: State) -> bool:
    """Filters with backflow are trained for defects relative to particular occupations."""
    if not (old.layout.backflow and new.layout.backflow):
        return True
    return set(old.layout.backflow.centre) == set(new.layout.backflow.centre)


def _select_pretraining_model(state: State, settings: OptimisationSettings) -> BoseHubbard | None:
    is_resizable = state.layout.family.is_convolutional and state.ansatz.symmetric
    if not is_resizable or state.ansatz.freeze_reference or settings.steps is not None:
        return None
    return build_pretraining_model(state.model)


def _has_checkpoint_without_backflow(job: Job) -> bool:
    """A run that began without backflow continues so, even if its settings lack that key."""
    stages = job.create_stage("ansatz"), job.create_stage("smaller").create_stage("ansatz")
    trees = [stage.load_state() for stage in stages]
    return any(tree and (tree["structure"] or {}).get("kernels") is None for tree in trees)


def compute_budget(model: BoseHubbard, has_hidden_units: bool) -> float:
    """The budget at an effort of 1. It scales with the bond count, as the cost of one step does."""
    budget_per_200_bonds = _NETWORK_BUDGET if has_hidden_units else _CLASSIC_BUDGET
    return budget_per_200_bonds * max(len(model.hamiltonian.hopping) / 200, 0.1)


def _compute_budget(state: State) -> float:
    return compute_budget(state.model, bool(state.layout.hidden))


def _initialise_classic_factors(state: State, initial: State | None) -> State:
    if initial:
        return transfer.transfer_classic_factors(state, initial)
    return initialisation.initialise_classic_factors(state)
