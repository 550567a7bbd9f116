"""An RBM's parameters by site, in any basis of functions of one site's occupation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bhnqs.errors import InputError

_TOLERANCE = 1e-9  # relative to the largest term


@dataclass(frozen=True, eq=False)
class RBMParameters:
    """Up to a constant, the correlator

        exp(Σ_xi a_xi visible[x, n_i]) Π_μ Σ_h exp(h θ_μ + h² q_μ),
        θ_μ = b_μ + Σ_xi w_μxi coupled[x, n_i].

    Hidden units that are translates of each other are listed once, as a filter.
    """

    visible: NDArray[np.float64]  # [feature, n]: the features of the visible biases
    coupled: NDArray[np.float64]  # [feature, n]: the features of the weights
    visible_bias: NDArray[Any]  # a [feature, site]
    hidden_bias: NDArray[Any]  # b [filter]
    weights: NDArray[Any]  # w [filter, feature, site]
    quadratic_bias: NDArray[Any] | None = None  # q [filter]

    def in_basis(self, visible: ArrayLike, coupled: ArrayLike | None = None) -> RBMParameters:
        """Convert to other features [feature, n]. `coupled` defaults to `visible`."""
        visible = np.array(visible, float, ndmin=2)
        coupled = visible if coupled is None else np.array(coupled, float, ndmin=2)
        visible_bias, _ = _change_basis(self.visible_bias, self.visible, visible)
        weights, constants = _change_basis(self.weights, self.coupled, coupled)
        hidden_bias = self.hidden_bias + constants.sum(axis=-1)
        return RBMParameters(
            visible, coupled, visible_bias, hidden_bias, weights, self.quadratic_bias
        )

    def in_projectors(self) -> RBMParameters:
        """Convert to the projectors on n = 1 .. n_max: eq. 40 of Pei and Clark."""
        return self.in_basis(build_projectors(self._n_max))

    def in_powers(self) -> RBMParameters:
        """Convert to the features n, n², .. n^n_max: eqs. 41 to 43."""
        return self.in_basis(build_powers(self._n_max, self._n_max))

    def relabelled(self, empty: float, occupied: float) -> RBMParameters:
        """Convert hard-core bosons to the feature with χ = `empty` and κ = `occupied`: eq. 29."""
        if self._n_max != 1:
            raise InputError(
                f"`relabelled` needs hard-core bosons, not `n_max={self._n_max}`; "
                "pass a value for every occupation to `in_basis`."
            )
        if empty == occupied:
            raise InputError(f"`empty` and `occupied` are both {empty}; use different values.")
        return self.in_basis([empty, occupied])

    def unfolded(self, translations: NDArray[np.integer]) -> RBMParameters:
        """Expand each filter by `translations` [translation, site]; filters vary fastest."""
        count, quadratic = len(translations), self.quadratic_bias
        return replace(
            self,
            hidden_bias=np.tile(self.hidden_bias, count),
            weights=np.concatenate(
                [self.weights[..., permutation] for permutation in translations]
            ),
            quadratic_bias=None if quadratic is None else np.tile(quadratic, count),
        )

    @property
    def _n_max(self) -> int:
        return self.visible.shape[1] - 1


def build_projectors(n_max: int) -> NDArray[np.float64]:
    return np.eye(n_max + 1)[1:]


def build_powers(n_max: int, degree: int) -> NDArray[np.float64]:
    return np.arange(n_max + 1.0) ** np.arange(1, degree + 1)[:, None]


def _change_basis(
    values: NDArray[Any], old: NDArray[np.float64], new: NDArray[np.float64]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Convert `values` [..., feature, site] from the basis `old` to `new` and constant terms."""
    if new.shape[1:] != old.shape[1:] or not np.isfinite(new).all():
        raise InputError(
            f"Features of shape {new.shape} need a finite value for each of the "
            f"{old.shape[1]} occupations."
        )
    if np.array_equal(old, new):
        return values, np.zeros_like(values[..., 0, :])
    old_shifted, new_shifted = ((features - features[:, :1]).T for features in (old, new))
    scale = np.maximum(abs(new_shifted).max(axis=0), np.finfo(float).tiny)
    target = old_shifted @ values
    result = np.linalg.pinv(new_shifted / scale) @ target / scale[:, None]
    error = abs(new_shifted @ result - target).max()
    if not error <= _TOLERANCE * max(1, abs(target).max()):
        raise InputError(
            f"These {len(new)} features cannot express the parameters: a term has an error of "
            f"{error:.2g}. Use a complete, well-conditioned basis, such as the projectors."
        )
    return result, old[:, 0] @ values - new[:, 0] @ result
