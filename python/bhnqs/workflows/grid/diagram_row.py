"""Computes a row of a phase diagram: all μ at one t. Each sector is solved once for all μ."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

from bhnqs.errors import CalculationError
from bhnqs.grand_canonical import (
    ExactSectorSolver,
    MultilevelSectorSolver,
    SectorChoice,
    SectorSearch,
    estimate_particle_count,
)
from bhnqs.results.diagram import ROW, get_sector_directory
from bhnqs.results.result import Result
from bhnqs.results.storage import store_result
from bhnqs.runtime import Job
from bhnqs.runtime.files import read_json, write_json
from bhnqs.runtime.session import Session, create_output_directory
from bhnqs.settings.commands import PhaseDiagramKeywords
from bhnqs.workflows.analysis.comparison import compare_energies, list_rungs, sum_state
from bhnqs.workflows.analysis.evaluation import build_measured_solution
from bhnqs.workflows.analysis.sectors import build_sector_warnings
from bhnqs.workflows.calculation.driver import draw_seed
from bhnqs.workflows.exact import build_exact_solution
from bhnqs.workflows.request.base import VariationalRequest

type Entry = dict[str, Any]  # an item of `points` in row.json: the result keys that depend on μ


@dataclass(frozen=True, kw_only=True)
class RowRequest(VariationalRequest):
    """`model` has the row's largest μ. The stored settings are those of a sector, without μ."""

    keywords = PhaseDiagramKeywords

    method: str

    @property
    def command(self) -> str:
        return "exact" if self.method == "exact" else "run"

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != "mu"}


def solve_row(
    session: Session, request: RowRequest, mu_values: list[float]
) -> tuple[list[Entry], dict[int, Result]]:
    """Return an entry per μ, and the result of each N in them. Both are empty for a stored row."""
    with session.open_job() as job:
        directory, compare_exact = job.directory, request.compare_exact
        row_path = directory and directory / ROW
        if row_path and row_path.exists() and read_json(row_path)["compared"] == compare_exact:
            return [], {}
        job.load_checkpoint()
        seed = _resolve_seed(request, job.create_stage("seed"))
        solver = _RowSolver(dataclasses.replace(request, seed=seed), job)
        particles, entries_by_mu = (
            estimate_particle_count(request.model.replace(mu=min(mu_values))),
            {},
        )
        for mu in sorted(mu_values):
            entries_by_mu[mu] = solver.compute_entry(mu, particles)
            particles = entries_by_mu[mu]["particles"]
            job.save_checkpoint(dict)
        entries = [entries_by_mu[mu] for mu in mu_values]
        particle_counts = sorted({entry["particles"] for entry in entries})
        results = {particles: solver.build_result(particles) for particles in particle_counts}
        if directory:
            job.flush()
            job.check_lock()
            for particles, result in results.items():
                sector_directory = get_sector_directory(directory, particles)
                with create_output_directory(sector_directory):
                    store_result(result, sector_directory)
            row = {"compared": compare_exact, "points": entries, "sectors": solver.list_sectors()}
            write_json(directory / ROW, row)
        return entries, results


def _resolve_seed(request: RowRequest, job: Job) -> int | None:
    if request.method == "exact":
        return None
    tree = job.load_state() or {"seed": draw_seed() if request.seed is None else request.seed}
    job.save_state(tree)
    return tree["seed"]


class _RowSolver:
    def __init__(self, request: RowRequest, job: Job) -> None:
        self._request, self._job = request, job
        self._is_exact = request.method == "exact"
        self._is_compared = request.compare_exact and not self._is_exact
        self._exact = ExactSectorSolver(request.model, job)
        self._variational = MultilevelSectorSolver(
            request.model,
            request.ansatz,
            request.optimisation,
            request.sampling,
            request.measurement,
            job,
            0 if self._is_exact else request.resolved_seed,
        )
        levels = self._variational.build_levels(request.settle, require_states=True)
        self._search = SectorSearch(request.model, levels)
        # These functions of N are cached, as many μ share a sector.
        self._sum_state = functools.cache(
            lambda n: sum_state(self._variational.solutions[n].state, job.threads)
        )
        self._compute_overlap = functools.cache(
            lambda n: self._sum_state(n).overlap(self._exact.solutions[n])
        )
        self._list_exact_rungs = functools.cache(
            lambda n: list_rungs(self._exact.solutions[n].rungs())
        )

    def compute_entry(self, mu: float, initial_particles: int) -> Entry:
        exact_choice = None
        # Lanczos runs first, so that a model too large for it is rejected before any sampling.
        if self._is_exact or self._is_compared:
            exact_choice = self._exact.find_ground_sector(mu, initial_particles)
        if exact_choice and self._is_exact:
            choice = exact_choice
        else:
            choice = self._search.find_ground_sector(mu, initial_particles)
            is_solved = choice.particles in self._variational.solutions
            if not (is_solved or self._variational.solve_with_classic_state(choice.particles)):
                raise CalculationError(" ".join(self._job.notes))
        entry = {"mu": mu, "particles": choice.particles, **choice.to_dict()}
        entry["notes"] = [*self._job.notes, *build_sector_warnings(choice)]
        if exact_choice and self._is_compared:
            entry |= self._compare_sector(mu, choice.particles, exact_choice)
        return entry

    def build_result(self, particles: int) -> Result:
        if self._is_exact:
            exact, region = self._exact.solutions[particles], self._request.measurement.renyi
            solution = build_exact_solution(exact, exact.observables(), region)
            solution.details["rungs"] = self._list_exact_rungs(particles)
        else:
            sector = self._variational.solutions[particles]
            solution = build_measured_solution(sector.state, sector.measurement)
            solution.steps, solution.converged = sector.steps, sector.converged
            if self._is_compared:
                solution.details["rungs"] = list_rungs(self._sum_state(particles).rungs())
        return solution.build_result(self._request, self._job)

    def list_sectors(self) -> list[dict[str, Any]]:
        if not self._is_exact:
            return self._search.build_table()
        return [
            {"particles": n, "method": "exact", "energy": {"mean": exact.energy, "error": 0.0}}
            for n, exact in sorted(self._exact.solutions.items())
        ]

    def _compare_sector(self, mu: float, particles: int, exact_choice: SectorChoice) -> Entry:
        summed = self._sum_state(particles)
        # If sectors are degenerate, each of them holds a ground state.
        exact_particles = particles if particles in exact_choice.ties else exact_choice.particles
        if particles == exact_particles:
            cutoff = self._variational.solutions[particles].state.model.n_max
            self._exact.raise_cutoff(particles, cutoff)
        exact_energy = self._exact.solutions[exact_particles].energy - mu * exact_particles
        comparison = compare_energies(summed.energy - mu * particles, exact_energy) | {
            "summed_variance": summed.variance,
            "overlap": self._compute_overlap(particles) if particles == exact_particles else 0.0,
            "exact_particles": exact_particles,
            "exact_sector_gap": exact_choice.gap,
        }
        return {"comparison": comparison, "exact_rungs": self._list_exact_rungs(exact_particles)}
