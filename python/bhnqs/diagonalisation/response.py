"""The superfluid fraction of an exact ground state, by second-order perturbation theory."""

import numpy as np

from bhnqs.diagonalisation.basis import Basis
from bhnqs.diagonalisation.ground import GroundState
from bhnqs.diagonalisation.size import check_sector_size
from bhnqs.lattice.arrays import Floats
from bhnqs.model.twist import compute_winding_displacements

_TOLERANCE = 1e-11  # of the fraction, on the terms of a series


def compute_superfluid_fractions(
    ground_state: GroundState, one_body: Floats, threads: int | None
) -> Floats:
    """[periodic axis]: ⟨Σ t d² (b†_i b_j + h.c.)⟩ - 2 ⟨J† (H - E)⁻¹ J⟩, with the current
    J = Σ t d (b†_i b_j - h.c.) and the scaled displacements d. `one_body` is ⟨b†_i b_j⟩."""
    model, group = ground_state.model, ground_state.permutations
    hopping = model.hamiltonian.hopping
    if model.hamiltonian.is_diagonal or not model.particles:
        return np.zeros(len(model.lattice.periodic_axes))
    responses: dict[bytes, float] = {}  # by the current's bonds, for all its symmetry images
    fractions = []
    for displacements in compute_winding_displacements(model).T:
        currents = -hopping.coefficients * displacements
        images = [_encode_current(permutation[hopping.pairs], currents) for permutation in group]
        if images[0] not in responses:
            subgroup = group[[image == images[0] for image in images]]
            check_sector_size(model, len(subgroup))
            basis = Basis(model, model.particles, subgroup, threads)
            current = basis.apply_current(currents, basis.evaluate_function(ground_state.amplitude))
            response = basis.compute_response(current, ground_state.energy, _TOLERANCE)
            responses |= dict.fromkeys(images, response)
        diamagnetic = 2 * (currents * displacements) @ one_body[*hopping.pairs.T]
        fractions.append(diamagnetic - 2 * responses[images[0]])
    return np.array(fractions)


def _encode_current(pairs: np.ndarray, currents: Floats) -> bytes:
    """Equal currents have equal codes, whatever the order and the direction of their bonds."""
    scaled = np.rint(1e9 * currents * np.sign(pairs[:, 1] - pairs[:, 0]) / abs(currents).max())
    rows = np.c_[np.sort(pairs, axis=1), scaled.astype(np.int64)]
    return bytes(rows[np.lexsort(rows.T)].tobytes())
