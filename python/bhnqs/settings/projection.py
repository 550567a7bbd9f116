"""The settings of projection by Green's function Monte Carlo."""

from dataclasses import dataclass

from bhnqs.settings.declaration import Settings, declare_setting
from bhnqs.settings.method import Region, declare_region
from bhnqs.settings.targets import TargetErrors, TargetProperties, declare_target_error


@dataclass(frozen=True, kw_only=True)
class ProjectionSettings(Settings, TargetProperties):
    title = "Projecting"

    target_error: TargetErrors = declare_target_error(
        "Default: 1e-4 t, or less if the additional cost is small."
    )
    observables: bool = declare_setting(
        True, "Measure the observables as well as the energy.", may_change=True
    )
    renyi: Region = declare_region(may_change=True)
    walkers: int | None = declare_setting(None, "Walkers in each population.", minimum=2)
    populations: int | None = declare_setting(
        None, "Independent populations, over all threads and ranks.", minimum=1, maximum=2**20
    )
    projection_time: float | None = declare_setting(
        None, "The imaginary time by which the guide is projected.", above=0
    )
    resampling_interval: float | None = declare_setting(
        None, "The maximum imaginary time between checks whether to resample the walkers.", above=0
    )
    repair: bool = declare_setting(
        True,
        "Correct a guiding wavefunction that underestimates rare configurations, instead of "
        "rejecting it.",
    )
