"""The local values O_loc(n) = ⟨n|O|ψ⟩ / ⟨n|ψ⟩ of an operator, whose mean under |ψ|² is ⟨O⟩."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bhnqs.kernel import load_kernel
from bhnqs.operators import Operator


class LocalValues(NamedTuple):
    """Arrays [sample]. O_loc is `off_diagonal` + `diagonal`."""

    off_diagonal: NDArray[Any]
    diagonal: NDArray[np.float64]
    mean_ratio_power: NDArray[np.float64]  # the mean of |ψ(n') / ψ(n)|^exponent over all hops
    max_off_diagonal_term: NDArray[np.float64]  # in magnitude
    log_modulus: NDArray[np.float64]  # log |ψ(n)|


class LocalEstimator:
    """The Hamiltonian or any other `Operator`, compiled to the core's flat arrays."""

    def __init__(self, operator: Operator) -> None:
        self.core = load_kernel().Operator(
            site_count=operator.space.site_count,
            max_occupation=operator.space.max_occupation,
            bonds=operator.hopping.pairs,
            hopping=operator.hopping.coefficients,
            on_site=operator.single_site_table,
            pairs=operator.density_density.pairs,
            pair_coefficients=operator.density_density.coefficients,
        )

    def compute_local_values(
        self,
        wavefunction: Any,
        samples: NDArray[np.uint8],
        jacobian: NDArray[Any],
        exponent: float,
        threads: int,
    ) -> LocalValues:
        """Evaluate `samples` [sample, site] for the core's `wavefunction`.

        The same pass fills `jacobian` [sample, parameter] with ∂ log ψ / ∂θ of the leading
        parameters. It may have no columns.
        """
        off_diagonal, others = load_kernel().compute_local_values(
            wavefunction, self.core, samples, jacobian, exponent, threads
        )
        return LocalValues(off_diagonal, *others)
