"""The scaling forms of a ground state at the tip of a Mott lobe: 3D XY, with d = 2 and z = 1.

Equal-time correlations fall as ⟨b†_r b_0⟩ ~ r^-(d + z - 2 + η). The condensate fraction is their
mean over the lattice, so it scales as L^-(1 + η). The stiffness scales as L^-(d + z - 2) = 1/L.
At zero temperature the extent in imaginary time is infinite, so it need not be scaled with L.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bhnqs.lattice.arrays import Floats

NU, ETA = 0.672, 0.038
OMEGA = 0.8  # corrections to scaling fall as L^-ω
SIDE_POWERS = {"condensate_fraction": 1 + ETA, "superfluid_fraction": 1.0}


@dataclass(frozen=True)
class Curves:
    """Points sorted by side L, then by coupling. `value` is a quantity times L^SIDE_POWERS."""

    side: Floats
    coupling: Floats  # U/t
    value: Floats
    error: Floats

    @classmethod
    def from_rows(cls, quantity: str, rows: ArrayLike) -> Self:
        """Each of `rows` holds L, U/t, the unscaled value of `quantity` and its error."""
        table = np.asarray(rows, float)
        side, coupling, value, error = table[np.lexsort((table[:, 1], table[:, 0]))].T
        factor = side ** SIDE_POWERS[quantity]
        return cls(side, coupling, value * factor, error * factor)

    @property
    def sides(self) -> Floats:
        return np.unique(self.side)

    def select_points(self, mask: NDArray[np.bool_]) -> Curves:
        return Curves(self.side[mask], self.coupling[mask], self.value[mask], self.error[mask])

    def compute_scaling_variable(self, U_c: float) -> Floats:
        """Return x = (U/U_c - 1) L^(1/ν). In the scaling limit, `value` depends only on x."""
        return (self.coupling / U_c - 1) * self.side ** (1 / NU)

    def find_crossing(self, small_side: float, large_side: float) -> float | None:
        """Interpolate the U/t at which the curve of `large_side` falls below `small_side`'s."""
        pair = [self.select_points(self.side == side) for side in (small_side, large_side)]
        knots = np.union1d(pair[0].coupling, pair[1].coupling)
        for curve in pair:
            knots = knots[(knots >= curve.coupling[0]) & (knots <= curve.coupling[-1])]
        small_values, large_values = (curve._interpolate_values(knots) for curve in pair)
        difference = large_values - small_values
        crossings = np.flatnonzero((difference[:-1] > 0) & (difference[1:] <= 0))
        if not crossings.size:
            return None
        # Noise can cause several crossings; take the one with the largest cumulative difference.
        k = crossings[np.cumsum(difference)[crossings].argmax()]
        return float(np.interp(0, difference[[k + 1, k]], knots[[k + 1, k]]))

    def _interpolate_values(self, knots: Floats) -> Floats:
        couplings, index, counts = np.unique(self.coupling, return_inverse=True, return_counts=True)
        return np.interp(knots, couplings, np.bincount(index, self.value) / counts)
