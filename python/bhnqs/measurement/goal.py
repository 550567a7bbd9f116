"""Decides from the errors of its estimates how much longer a measurement must run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from bhnqs.estimate import Estimate
from bhnqs.settings.targets import Target

_SIGNIFICANCE = 3.0  # in standard errors
_RELATIVE_ROUNDING_ERROR = 1e-12


@dataclass(frozen=True)
class Goal:
    """Costs are in the units of `CostModel`. An array meets a target by its largest error, which a
    relative target compares with its largest entry."""

    required: Mapping[str, Target] = field(default_factory=dict)
    optional: Mapping[str, Target] = field(default_factory=dict)  # pursued up to `budget`
    budget: float = 30.0
    min_cost: float = 0.0

    def select_targets(self, names: Collection[str]) -> Goal:
        required, optional = (
            {name: target for name, target in targets.items() if name in names}
            for targets in (self.required, self.optional)
        )
        return replace(self, required=required, optional=optional)

    def omit_targets(self, names: Collection[str]) -> Goal:
        return self.select_targets({*self.required, *self.optional} - set(names))

    def compute_cost_factor(self, estimates: Mapping[str, Estimate], cost: float) -> float:
        """The factor by which `cost` must grow; at most 1 if the goal is reached.

        A relative target is unreachable for a mean of 0, so it is optional as long as the mean does
        not differ significantly from 0.
        """
        factor = self.min_cost / cost
        for name, target in {**self.optional, **self.required}.items():
            if estimate := estimates.get(name):
                is_nonzero = np.any(abs(estimate.mean) > _SIGNIFICANCE * estimate.error)
                is_required = name in self.required and (target.absolute or is_nonzero)
                needed = _compute_error_ratio(estimate, target) ** 2
                factor = max(factor, needed if is_required else min(needed, self.budget / cost))
        return factor

    def describe_missed_targets(self, estimates: Mapping[str, Estimate]) -> list[str]:
        return [
            f"The relative `target_error` of {name} is not reached, because its value is "
            "consistent with 0; give an absolute error."
            for name, target in self.required.items()
            if name in estimates and _compute_error_ratio(estimates[name], target) > 1
        ]


def is_check_due(count: int) -> bool:
    """Whether `count` has at most four significant binary digits. Checks at these counts are 6 to
    12% apart, and need no state in a checkpoint."""
    return count % (1 << max(count.bit_length() - 4, 0)) == 0


def _compute_error_ratio(estimate: Estimate, target: Target) -> float:
    magnitude = np.max(abs(estimate.mean))
    allowed = max(target.compute_limit(magnitude), _RELATIVE_ROUNDING_ERROR * magnitude, 1e-100)
    return float(np.max(estimate.error) / allowed)
