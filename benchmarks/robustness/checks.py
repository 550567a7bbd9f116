"""Solves one model with default settings, and compares the results with an independent value."""

import time
from dataclasses import dataclass, field

import numpy as np

import bhnqs
from robustness.models import Settings

MAX_ENERGY_EXCESS = 2e-3  # (energy of `run` - ground-state energy) / |kinetic energy|
MAX_LARGE_MODEL_ENERGY_EXCESS = 6e-3
MAX_DEVIATION = 4.0  # standard errors
MAX_OBSERVABLE_DEVIATION = 5.0
MAX_DENSITY_DIFFERENCE = 0.03  # between two seeds, in excess of MAX_DEVIATION errors


@dataclass
class Outcome:
    """`errors` and `energy_excess` are relative to the kinetic energy."""

    failures: list[str] = field(default_factory=list)
    energy_excess: float | None = None
    deviations: dict[str, float] = field(default_factory=dict)  # by command, in standard errors
    errors: dict[str, float] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # By name, for each entry that has a statistical error.
    observable_deviations: dict[str, list[float]] = field(default_factory=dict)

    def run_command(
        self, command: str, *arguments: object, **settings: object
    ) -> bhnqs.Result | None:
        """The result of `bhnqs.<command>` on one thread, or None after recording its failure."""
        start = time.process_time()
        try:
            result = getattr(bhnqs, command)(*arguments, threads=1, **settings)
        except (bhnqs.CalculationError, bhnqs.Stopped) as error:
            self.failures.append(f"{command} failed: {error}")
            return None
        finally:
            self.seconds[command] = self.seconds.get(command, 0) + time.process_time() - start
        self.notes += result.notes
        return result

    def check_deviation(self, name: str, difference: float, error: float, kinetic: float) -> None:
        self.deviations[name], self.errors[name] = difference / error, error / kinetic
        if abs(difference) > MAX_DEVIATION * error:
            self.failures.append(f"{name} deviates by {difference / error:+.3g} standard errors")

    def check_energy_excess(self, energy_excess: float, limit: float) -> None:
        self.energy_excess = energy_excess
        if energy_excess > limit:
            self.failures.append(
                f"the energy of run is too high by {energy_excess:.2%} of the kinetic energy"
            )


def check_small_model(model: Settings, seed: int, timeout: float, project: bool = True) -> Outcome:
    """Compare `run` with the full sum of its state, and `run` and `project` with `exact`."""
    outcome, settings = Outcome(), {"seed": seed, "time_limit": timeout}
    result = outcome.run_command("run", **model, **settings, compare_exact=True)
    if result is None:
        return outcome
    exact = bhnqs.exact(result.state.model, n_max=result.n_max, threads=1)
    kinetic = abs(exact.observables["kinetic_energy"].mean)
    summed_energy = result.comparison["summed_energy"]
    outcome.check_energy_excess((summed_energy - exact.energy.mean) / kinetic, MAX_ENERGY_EXCESS)
    difference = result.energy.mean - summed_energy
    outcome.check_deviation("run", difference, result.energy.error, kinetic)
    if project and (projection := outcome.run_command("project", result, **settings)):
        energy = projection.energy
        outcome.check_deviation("project", energy.mean - exact.energy.mean, energy.error, kinetic)
    return outcome


def check_ground_state(model: Settings, seed: int, timeout: float, _: bool = True) -> Outcome:
    """Compare `solve` with `exact`, including the Rényi entropy of a quarter of the sites."""
    outcome = Outcome()
    region = range(bhnqs.exact(**model, threads=1).sites // 4 or 1)
    settings = {"method": "vmc", "renyi": region, "seed": seed, "time_limit": timeout}
    if (result := outcome.run_command("solve", **model, **settings)) is None:
        return outcome
    exact = bhnqs.exact(**model | {"n_max": result.n_max}, renyi=region, threads=1)
    for name, expected in (exact.observables | {"energy": exact.energy}).items():
        if not (actual := (result.observables | {"energy": result.energy}).get(name)):
            outcome.failures.append(f"{name} is omitted")
            continue
        difference = actual - expected
        mean, error = np.ravel(difference.mean), np.ravel(difference.error)
        has_error = np.maximum(abs(mean), error) > 1e-9
        if deviations := (mean[has_error] / error[has_error].clip(1e-12)).tolist():
            outcome.observable_deviations[name] = deviations
        if abs(largest := max(deviations, key=abs, default=0)) > MAX_OBSERVABLE_DEVIATION:
            outcome.failures.append(f"{name} deviates by {largest:+.3g} standard errors")
    return outcome


def check_large_model(model: Settings, seed: int, timeout: float, project: bool = True) -> Outcome:
    """Compare two seeds of `run` with each other, and with `project` on the first state."""
    outcome = Outcome()
    first, second = (
        outcome.run_command("run", **model, seed=2 * seed + offset, time_limit=timeout)
        for offset in range(2)
    )
    if not (first and second):
        return outcome
    kinetic = abs(first.observables["kinetic_energy"].mean)
    energy_difference = abs(first.energy.mean - second.energy.mean) / kinetic
    if energy_difference > MAX_ENERGY_EXCESS:
        outcome.failures.append(
            f"two seeds differ by {energy_difference:.2%} of the kinetic energy"
        )
    first_density, second_density = first.observables["density"], second.observables["density"]
    error = np.hypot(first_density.error, second_density.error)
    excess = abs(first_density.mean - second_density.mean) - MAX_DEVIATION * error
    if excess.max() > MAX_DENSITY_DIFFERENCE:
        outcome.failures.append(f"the densities of two seeds differ by over {excess.max():.2g}")
    settings = {"seed": seed, "time_limit": timeout, "target_error": 3e-4}
    if project and (projection := outcome.run_command("project", first, **settings)):
        energy_excess = max(first.energy.mean, second.energy.mean) - projection.energy.mean
        outcome.check_energy_excess(energy_excess / kinetic, MAX_LARGE_MODEL_ENERGY_EXCESS)
    return outcome
