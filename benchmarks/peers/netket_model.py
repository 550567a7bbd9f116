"""The periodic square lattice and the RBM x Jastrow x many-body wavefunction, for NetKet.

L is the number of sites. Equation numbers are those of Pei and Clark.
"""

from functools import cache
from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import gammaln

N_MAX = 4
NEIGHBOUR_OFFSETS = ((1, 0), (-1, 0), (0, 1), (0, -1))


class Geometry(NamedTuple):
    displacement: np.ndarray  # (L, L) flat index of R_j - R_i
    shell: np.ndarray  # (L,) point-group class of each displacement
    stencil: np.ndarray  # (L, 5) each site followed by its four neighbours
    source: np.ndarray  # (4L,) directed bonds from source to target
    target: np.ndarray
    hop: np.ndarray  # (4L, L) change of the occupations under each hop
    affected_stencils: np.ndarray  # (4L, 5, 8) stencils of the sites whose Q_i a hop can change
    affected_hop: np.ndarray  # (4L, 5, 8) `hop` at `affected_stencils`


@cache
def build_geometry(side: int) -> Geometry:
    sites = np.arange(side * side)
    x, y = np.divmod(sites, side)
    displacement = (x - x[:, None]) % side * side + (y - y[:, None]) % side
    minimum_image = np.sort([np.minimum(x, side - x), np.minimum(y, side - y)], axis=0)
    shell = np.unique(minimum_image, axis=1, return_inverse=True)[1].ravel()
    offsets = ((0, 0), *NEIGHBOUR_OFFSETS)
    stencil = np.stack([(x + dx) % side * side + (y + dy) % side for dx, dy in offsets], axis=1)
    source, target = np.repeat(sites, 4), stencil[:, 1:].ravel()
    hop = (sites == target[:, None]).astype(np.int8) - (sites == source[:, None])
    affected = stencil[np.hstack([stencil[source, 1:], stencil[target, 1:]])].swapaxes(1, 2)
    affected_hop = hop[np.arange(len(source))[:, None, None], affected]
    return Geometry(displacement, shell, stencil, source, target, hop, affected, affected_hop)


def is_unpaired(occupations: Array | list[Array]) -> Array:
    """Return Q_i of eq. 16. Axis 0 of `occupations` holds site i and its four neighbours."""
    n, a, b, c, d = occupations
    partner = 2 - n
    has_no_partner = (a != partner) & (b != partner) & (c != partner) & (d != partner)
    return ((n == 0) | (n == 2)) & has_no_partner


def compute_hidden_factors(polynomial: Array, z: Array) -> Array:
    """Evaluate `polynomial` at z = exp(theta), of shape (..., alpha, L), by Horner's method."""
    if len(polynomial) == 2:
        return 1 + z
    value = polynomial[-1][:, None]
    for coefficient in polynomial[-2::-1]:
        value = value * z + coefficient[:, None]
    return value


class Weights(NamedTuple):
    on_site: Array  # (N_MAX + 1,) log amplitude of each occupation
    nu: Array  # (L,) Jastrow potential by displacement
    xi: Array  # coefficient of the many-body term
    w: Array  # (2, alpha, L) filters of the two visible features
    b: Array  # (alpha,) hidden biases
    polynomial: Array  # (degree + 1, alpha) a hidden unit's factor is sum_h polynomial[h] z^h


class BoseRBM(nn.Module):
    """NQS-HD (eq. 44), NQS-C (eq. 48, in powers of n - 1), or the J-MB reference alone."""

    side: int
    ansatz: str
    alpha: int
    reference: tuple[float, ...]  # xi, then nu by shell
    convolution: str

    def compute_features(self, n: Array) -> Array:
        pair = (n - 1, (n - 1) ** 2) if self.ansatz == "C" else (n == 0, n == 2)
        return jnp.stack(pair, axis=-2).astype(float)

    @nn.compact
    def build_weights(self) -> Weights:
        n, zeros = jnp.arange(N_MAX + 1), nn.initializers.zeros
        reference = jnp.asarray(self.reference, float)
        on_site = jnp.asarray(-0.5 * gammaln(np.arange(N_MAX + 1) + 1), float)
        if self.ansatz == "jmb":
            reference = self.param("reference", lambda _: reference)
            w, b, polynomial = jnp.zeros((2, 0, self.side**2)), jnp.zeros(0), jnp.ones((2, 0))
        else:
            w = self.param("w", nn.initializers.normal(0.01), (2, self.alpha, self.side**2), float)
            b = self.param("b", zeros, (self.alpha,), float)
            on_site += self.param("a", zeros, (2,), float) @ self.compute_features(n)
            if self.ansatz == "HD":
                on_site += self.param("a_multiplon", zeros, (), float) * (n > 2)
                polynomial = jnp.ones((2, self.alpha))
            else:
                quadratic_bias = self.param("b_quadratic", zeros, (self.alpha,), float)
                polynomial = jnp.exp(n[:, None] ** 2 * quadratic_bias)
        nu = reference[1:][build_geometry(self.side).shell]
        return Weights(on_site, nu, reference[0], w, b, polynomial)

    def apply_filters(self, x: Array, w: Array) -> Array:
        """Return y[batch, a, i] = sum_cj w[c, a, j - i] x[batch, c, j]."""
        batch, (channels, filters, sites) = len(x), w.shape
        # The Jacobian is vmapped over single samples, where a dense L x L cotangent is too costly.
        if self.convolution == "fft" or (self.convolution == "auto" and batch == 1):
            grid = (self.side, self.side)
            xq = jnp.fft.rfft2(x.reshape(batch, channels, 1, *grid))
            wq = jnp.fft.rfft2(w.reshape(channels, filters, *grid))
            return jnp.fft.irfft2((xq * wq.conj()).sum(1), grid).reshape(batch, filters, sites)
        dense = w[:, :, build_geometry(self.side).displacement].transpose(0, 3, 1, 2)
        y = x.reshape(batch, -1) @ dense.reshape(channels * sites, filters * sites)
        return y.reshape(batch, filters, sites)

    def compute_fields(self, weights: Weights, n: Array) -> tuple[Array, Array]:
        """Return the Jastrow field (batch, L) and the hidden units' theta (batch, alpha, L)."""
        field = self.apply_filters((n - 1).astype(float)[:, None], weights.nu[None, None])[:, 0]
        if self.ansatz == "jmb":
            return field, jnp.zeros((len(n), 0, n.shape[1]))
        return field, self.apply_filters(self.compute_features(n), weights.w) + weights.b[:, None]

    def __call__(self, occupations: Array) -> Array:
        n, weights = occupations.reshape(-1, self.side**2), self.build_weights()
        field, theta = self.compute_fields(weights, n)
        local = sum(weights.on_site[k] * (n == k) for k in range(N_MAX + 1)) - 0.5 * (n - 1) * field
        q = is_unpaired(n.T[build_geometry(self.side).stencil.T]).sum(0, dtype=float)
        # The product over the alpha filters needs only one logarithm per site.
        factor = compute_hidden_factors(weights.polynomial, jnp.exp(theta)).prod(1)
        return ((local + jnp.log(factor)).sum(1) - weights.xi * q).reshape(occupations.shape[:-1])
