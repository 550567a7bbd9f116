"""Distinguishes a diverging optimisation from a noisy one."""

import math
from dataclasses import dataclass

from bhnqs.optimisation.batch_statistics import BatchStatistics
from bhnqs.runtime import Tree

_DECAY = 0.9
_MAX_VARIANCE_RATIO = 8
_MAX_CONSECUTIVE_OUTLIER_COUNT = 4  # one rare sample can make one step an outlier, but not several


@dataclass
class DivergenceDetector:
    """Moving averages over the steps that are not outliers, and a count of consecutive outliers."""

    energy_scale: float
    energy: float | None = None
    log_variance: float = 0.0
    consecutive_outlier_count: int = 0

    def is_within_thresholds(self, statistics: BatchStatistics) -> bool:
        """Whether `statistics` are finite, and the variance or the energy is near its average."""
        energy, variance = float(statistics.energy.real), statistics.variance
        if not math.isfinite(energy + variance):
            return False
        if self.energy is None:
            return True
        mean_variance = math.exp(self.log_variance)
        max_variance = _MAX_VARIANCE_RATIO * mean_variance + (0.03 * self.energy_scale) ** 2
        return variance <= max_variance or energy <= self.energy + 0.2 * math.sqrt(mean_variance)

    def detect_divergence(self, statistics: BatchStatistics) -> bool:
        """Record a step as normal or as an outlier, and return whether to roll back."""
        if not self.is_within_thresholds(statistics):
            self.consecutive_outlier_count += 1
            is_persistent = self.consecutive_outlier_count >= _MAX_CONSECUTIVE_OUTLIER_COUNT
            return is_persistent or not math.isfinite(statistics.variance)
        energy = float(statistics.energy.real)
        log_variance = math.log(statistics.variance + (1e-6 * self.energy_scale) ** 2)
        if self.energy is not None:
            energy = _DECAY * self.energy + (1 - _DECAY) * energy
            log_variance = _DECAY * self.log_variance + (1 - _DECAY) * log_variance
        self.energy, self.log_variance, self.consecutive_outlier_count = energy, log_variance, 0
        return False

    def to_tree(self) -> Tree:
        count = self.consecutive_outlier_count
        return {"energy": self.energy, "log_variance": self.log_variance, "outlier_count": count}

    def restore_from_tree(self, tree: Tree) -> None:
        self.energy, self.log_variance = tree["energy"], tree["log_variance"]
        self.consecutive_outlier_count = tree["outlier_count"]
