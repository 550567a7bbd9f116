"""The solvers of a sector search: a classic state, a network, and projection at two precisions."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

from bhnqs.cutoff_check import estimate_required_cutoff, replace_default_cutoff
from bhnqs.errors import CalculationError, StorageError
from bhnqs.estimate import Estimate
from bhnqs.grand_canonical.search import SectorEnergy, SolverLevel
from bhnqs.measurement import Measurement, measure_state
from bhnqs.model import BoseHubbard
from bhnqs.optimisation import optimise_state
from bhnqs.projection import project_state
from bhnqs.runtime import Job, Tree
from bhnqs.sampling import derive_seed
from bhnqs.settings import Ansatz, MeasurementSettings, OptimisationSettings, SamplingSettings
from bhnqs.settings.projection import ProjectionSettings
from bhnqs.variational import State

# Factors on the setting `effort`, for the optimisation and for the `effort` of `measure_state`.
_SURVEY_OPTIMISATION_EFFORT = 0.3
_SURVEY_MEASUREMENT_EFFORT = 0.3
_VMC_OPTIMISATION_EFFORT = 0.1
_VMC_MEASUREMENT_EFFORT = 2.0
# The target errors by level, in units of t; per site, or per boson if the filling exceeds 1.
_PROJECTION_ERRORS = {"projection": 4e-4, "fine projection": 1e-4}
_MAX_WARM_START_DISTANCE = 0.05  # the relative difference in N; a difference of 1 is always allowed


@dataclass(frozen=True)
class SectorSolution:
    """A sector's optimised state. Its model has no μ."""

    state: State
    measurement: Measurement
    steps: int
    converged: bool

    def to_tree(self) -> Tree:
        return {
            "state": self.state.to_tree(),
            "measurement": dataclasses.asdict(self.measurement),
            "steps": self.steps,
            "converged": self.converged,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> SectorSolution:
        values = tree["measurement"]
        observables = {
            name: Estimate(**estimate) for name, estimate in values["observables"].items()
        }
        values = values | {"energy": Estimate(**values["energy"]), "observables": observables}
        state = State.from_tree(tree["state"])
        return cls(state, Measurement(**values), tree["steps"], tree["converged"])


@dataclass(frozen=True)
class _VariationalMethod:
    name: str  # the name of the stage
    ansatz: Ansatz
    optimisation: OptimisationSettings
    sampling: SamplingSettings
    measurement: MeasurementSettings
    measurement_effort: float


class MultilevelSectorSolver:
    """Solves sectors of `model` for a `SectorSearch`. Each result is stored as a stage of `job`."""

    def __init__(
        self,
        model: BoseHubbard,
        ansatz: Ansatz,
        optimisation: OptimisationSettings,
        sampling: SamplingSettings,
        measurement: MeasurementSettings,
        job: Job,
        seed: int,
    ) -> None:
        self._model, self._job, self._seed = model, job, seed
        self._ansatz, self._optimisation = ansatz, optimisation
        self._sampling, self._measurement = sampling, measurement
        self._survey_solutions: dict[int, SectorSolution] = {}
        self.solutions: dict[int, SectorSolution] = {}  # by N, with `ansatz`

    def build_levels(self, project: bool, require_states: bool) -> list[SolverLevel]:
        """With `project`, include the projection levels if the model has hopping. With
        `require_states`, solve the best sector with `ansatz` even if the survey is decisive.
        """
        levels = [
            SolverLevel("survey", self._run_survey),
            SolverLevel("vmc", self._run_vmc, is_optional=not require_states),
        ]
        if project and not self._model.hamiltonian.is_diagonal:
            for name in _PROJECTION_ERRORS:
                solve_sector = functools.partial(self._run_projection, name)
                get_target_error = functools.partial(self._get_target_error, name)
                levels.append(SolverLevel(name, solve_sector, True, get_target_error))
        return levels

    def solve_with_classic_state(self, particles: int) -> bool:
        """Add a `jmb` state to `solutions`, for a sector in which `ansatz` failed.

        Return whether this succeeded.
        """
        optimisation = self._optimisation.select_step_settings()
        settings = Ansatz("jmb"), optimisation, SamplingSettings(), self._measurement
        method = _VariationalMethod("classic", *settings, _VMC_MEASUREMENT_EFFORT)
        if not self._solve_variationally(method, particles, self.solutions):
            return False
        self._job.add_note(f"The state of N = {particles} therefore uses `ansatz='jmb'`.")
        return True

    def _run_survey(self, particles: int) -> SectorEnergy | None:
        effort = _SURVEY_OPTIMISATION_EFFORT * self._optimisation.effort
        optimisation = self._optimisation.select_step_settings().replace(effort=effort)
        measurement = MeasurementSettings(observables=False)
        settings = Ansatz("jmb"), optimisation, SamplingSettings(), measurement
        method = _VariationalMethod("survey", *settings, _SURVEY_MEASUREMENT_EFFORT)
        return self._solve_variationally(method, particles, self._survey_solutions)

    def _run_vmc(self, particles: int) -> SectorEnergy | None:
        effort = _VMC_OPTIMISATION_EFFORT * self._optimisation.effort
        optimisation = self._optimisation.replace(effort=effort)
        settings = self._ansatz, optimisation, self._sampling, self._measurement
        method = _VariationalMethod("vmc", *settings, _VMC_MEASUREMENT_EFFORT)
        return self._solve_variationally(method, particles, self.solutions)

    def _solve_variationally(
        self, method: _VariationalMethod, particles: int, solutions: dict[int, SectorSolution]
    ) -> SectorEnergy | None:
        """Add the sector to `solutions`. If a warm start fails, repeat without it."""
        optimise = functools.partial(self._optimise_sector, method, particles)
        initial = self._find_warm_start(particles, method.ansatz, solutions)
        tree = self._run_stage(method.name, particles, functools.partial(optimise, initial))
        if tree is None and initial:
            name = f"{method.name} afresh"
            tree = self._run_stage(name, particles, functools.partial(optimise, None))
        if tree is None:
            return None
        solution = solutions[particles] = SectorSolution.from_tree(tree)
        measured = solution.measurement
        return SectorEnergy(
            measured.energy, _estimate_variational_bias(solution.state.model, measured.variance)
        )

    def _optimise_sector(
        self, method: _VariationalMethod, particles: int, initial: State | None, job: Job, seed: int
    ) -> Tree:
        """Optimise and measure a state, and repeat while its default cutoff has to be raised."""
        sector, sampling = self._model.replace(mu=None, particles=particles), method.sampling
        effort = method.measurement_effort * self._optimisation.effort
        while True:
            settings = method.ansatz, method.optimisation, sampling
            result = optimise_state(sector, *settings, job, seed, initial)
            state, stage = result.state, job.create_stage("measure")
            measured = measure_state(state, sampling, method.measurement, stage, seed, effort)
            cutoff = estimate_required_cutoff(
                state, measured.observables, measured.variance, sampling, job, seed
            )
            if cutoff <= sector.n_max or not result.step_count:
                return SectorSolution(
                    state, measured, result.step_count, result.is_converged
                ).to_tree()
            sector, initial = replace_default_cutoff(sector, cutoff), state
            job = job.create_stage(f"n_max={cutoff}")

    def _find_warm_start(
        self, particles: int, ansatz: Ansatz, solutions: dict[int, SectorSolution]
    ) -> State | None:
        """Return the state of `ansatz` with the nearest N, if it is near enough.

        A state with fewer than two bosons or holes is skipped, because it has no correlations.
        """
        model = self._model
        limit = model.sites * model.n_max - 1 if model.has_explicit_cutoff else math.inf
        max_distance = max(1, _MAX_WARM_START_DISTANCE * particles)
        matching = [
            n for n, solution in solutions.items() if solution.state.ansatz.name == ansatz.name
        ]
        near = [n for n in matching if 1 < n < limit and abs(n - particles) <= max_distance]
        return solutions[min(near, key=lambda n: abs(n - particles))].state if near else None

    def _get_target_error(self, name: str, particles: int) -> float:
        hopping = self._model.hamiltonian.scales.hopping
        return _PROJECTION_ERRORS[name] * hopping * max(particles, self._model.sites)

    def _run_projection(self, name: str, particles: int) -> SectorEnergy | None:
        solutions = self.solutions.get(particles), self._survey_solutions.get(particles)
        guides = [solution for solution in solutions if solution and solution.state.is_positive]
        if not guides:
            return None
        guide = min(guides, key=lambda solution: solution.measurement.variance)
        error = self._get_target_error(name, particles) / self._model.sites
        settings = ProjectionSettings(target_error=error, observables=False)

        def project_sector(job: Job, seed: int) -> Tree:
            projection = project_state(guide.state, settings, job, seed, guide.measurement.energy)
            return {"energy": vars(projection.energy)}

        if (tree := self._run_stage(name, particles, project_sector)) is None:
            return None
        for note in tree["notes"]:
            self._job.add_note(f"The {name} of N = {particles}: {note}")
        return SectorEnergy(Estimate(**tree["energy"]))

    def _run_stage(
        self, name: str, particles: int, solve_sector: Callable[[Job, int], Tree]
    ) -> Tree | None:
        """Return the result of `solve_sector(job, seed)`, from the checkpoint if it is stored.

        If the calculation failed, add a note and return None.
        """
        name, notes = f"N={particles}/{name}", list[str]()
        job = self._job.create_auxiliary_stage(name, notes)
        if (tree := job.load_state()) is None:
            try:
                tree = solve_sector(job, int(derive_seed(self._seed, name).generate_state(1)[0]))
            except StorageError:
                raise
            except CalculationError as error:
                tree = {"failure": str(error)}
            job.finalise_stage(tree := tree | {"notes": notes})
        if "failure" in tree:
            self._job.add_note(f"{name} failed: {tree['failure']}")
            return None
        return tree


def _estimate_variational_bias(model: BoseHubbard, variance: float) -> float:
    """Estimate the variational energy error Var(H) / Δ, where Δ is the mean excitation energy.

    The excitation energies range from about zt to `scales.excitation`. Their geometric mean tends
    to underestimate Δ, so the result is conservative, but it is not a rigorous bound.
    """
    highest = model.hamiltonian.scales.excitation
    lowest = max(model.hamiltonian.scales.band, 1e-4 * highest)
    return variance / math.sqrt(highest * lowest)
