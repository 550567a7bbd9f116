"""The energy per site of the square lattice from the worm or directed-loop QMC of ALPS."""

import argparse
import contextlib
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pyalps


def run_simulation(options: argparse.Namespace) -> dict[str, float]:
    """Run ALPS in the working directory. `cpu_s` covers only its sampling program."""
    mu, sites = options.mu_over_U * options.U, options.side**2
    parameters = {
        "LATTICE": "square lattice", "L": options.side, "MODEL": "boson Hubbard", "Nmax": 4,
        "t": 1.0, "U": options.U, "mu": mu, "T": options.T, "NONLOCAL": 0, "SEED": options.seed,
        "SWEEPS": options.sweeps, "THERMALIZATION": options.thermalisation, "SKIP": options.skip,
    }  # fmt: skip
    job = pyalps.writeInputFiles("job", [parameters])
    program = Path(sys.executable).with_name(options.app)
    command = [program, "--Tmin", "1", "--Tmax", "2", job]
    subprocess.run(command, capture_output=True, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    datasets = pyalps.loadMeasurements(pyalps.getResultFiles(prefix="job"), ["Energy", "Density"])
    observables = {
        dataset.props["observable"]: dataset.y[0] for dataset in pyalps.flatten(datasets)
    }
    energy, density = observables["Energy"], observables["Density"]
    return {
        "energy_per_site": energy.mean / sites + mu * density.mean,  # ALPS reports <H - mu N>
        "error": energy.error / sites,
        "density": density.mean,
        "cpu_s": usage.ru_utime + usage.ru_stime,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--app", choices=["worm", "dirloop_sse"], default="worm")
    parser.add_argument("--side", type=int, default=10)
    parser.add_argument("--U", type=float, default=32.0)
    parser.add_argument("--mu-over-U", type=float, default=0.37)
    parser.add_argument("--T", type=float, default=0.5)
    parser.add_argument("--sweeps", type=int, default=20000)
    parser.add_argument("--thermalisation", type=int, default=2000)
    parser.add_argument("--skip", type=int, default=1, help="sweeps between measurements")
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        print(json.dumps(run_simulation(parser.parse_args())))
