"""Timers of bhnqs, each run in a separate process: `timers.py FUNCTION JSON-ARGUMENTS`.

Imports are lazy, so that the time and memory of a process include only the modules that it uses.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any
lazy import pstats
lazy import statistics
lazy from profiling.tracing import Profile

lazy import numpy as np

import bhnqs
lazy from bhnqs.diagonalisation import ground_state
lazy from bhnqs.kernel import get_kernel_name
lazy from bhnqs.optimisation.convergence import Convergence
lazy from bhnqs.optimisation.optimiser import Optimiser
lazy from bhnqs.runtime import Job
lazy from bhnqs.runtime.communicator import create_communicator
lazy from bhnqs.settings import OptimisationSettings, SamplingSettings
lazy from bhnqs.variational.transfer import transfer_classic_factors, transfer_hidden_units

# The functions of the kernel whose work is divided among threads and ranks.
PARALLEL_FUNCTIONS = (
    "draw_samples",
    "find_unique_samples",
    "compute_local_values",
    "accumulate_gram",
    "combine_rows",
    "multiply_vector",
)


def time_call(function_name: str, sources: list[str], settings: dict[str, Any]) -> dict[str, float]:
    """Time one public function of the package, excluding its import."""
    function = getattr(bhnqs, function_name)
    start = time.perf_counter()
    function(*sources, **settings)
    return {"seconds": time.perf_counter() - start}


def profile_measurement(directory: str, settings: dict[str, Any]) -> dict[str, float]:
    """Return the cumulative seconds of each "module.function" that `bhnqs.measure` calls."""
    measure = bhnqs.measure  # imported before profiling
    with Profile() as profile:
        measure(directory, **settings)
    timings = pstats.Stats(profile).stats.items()
    return {f"{Path(file).stem}.{name}": timing[3] for (file, _, name), timing in timings}


def time_sr_step(
    directory: str,
    steps: int,
    side: int | None = None,
    threads: int = 1,
    mpi: bool = False,
    samples: int = 4096,
) -> dict[str, float] | None:
    """Time the median of `steps` SR steps of `samples`, one sweep apart, with default settings.

    One further, profiled step gives the time outside `PARALLEL_FUNCTIONS`. If `side` is given, the
    stored state is first transferred to a square lattice of that side. Only rank 0 returns a value.
    """
    state, job = bhnqs.load(directory).state, Job(threads, create_communicator(mpi))
    if side:
        lattice = bhnqs.Lattice.square(side, side)
        model = bhnqs.BoseHubbard(lattice, U=state.model.U, n_max=state.model.n_max)
        resized = transfer_classic_factors(bhnqs.State(model, state.ansatz), state)
        state = transfer_hidden_units(resized, state)
    settings, sampling = OptimisationSettings(samples=samples), SamplingSettings(sweeps=1)
    convergence = Convergence(state.model.hamiltonian.scales.excitation, budget=1.0)
    optimiser = Optimiser(state, settings, sampling, job, np.random.SeedSequence(0), convergence)
    times = []
    for _ in range(steps):
        start = time.perf_counter()
        optimiser.take_step()
        times.append(time.perf_counter() - start)
    with Profile() as profile:
        optimiser.take_step()
    parallel = tuple(f"_kernel_{get_kernel_name()}.{name}>" for name in PARALLEL_FUNCTIONS)
    timings = pstats.Stats(profile).stats.items()
    serial = sum(timing[2] for (_, _, name), timing in timings if not name.endswith(parallel))
    report = {"seconds": statistics.median(times), "serial_seconds": serial}
    return None if job.communicator.rank else report


def export_reference(directory: str, side: int) -> dict[str, list[float]]:
    """Return a run's J-MB reference as netket_hd.py reads it: ξ, then ν(x, y) for x ≤ y."""
    reference, half = bhnqs.load(directory).state.reference, side // 2 + 1
    potential = reference.jastrow_potential()[0].reshape(side, side)
    shells = [potential[x, y] for x in range(half) for y in range(x, half)]
    return {"values": [reference.blocks["many_body"].item(), *shells]}


def time_diagonalisation(rows: int, columns: int, U: float) -> dict[str, float]:
    """Time the construction of the model and its ground state, as quspin_exact.py does."""
    solve = ground_state  # imported before timing
    start = time.process_time()
    model = bhnqs.BoseHubbard(bhnqs.Lattice.square(rows, columns), U=U, n_max=4)
    energy = solve(model, threads=1).energy
    return {"cpu_s": time.process_time() - start, "energy": energy}


if __name__ == "__main__":
    if report := globals()[sys.argv[1]](**json.loads(sys.argv[2])):
        print(json.dumps(report))
