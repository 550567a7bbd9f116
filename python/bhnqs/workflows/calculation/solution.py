"""The output of a solver, and its conversion to a `Result`."""

from dataclasses import dataclass, field
from typing import Any

import bhnqs
from bhnqs.estimate import Estimate
from bhnqs.kernel import get_kernel_name
from bhnqs.model import BoseHubbard
from bhnqs.results.result import Result
from bhnqs.runtime import Job
from bhnqs.runtime.files import convert_to_json_types
from bhnqs.variational import State
from bhnqs.workflows.request.base import Request
from bhnqs.workflows.request.model import describe_model


@dataclass(kw_only=True)
class Solution:
    """The quantities that a solver computes. Energies are totals, not per site."""

    model: BoseHubbard  # with the final particle number and cutoff
    energy: Estimate
    observables: dict[str, Estimate]
    state: State | None = None  # the variational state, which is stored with the result
    guide: State | None = None  # the guiding wavefunction of a projection, which is not stored
    reference_energy: Estimate | None = None
    variance: float | None = None
    v_score: float | None = None
    acceptance: float | None = None
    autocorrelation_time: float | None = None
    r_hat: float | None = None
    samples: int | None = None
    steps: int | None = None
    converged: bool | None = None
    resolved_settings: dict[str, Any] = field(default_factory=dict)  # chosen by the solver
    details: dict[str, Any] = field(default_factory=dict)  # further keys of result.json

    def build_result(self, request: Request, job: Job) -> Result:
        model, state, requested = self.model, self.state or self.guide, request.to_dict()
        particles = None if model.is_grand_canonical else model.particles
        settings = requested | describe_model(model)
        settings |= {"particles": particles, "n_max": model.n_max}
        settings |= state.ansatz.to_dict() if state else {}
        settings |= self.resolved_settings | {"threads": job.threads}
        return Result(
            command=request.command,
            settings=convert_to_json_types(settings),
            requested=convert_to_json_types(requested),
            sites=model.sites,
            particles=particles,
            n_max=model.n_max,
            parameters=state.parameter_count if state else None,
            energy=self.energy,
            energy_per_site=self.energy / model.sites,
            reference_energy_per_site=self.reference_energy and self.reference_energy / model.sites,
            variance_per_site=None if self.variance is None else self.variance / model.sites,
            v_score=self.v_score,
            acceptance=self.acceptance,
            autocorrelation_time=self.autocorrelation_time,
            r_hat=self.r_hat,
            samples=self.samples,
            steps=self.steps,
            converged=self.converged,
            seed=request.seed,
            version=bhnqs.__version__,
            kernel=get_kernel_name() if state else None,
            threads=job.threads,
            ranks=job.communicator.size,
            seconds=round(job.elapsed_seconds, 3),
            notes=job.notes,
            details=self.details,
            observables=self.observables,
            history=job.history,
            directory=job.directory,
            stored_state=self.state,
        )
