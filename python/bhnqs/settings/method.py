"""The settings of the variational method: the state, its optimisation and its measurement."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from bhnqs.settings.declaration import Converted, Settings, declare_setting
from bhnqs.settings.parsers import parse_region
from bhnqs.settings.targets import TargetErrors, TargetProperties, declare_target_error

ANSATZES = ("gutzwiller", "mb", "jastrow", "jmb", "naive", "OH", "HD", "A", "B", "C", "conv")

Region = Converted[str | Iterable[int] | None, tuple[int, ...] | None]


def declare_region(may_change: bool) -> Any:
    return declare_setting(
        None,
        "Also compute the Rényi-2 entropy of these sites, as in 0-3,8.",
        parser=parse_region,
        metavar="SITES",
        may_change=may_change,
        sweepable=False,
    )


@dataclass(frozen=True)
class _AnsatzName(Settings):
    name: str = declare_setting("conv", "The variational state.", choices=ANSATZES, key="ansatz")


@dataclass(frozen=True, kw_only=True)
class AnsatzOptions(Settings):
    """The fields of `Ansatz` that commands accept as keywords of the same name."""

    alpha: int | None = declare_setting(None, "Hidden units per site.", minimum=1)
    hidden: int | None = declare_setting(None, "Total number of hidden units.", minimum=1)
    filters: int | None = declare_setting(None, "Filters of conv.", minimum=1)
    window: int | None = declare_setting(
        None, "Diameter of a filter of conv; odd.", minimum=1, odd=True
    )
    depth: int | None = declare_setting(
        None, "2 doubles the filters of conv and widens them.", minimum=1, maximum=2
    )
    backflow: bool | None = declare_setting(
        None, "Let the filters of conv dress the charges of a Jastrow factor. Default: on."
    )
    reference: str | None = declare_setting(
        None, "The state that the hidden units multiply.", choices=("flat", "bec", "jmb")
    )
    freeze_reference: bool | None = declare_setting(
        None, "Keep the reference fixed while the hidden units are optimised."
    )
    parameter_type: str = declare_setting(
        "real", "The numeric type of the weights.", choices=("real", "complex", "imaginary")
    )
    symmetric: bool = declare_setting(True, "Share parameters as the model's symmetry allows.")
    hidden_values: str | None = declare_setting(
        None, "The values of a hidden unit: 0 and 1, or ±1.", choices=("01", "pm1")
    )


@dataclass(frozen=True)
class Ansatz(AnsatzOptions, _AnsatzName):
    """The form of the variational state, as in `Ansatz("HD", alpha=2)`."""

    title = "Ansatz"


@dataclass(frozen=True, kw_only=True)
class OptimisationSettings(Settings):
    title = "Optimisation"

    steps: int | None = declare_setting(
        None,
        "Optimisation steps, excluding those of the reference state. Default: until converged.",
        minimum=0,
        may_change=True,
    )
    effort: float = declare_setting(
        1.0,
        "Factor on the optimisation's compute budget. A larger value gives a lower energy.",
        above=0,
        may_change=True,
    )
    tolerance: float | None = declare_setting(
        None,
        "Converged when doubling the effort lowers the energy by less than this fraction of the "
        "kinetic energy.",
        above=0,
    )
    samples: int | None = declare_setting(
        None, "Samples per step. Default: increased during the optimisation.", minimum=2
    )
    optimiser: str = declare_setting(
        "sr", "Stochastic reconfiguration, or plain gradient descent.", choices=("sr", "sgd")
    )
    learning_rate: float | None = declare_setting(None, "Factor on each parameter update.", above=0)
    diagonal_shift: float | None = declare_setting(None, "Added to the diagonal of S.", minimum=0)
    max_change: float | None = declare_setting(
        None, "Trust region: the maximum change of the state in one step.", above=0
    )
    probe_weight: float | None = declare_setting(
        None, "Weight of the tempered chains, which sample rare configurations.", minimum=0, below=1
    )
    solver: str | None = declare_setting(
        None, "The linear solver for the SR equations.", choices=("dense", "minsr", "iterative")
    )

    def select_step_settings(self) -> Self:
        """Return these settings with the default stopping criterion, for an auxiliary stage."""
        return self.replace(steps=None, tolerance=None)


@dataclass(frozen=True, kw_only=True)
class SamplingSettings(Settings):
    title = "Sampling"

    sweeps: float | None = declare_setting(
        None, "Sweeps, of one proposal per site, between samples.", minimum=0.01
    )
    chains: int | None = declare_setting(
        None, "Markov chains, over all threads and ranks.", minimum=1
    )
    sampler: str | None = declare_setting(
        None, "The sampling algorithm.", choices=("thinned", "metropolis", "site")
    )
    blur: float | None = declare_setting(
        None, "The probability that a sample is displaced by one hop.", minimum=0, below=1
    )
    exponent: float | None = declare_setting(
        None, "Samples are drawn from |ψ|^exponent, and reweighted to |ψ|².", above=0, maximum=2
    )


@dataclass(frozen=True, kw_only=True)
class MeasurementSettings(Settings, TargetProperties):
    title = "Measuring"

    target_error: TargetErrors = declare_target_error()
    renyi: Region = declare_region(may_change=False)
    observables: bool = declare_setting(True, "Measure the observables as well as the energy.")
