"""Samples the user's operators and functions in a variational state."""

import math
from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from bhnqs.estimate import Estimate
from bhnqs.lattice.arrays import Floats
from bhnqs.measurement.goal import Goal
from bhnqs.measurement.series import Series
from bhnqs.model import BoseHubbard
from bhnqs.observables.moments import build_jackknife_estimate
from bhnqs.observables.rare_events import is_rare
from bhnqs.observables.user import UserObservables
from bhnqs.operators import Transition
from bhnqs.runtime import Job, Tree
from bhnqs.sampling import Sampler, derive_seed, evaluate_samples
from bhnqs.settings import SamplingSettings
from bhnqs.settings.targets import Target
from bhnqs.variational import State
from bhnqs.variational.cost import CostModel

DEFAULT_USER_TARGET = Target(absolute=1e-4, relative=0.01)

_CHAIN_COUNT = 32
_SAMPLES_PER_CHAIN = 64  # per round
_MIN_ROUND_COUNT = 8
_TRANSITIONS_PER_SAMPLE = 4  # an operator with more is sampled by a rotating subset of them
_OVERHEAD_COST = 2e-7  # per sample and observable, in the units of `CostModel`


class UserSeries(Series):
    """The part that is the same for a variational state and for paths."""

    def __init__(
        self, model: BoseHubbard, definitions: UserObservables, job: Job, chain_count: int
    ) -> None:
        super().__init__(job, chain_count)
        self._model, self._definitions = model, definitions
        self._transitions = definitions.list_all_transitions(model)
        self._off_diagonal_transitions = {
            name: [transition for transition in transitions if transition.shift]
            for name, transitions in self._transitions.items()
        }

    @abstractmethod
    def _count_independent_samples(self, name: str) -> float: ...

    def _sum_diagonal_values(
        self, samples: NDArray[np.uint8], weights: Floats
    ) -> dict[str, Floats]:
        """From `samples` [chain, sample, site], return each observable's sums [chain, ...]."""
        n = samples.reshape(-1, self._model.sites)
        # A rank without chains evaluates one sample, to obtain the shapes.
        inputs = n if len(n) else self._model.mean_field.density.round().astype(np.uint8)[None]
        values = self._definitions.evaluate_diagonal(self._transitions, inputs)
        self.cost += _OVERHEAD_COST * self.chain_count * samples.shape[1] * len(values)
        return {
            name: np.einsum(
                "cs,cs...->c...", weights, rows[: len(n)].reshape(weights.shape + rows.shape[1:])
            )
            for name, rows in values.items()
        }

    def _add_values(self, sums: dict[str, Floats], weights: Floats) -> None:
        self._add_sums(weight=weights, **{f"value:{name}": rows for name, rows in sums.items()})
        self.round_count += 1

    def _compute_estimates(self, goal: Goal | None) -> dict[str, Estimate]:
        estimates = {}
        for name in self._definitions.names:
            estimate = build_jackknife_estimate(self._compute_rows(f"value:{name}", "weight"))
            # As for the built-in observables, allow for one more event if there were few. Its size
            # is the largest coefficient of an operator, and 1 for a function.
            size = max(
                (abs(term[0]) for each in self._transitions.get(name, ()) for term in each.terms),
                default=name in self._definitions.functions,
            )
            change = is_rare(estimate) * size / self._count_independent_samples(name)
            estimates[name] = Estimate(estimate.mean, np.hypot(estimate.error, change))
        return estimates


class UserStateSeries(UserSeries):
    """With r = ψ(n') / ψ(n), the term ⟨n'|O|n⟩ is estimated by r* / (1 + |r|²) on samples of n,
    plus the same on samples of n'. Unlike the local value, this estimator is bounded."""

    def __init__(
        self,
        state: State,
        definitions: UserObservables,
        sampling: SamplingSettings,
        job: Job,
        seed: int,
    ) -> None:
        super().__init__(state.model, definitions, job, _CHAIN_COUNT)
        self._state, self._compiled = state, state.compile()
        settings = sampling.replace(chains=_CHAIN_COUNT)
        self._sampler = Sampler(state.model, settings, job, derive_seed(seed, "user observables"))
        # Re ⟨O⟩ = Re ⟨O†⟩, so the samples of n' take the transitions of the adjoint.
        self._hermitian_transitions = {
            name: [
                transition
                for transition in definitions.list_transitions(
                    operator + operator.adjoint(), state.model
                )
                if transition.shift
            ]
            for name, operator in definitions.operators.items()
        }
        if not job.load_state():
            self._sampler.equilibrate_chains(self._compiled)

    def _add_round(self) -> None:
        sampler, threads = self._sampler, self._job.threads
        samples = sampler.draw_samples(self._compiled, _SAMPLES_PER_CHAIN)
        batch = evaluate_samples(self._compiled, samples, sampler.distribution, threads)
        weights = batch.weight[batch.inverse_indices].reshape(samples.shape[:2])
        sums, evaluation_count = self._sum_diagonal_values(samples, weights), 2.0
        for name, transitions in self._hermitian_transitions.items():
            if transitions:
                sums[name] += (weights * self._estimate_transitions(transitions, samples)).sum(
                    axis=1
                )
                evaluation_count += min(len(transitions), _TRANSITIONS_PER_SAMPLE) / 2
        self._add_values(sums, weights.sum(axis=1))
        sample_cost = evaluation_count * CostModel.from_state(self._state).evaluation_cost
        self.cost += _CHAIN_COUNT * _SAMPLES_PER_CHAIN * sample_cost

    def _estimate_transitions(
        self, transitions: list[Transition], samples: NDArray[np.uint8]
    ) -> Floats:
        """Return the off-diagonal part of the estimator, as [chain, sample]."""
        n, count = samples.reshape(-1, self._model.sites), len(transitions)
        if not len(n):
            return np.zeros(samples.shape[:2])
        period = math.ceil(count / _TRANSITIONS_PER_SAMPLE)
        # Each chain has its own random phases, so the rotation adds noise but no bias.
        chain_indices = np.arange(_CHAIN_COUNT)[self._sampler.local_slice]
        offsets = np.random.default_rng(self.round_count).integers(period, size=_CHAIN_COUNT)
        phases = (offsets[chain_indices, None] + np.arange(_SAMPLES_PER_CHAIN)).ravel() % period
        rows, elements, shifted = [], [], []
        for index, transition in enumerate(transitions):
            selected = np.flatnonzero(phases == index % period)
            values = transition.compute_elements(n[selected])
            rows.append(selected[values != 0])
            elements.append(values[values != 0])
            shifted.append(transition.shift_occupations(n[rows[-1]]))
        logs = self._state.log_amplitude(np.concatenate([n, *shifted]), self._job.threads)
        all_rows = np.concatenate(rows)
        log_ratios = logs[len(n) :] - logs[all_rows]
        terms = (np.concatenate(elements) * np.exp(-1j * log_ratios.imag)).real
        terms /= 2 * np.cosh(log_ratios.real.clip(-700, 700))
        return period * np.bincount(all_rows, terms, len(n)).reshape(samples.shape[:2])

    def _has_enough_samples(self) -> bool:
        return self.round_count >= _MIN_ROUND_COUNT

    def _count_independent_samples(self, name: str) -> float:
        return self.round_count * _CHAIN_COUNT * _SAMPLES_PER_CHAIN

    def _to_tree(self) -> Tree:
        return super()._to_tree() | {"chains": self._sampler.to_tree()}

    def _restore_from_tree(self, tree: Tree) -> None:
        self._sampler.restore_from_tree(tree["chains"])
        super()._restore_from_tree(tree)
