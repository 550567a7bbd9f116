"""Every setting, declared once. No module here imports NumPy, so that `--help` starts quickly."""

from bhnqs.settings.declaration import (
    Declaration,
    Settings,
    collect_declarations,
    declare_setting,
    reject_unknown_keys,
)
from bhnqs.settings.execution import ExecutionSettings, SeedSettings
from bhnqs.settings.method import (
    Ansatz,
    MeasurementSettings,
    OptimisationSettings,
    SamplingSettings,
)

__all__ = [
    "Ansatz",
    "Declaration",
    "ExecutionSettings",
    "MeasurementSettings",
    "OptimisationSettings",
    "SamplingSettings",
    "SeedSettings",
    "Settings",
    "collect_declarations",
    "declare_setting",
    "reject_unknown_keys",
]
