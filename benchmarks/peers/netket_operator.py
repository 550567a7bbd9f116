"""The transition rule and the Hamiltonian of the `tuned` preset."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import netket as nk
import numpy as np
from jax import Array
from netket_model import N_MAX, build_geometry


class HopRule(nk.sampler.rules.MetropolisRule):
    """Moves one boson along a uniformly drawn directed bond. The proposal is symmetric."""

    def transition(
        self, sampler: Any, machine: Any, parameters: Any, state: Any, key: Array, n: Array
    ) -> tuple[Array, None]:
        hop = jnp.asarray(build_geometry(math.isqrt(n.shape[1])).hop)
        proposal = n + hop[jax.random.randint(key, (len(n),), 0, len(hop))]
        is_valid = ((proposal >= 0) & (proposal <= N_MAX)).all(1, keepdims=True)
        return jnp.where(is_valid, proposal, n), None


@jax.tree_util.register_pytree_node_class
class BroadcastBoseHubbard(nk.operator.DiscreteJaxOperator):
    """Builds the connected configurations with one broadcast addition instead of scatters."""

    dtype = property(lambda self: jnp.result_type(float))
    is_hermitian = property(lambda self: True)
    max_conn_size = property(lambda self: 4 * self.hilbert.size + 1)

    def __init__(self, hilbert: nk.hilbert.Fock, U: float) -> None:
        super().__init__(hilbert)
        self.U = U

    def tree_flatten(self) -> tuple[tuple[()], tuple[Any, float]]:
        return (), (self.hilbert, self.U)

    @classmethod
    def tree_unflatten(cls, static: tuple[Any, float], _: Any) -> BroadcastBoseHubbard:
        return cls(*static)

    def compute_matrix_elements(self, n: Array) -> tuple[Array, Array]:
        """Return the interaction energy (..., 1) and the hopping elements (..., 4L)."""
        geometry, x = build_geometry(math.isqrt(n.shape[-1])), n.astype(float)
        source, target = x[..., geometry.source], x[..., geometry.target]
        hopping = -jnp.sqrt(source * (target + 1)) * (target < N_MAX)
        return 0.5 * self.U * (x * (x - 1)).sum(-1, keepdims=True), hopping

    def get_conn_padded(self, n: Array) -> tuple[Array, Array]:
        hop = np.pad(build_geometry(math.isqrt(n.shape[-1])).hop, ((1, 0), (0, 0)))
        connected = jnp.clip(n[..., None, :] + hop, 0, N_MAX)
        return connected, jnp.concatenate(self.compute_matrix_elements(n), -1)
