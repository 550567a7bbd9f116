"""Every feature, through the command line and through Python."""

import shlex
import sys

from feature_cases import MEASUREMENTS, STATES, TRAP_RUN, iterate_cases
from processes import BIN_DIRECTORY, ResourceUsage, run_benchmark_function, run_process
from tables import format_duration, format_megabytes, print_header, print_row

# By column, a profiled function of the measurement, minus those of its callees that are excluded.
PROFILED_FUNCTIONS = {
    "Sampling and local energies": "measure._add_chunk - correlations.compute_sums",
    "Sums for all observables but Rényi's": "correlations.compute_sums",
    "Kinetic, interaction and potential energy": "derive._derive_energies",
    "Occupations, density, its variance, entropies": "derive._derive_site_observables",
    "Density and doublon-holon correlations, structure factor": (
        "derive.derive_observables - derive._derive_energies"
        " - derive._derive_site_observables - derive._derive_one_body_observables"
    ),
    "One-body matrix and spectrum, momenta, condensate": "derive._derive_one_body_observables",
    "Jastrow potential": "jastrow.compute_jastrow_observables",
    "Rényi entropy of 4 sites": "renyi.estimate_renyi_entropy",
}


def _format_usage(usage: ResourceUsage) -> list[str]:
    return [format_duration(usage.wall_time), format_megabytes(usage.peak_memory)]


def _format_python_usage(usage: ResourceUsage) -> list[str]:
    return [*_format_usage(usage), format_duration(usage.report["seconds"])]


def benchmark_features(peer_python: str) -> None:
    """Wall time and peak memory of whole processes on one thread, including file output. A run
    optimises its reference, takes 10 steps of 512 samples, and makes the shortest measurement of
    the energy. The defaults are `conv` and U = 16; rows that name an ansatz have U = 24."""
    print_header("Feature", "Input", "CLI", "Memory", "Python", "Memory", "The call alone")
    for feature, inputs in iterate_cases():
        for name, case in inputs.items():
            with print_row(feature, name) as cells:
                cells += _format_usage(case.run_cli())
                cells += _format_python_usage(case.run_python())
    for name, case in MEASUREMENTS.items():
        with print_row("`load`; the CLI shows a finished result", name) as cells:
            cells += _format_usage(case.run_cli(out=case.directory))
            sources = [case.directory]
            usage = run_benchmark_function(
                "time_call", function_name="load", sources=sources, settings={}
            )
            cells += _format_python_usage(usage)


def benchmark_observables(peer_python: str) -> None:
    """The parts of the shortest measurement with all observables, under the profiler, on one core.
    Observables that share their sums are timed together, with any library that they import."""
    states = {f"`conv`, {name}": state for name, state in STATES.items()}
    states[f"`jmb`, {TRAP_RUN.settings['shape']} in a trap"] = TRAP_RUN
    settings = {"target_error": 1e-2, "renyi": "0-3", "seed": 1, "threads": 1}
    print_header("State", *PROFILED_FUNCTIONS)
    for name, state in states.items():
        with print_row(name) as cells:
            usage = run_benchmark_function(
                "profile_measurement", directory=state.directory, settings=settings
            )
            for functions in PROFILED_FUNCTIONS.values():
                total, *excluded = (
                    usage.report[function_name] for function_name in functions.split(" - ")
                )
                cells.append(format_duration(total - sum(excluded)))


def benchmark_start_up(peer_python: str) -> None:
    """The fastest of five whole processes. Target: 0.3 s for the help or an invalid option."""
    print_header("Command", "Time", "Peak memory")
    for program, arguments, status in (
        ("bhnqs", ["--help"], 0),
        ("bhnqs", ["run", "--help"], 0),
        ("bhnqs", ["run", "--U", "x"], 2),
        ("bhnqs", ["run", "--nonsense"], 2),
        ("python", ["-c", "import bhnqs"], 0),
        ("python", ["-c", "from bhnqs import run"], 0),
    ):
        with print_row(f"`{shlex.join([program, *arguments])}`") as cells:
            path = sys.executable if program == "python" else BIN_DIRECTORY / program
            usages = [run_process(path, *arguments, expected_status=status) for _ in range(5)]
            cells += _format_usage(min(usages, key=lambda usage: usage.wall_time))
