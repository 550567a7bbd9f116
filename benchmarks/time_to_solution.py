"""The time to reach a given energy or statistical error."""

from benchmark_cases import LARGEST_EXACT, MOTT_GUIDE, Case, get_training_case
from peer_runs import run_netket, run_peer
from processes import run_benchmark_function
from tables import format_duration, format_megabytes, format_ratio, print_header, print_row

SAMPLER_CASES = {"HD": (100, 2e-4), "conv": (30, 6e-5)}  # training steps and `target_error`
METROPOLIS_SWEEPS = (1, 2, 4, 8)
PAPER_ENERGY = -0.5721  # per site on 10x10 at U = 16 (Pei and Clark)
SEEDS = (1, 2, 3, 4, 5)
SHORT_RUN = Case(
    "run", shape="10x10", U=16, n_max=4, steps=10, samples=768, target_error=1e-3, observables=False
)
PROJECTION = Case("project", MOTT_GUIDE, target_error=5e-5, observables=False)
# A higher temperature is cheaper, but thermal holes and particles bias the energy. Their density is
# lowest with μ in the middle of the Mott gap.
_TUNED_OPTIONS = "--T 0.8 --mu-over-U 0.42"
ALPS_OPTIONS = {
    "directed loops, T = 0.5": "--app dirloop_sse --sweeps 75000 --thermalisation 1000",
    "tuned directed loops, T = 0.8": (
        f"--app dirloop_sse {_TUNED_OPTIONS} --sweeps 12000 --thermalisation 200"
    ),
    "tuned worm, T = 0.8": f"--app worm {_TUNED_OPTIONS} --sweeps 300000 --skip 30",
}


def _format_estimate(mean: float, error: float) -> str:
    return f"{mean:.5f} ± {error:.5f}"


def _measure_sample_rate(state: Case, error: float, **sampling: object) -> float:
    case = Case("measure", state, target_error=error, observables=False, **sampling)
    seconds = case.run_python().report["seconds"]
    return case.result["samples"] / case.result["autocorrelation_time"] / seconds


def benchmark_samplers(peer_python: str) -> None:
    """Independent energy samples per second on 10x10 at U = 32, on one core, without start-up.
    Each rate has the relative error of its autocorrelation time, about 1/8. Target: the default
    sampler 3 times as fast as plain Metropolis at its best `--sweeps`."""
    metropolis_names = [f"Metropolis, {sweeps}" for sweeps in METROPOLIS_SWEEPS]
    print_header("Ansatz", "Thinned", *metropolis_names, "Over the best")
    for ansatz, (steps, error) in SAMPLER_CASES.items():
        with print_row(ansatz) as cells:
            state = get_training_case(10, 32, ansatz, steps)
            thinned_rate = _measure_sample_rate(state, error)
            metropolis_rates = [
                _measure_sample_rate(state, error, sampler="metropolis", sweeps=sweeps)
                for sweeps in METROPOLIS_SWEEPS
            ]
            cells += [f"{rate:.0f}" for rate in (thinned_rate, *metropolis_rates)]
            cells += [format_ratio(thinned_rate / max(metropolis_rates))]


def benchmark_time_to_energy(peer_python: str) -> None:
    """The time of a whole command whose energy is two standard errors below -0.5721 per site: 10
    steps of `conv` on 10x10 at U = 16 with n_max = 4, on one core. Target: less than NetKet's time
    for import and compilation."""
    print_header("Program", "CPU time", "Wall time", "Energy per site", "Reached", "Peak memory")
    for seed in SEEDS:
        with print_row(f"bhnqs, seed {seed}") as cells:
            case = SHORT_RUN.replace(seed=seed)
            usage, energy = case.run_cli(), case.result["energy_per_site"]
            is_reached = energy["mean"] + 2 * energy["error"] < PAPER_ENERGY
            cells += [format_duration(usage.cpu_time), format_duration(usage.wall_time)]
            cells += [_format_estimate(**energy), "yes" if is_reached else "**no**"]
            cells += [format_megabytes(usage.peak_memory)]
    with print_row("NetKet, expert HD: import and compilation") as cells:
        usage = run_netket(peer_python, 10, 16, "HD", "expert")
        seconds = usage.report["import_cpu_s"] + usage.report["jit_cpu_s"]
        cells += [format_duration(seconds), "", "", "", format_megabytes(usage.peak_memory)]


def benchmark_exact(peer_python: str) -> None:
    """The ground state at unit filling, U = 16 and n_max = 4, with symmetries, on one core.
    Targets: 4x3 3 times as fast as QuSpin, without start-up; 4x4 within 60 s and 4 GB."""
    print_header("Program", "Lattice", "CPU time", "Energy", "Peak memory")
    for name, solve in (
        ("bhnqs", lambda: run_benchmark_function("time_diagonalisation", rows=4, columns=3, U=16)),
        ("QuSpin", lambda: run_peer(peer_python, "quspin_exact.py", 4, 3, 16)),
    ):
        with print_row(name, "4x3") as cells:
            usage = solve()
            cells += [format_duration(usage.report["cpu_s"]), f"{usage.report['energy']:.9f}"]
            cells += [format_megabytes(usage.peak_memory)]
    with print_row(
        "`bhnqs exact`, whole, with observables", LARGEST_EXACT.settings["shape"]
    ) as cells:
        usage, energy = LARGEST_EXACT.run_cli(), LARGEST_EXACT.result["energy"]["mean"]
        cells += [
            format_duration(usage.cpu_time),
            f"{energy:.9f}",
            format_megabytes(usage.peak_memory),
        ]


def benchmark_efficiency(peer_python: str) -> None:
    """Error² × CPU time of the exact energy per site on 10x10 at U = 32. For bhnqs the time is that
    of two whole commands, `run --effort 0.05` and `project --target-error 5e-5`; for ALPS, that of
    its sampling program. Target: 1000 times less than ALPS's directed loops at T = 0.5."""
    print_header(
        "Program", "Energy per site", "CPU time", "Error² × time", "Over bhnqs", "Peak memory"
    )
    bhnqs_cost = float("nan")
    with print_row("bhnqs") as cells:
        usages = MOTT_GUIDE.run_cli(), PROJECTION.run_cli()
        energy = PROJECTION.result["energy_per_site"]
        times = [usage.cpu_time for usage in usages]
        bhnqs_cost = energy["error"] ** 2 * sum(times)
        cells += [_format_estimate(**energy), " + ".join(map(format_duration, times))]
        cells += [f"{bhnqs_cost:.1e} s", "1"]
        cells += [format_megabytes(max(usage.peak_memory for usage in usages))]
    for name, options in ALPS_OPTIONS.items():
        with print_row(f"ALPS, {name}") as cells:
            usage = run_peer(peer_python, "alps_bh.py", *options.split())
            report = usage.report
            cost = report["error"] ** 2 * report["cpu_s"]
            cells += [_format_estimate(report["energy_per_site"], report["error"])]
            cells += [
                format_duration(report["cpu_s"]),
                f"{cost:.1e} s",
                format_ratio(cost / bhnqs_cost),
            ]
            cells += [format_megabytes(usage.peak_memory)]
