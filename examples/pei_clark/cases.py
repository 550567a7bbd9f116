"""The calculations of section 6 of Pei and Clark."""

from pathlib import Path
from typing import NamedTuple

COUPLINGS = (1, 16, 23, 32)
CONDENSATE = "bec"  # the reference state alone, which has no parameters to optimise

# The largest α, by reference state and ansatz.
_MAX_ALPHA = {
    "bec": {"A": 4, "B": 4, "C": 2, "HD": 2, "OH": 1},
    "jmb": {"A": 2, "B": 2, "C": 2, "HD": 2, "OH": 1},
}


class Case(NamedTuple):
    U: int
    ansatz: str
    reference: str | None = None
    alpha: int | None = None

    @property
    def name(self) -> str:
        suffix = f"-{self.alpha}-on-{self.reference}" if self.reference else ""
        return f"U={self.U}/{self.ansatz}{suffix}"

    def get_directory(self, output_directory: Path) -> Path:
        return output_directory / self.name


def list_cases(U: int, max_alpha: int) -> list[Case]:
    return [Case(U, name) for name in (CONDENSATE, "jastrow", "jmb")] + [
        Case(U, ansatz, reference, alpha)
        for reference, limits in _MAX_ALPHA.items()
        for ansatz, limit in limits.items()
        for alpha in range(1, min(limit, max_alpha) + 1)
    ]
