"""The kernels of conv's backflow, and the tables that the core reads for it.

cpp/wavefunction/layout.hpp gives the formula. Its channel 0 holds the output weights c.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bhnqs.model import BoseHubbard
from bhnqs.wavefunction import sharing
from bhnqs.wavefunction.sharing import Indices

CHANNEL_COUNT = 3  # the dressed charges per site
_KERNEL_LENGTHS = (0.5, 1, 2, 4, 8)  # in bonds
_MIN_LANE_COUNT = 8


@dataclass(frozen=True)
class BackflowLayout:
    centre: Indices
    bare_index: Indices
    weight_index: Indices
    pair_class: Indices
    kernels: NDArray[np.float64]
    kernel_index: Indices


def build_kernels(model: BoseHubbard) -> tuple[Indices, NDArray[np.float64]]:
    """The class of each pair [site, site], and the kernels [class, kernel].

    They are δ_ij and the Matérn functions (1 + r / λ) exp(-r / λ) of the chord distance r, which
    are positive definite on every lattice. Their mixtures give power laws with a smooth core.
    """
    # On an oblique torus with unequal sides, r has the model's symmetry only after this average.
    orbits = sharing.find_pair_orbits(model, True).ravel()
    squares = sharing.compute_chord_distances(model.lattice).ravel() ** 2
    orbit_radii = np.sqrt(np.bincount(orbits, squares) / np.bincount(orbits))
    radii, orbit_class = np.unique(orbit_radii.round(6), return_inverse=True)
    pair_class = orbit_class[orbits].reshape(model.sites, -1)
    scaled = radii[:, None] / _KERNEL_LENGTHS
    return pair_class.astype(np.int32), np.c_[radii == 0, (1 + scaled) * np.exp(-scaled)]


def compute_filter_stride(filter_count: int) -> int:
    """The filters per sign, padded so that each SIMD lane has one filter in all orientations."""
    count = -(-filter_count // 2)
    if count > _MIN_LANE_COUNT:
        return sharing.pad_to_simd_width(count)
    return 1 << (count - 1).bit_length()


def build_backflow_layout(
    index: dict[str, Indices],
    zero_index: int,
    unit_filter: Indices,
    centre: Indices,
    kernel_class: Indices,
    kernels: NDArray[np.float64],
) -> BackflowLayout:
    """`index` holds the parameter indices of each block, and `unit_filter` each unit's filter."""
    lane_count = max(_MIN_LANE_COUNT, compute_filter_stride(len(index["output"])))
    lane_filter = unit_filter.reshape(2, -1)[:, :lane_count, None]
    weights = np.c_[index["output"], index["backflow_weights"]][lane_filter[..., 0]]
    return BackflowLayout(
        centre=centre,
        bare_index=np.insert(index["backflow_charge"], 0, zero_index),
        weight_index=np.where(lane_filter < 0, zero_index, weights),
        pair_class=kernel_class,
        kernels=kernels,
        kernel_index=np.insert(index["backflow_log_strengths"], 0, zero_index, axis=1),
    )
