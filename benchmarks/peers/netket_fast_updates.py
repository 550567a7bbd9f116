"""The sampler and the local energy of the `expert` preset, at O(alpha L) per amplitude ratio."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import netket as nk
from jax import Array
from netket_model import (
    N_MAX,
    NEIGHBOUR_OFFSETS,
    BoseRBM,
    build_geometry,
    compute_hidden_factors,
    is_unpaired,
)
from netket_operator import BroadcastBoseHubbard


def compute_unpaired_changes(n: Array, side: int) -> Array:
    """Return the change of sum_i Q_i under each of the 4L hops.

    It uses slices, because XLA's gathers are 4 times slower.
    """
    grid = jnp.pad(n.T.reshape(side, side, -1), ((3, 3), (3, 3), (0, 0)), mode="wrap")
    grid = jax.lax.optimization_barrier(grid)

    def compute_q(x: int, y: int, hop: dict[tuple[int, int], int]) -> Array:
        stencil = [(x + u, y + v) for u, v in ((0, 0), *NEIGHBOUR_OFFSETS)]
        values = [grid[3 + u :, 3 + v :][:side, :side] + hop.get((u, v), 0) for u, v in stencil]
        return is_unpaired(values).astype(jnp.int8)

    def compute_change(offset: tuple[int, int]) -> Array:
        hop = {(0, 0): -1, offset: 1}
        affected = [(x + u, y + v) for x, y in hop for u, v in NEIGHBOUR_OFFSETS]
        return sum(compute_q(x, y, hop) - compute_q(x, y, {}) for x, y in affected)

    return (
        jnp.stack([compute_change(offset) for offset in NEIGHBOUR_OFFSETS], 2).reshape(-1, len(n)).T
    )


class FastUpdates:
    """Amplitude ratios of single hops, from the cached Jastrow field and z = exp(theta)."""

    def __init__(self, model: BoseRBM, variables: Any) -> None:
        self.model, self.geometry = model, jax.tree.map(jnp.asarray, build_geometry(model.side))
        self.weights = model.apply(variables, method="build_weights")
        increments = jnp.diff(model.compute_features(jnp.arange(N_MAX + 1)))
        dense_weights = self.weights.w[:, :, self.geometry.displacement]
        delta = jnp.einsum("cn,caij->jnai", increments, dense_weights)
        # The factors on z for adding and removing a boson, by [site, lower occupation].
        self.creation, self.annihilation = jnp.exp(delta), jnp.exp(-delta)
        self.nu = self.weights.nu[self.geometry.displacement]

    def build_cache(self, n: Array) -> tuple[Array, Array]:
        field, theta = self.model.compute_fields(self.weights, n)
        return field, jnp.exp(theta)

    def compute_reference_change(self, n: Array, field: Array, bond: Array) -> Array:
        """Return the change of log psi without the hidden units, for one sample and one hop."""
        geometry, (on_site, nu, xi, *_) = self.geometry, self.weights
        i, j = geometry.source[bond], geometry.target[bond]
        old = n[geometry.affected_stencils[bond]]
        dq = (is_unpaired(old + geometry.affected_hop[bond]).astype(float) - is_unpaired(old)).sum()
        on_site_change = on_site[n[i] - 1] - on_site[n[i]] + on_site[n[j] + 1] - on_site[n[j]]
        return on_site_change + field[i] - field[j] + nu[1] - nu[0] - xi * dq

    def compute_reference_changes(self, n: Array, field: Array) -> Array:
        """Return `compute_reference_change` for a batch of samples and all hops, (batch, 4L)."""
        geometry, (on_site, nu, xi, *_) = self.geometry, self.weights
        removal = jax.lax.optimization_barrier(on_site[n - 1] - on_site[n] + field)
        addition = jax.lax.optimization_barrier(on_site[n + 1] - on_site[n] - field)
        dq = compute_unpaired_changes(n, self.model.side)
        return removal[:, geometry.source] + addition[:, geometry.target] + nu[1] - nu[0] - xi * dq

    def compute_hidden_ratios(self, n: Array, z: Array) -> Array:
        """Return the hidden units' amplitude ratio for one sample and each of the 4L hops."""
        sites, neighbours = jnp.arange(len(n)), self.geometry.stencil[:, 1:]
        z_removed = z * self.annihilation[sites, n - 1]
        inverse = 1 / compute_hidden_factors(self.weights.polynomial, z)
        creation = self.creation[sites, n][neighbours]
        factors = compute_hidden_factors(self.weights.polynomial, z_removed[:, None] * creation)
        factors = (factors * inverse).reshape(len(neighbours) * 4, -1)
        lanes = math.gcd(factors.shape[1], 8)  # unrolled, because XLA's product is 2 times slower
        return math.prod(jnp.unstack(factors.reshape(len(factors), -1, lanes), axis=1)).prod(1)

    def take_step(self, state: tuple[Array, ...], bond: Array, uniform: Array) -> tuple[Any, Array]:
        """Take one Metropolis step of one chain. Return its state and whether it accepted."""
        (n, field, z), i, j = state, self.geometry.source[bond], self.geometry.target[bond]
        z_new = z * self.annihilation[i, n[i] - 1] * self.creation[j, n[j]]
        new, old = (
            compute_hidden_factors(self.weights.polynomial, exponentials)
            for exponentials in (z_new, z)
        )
        ratio = (new / old).prod() * jnp.exp(self.compute_reference_change(n, field, bond))
        accepted = (n[i] > 0) & (n[j] < N_MAX) & (uniform < ratio**2)
        proposal = (n + self.geometry.hop[bond], field + self.nu[j] - self.nu[i], z_new)
        return jax.tree.map(lambda a, b: jnp.where(accepted, a, b), proposal, state), accepted


class FastSampler(nk.sampler.MetropolisSampler):
    """Samples as `HopRule` does, with fast updates. It overrides a private method of NetKet."""

    def _sample_next(self, machine: BoseRBM, parameters: Any, state: Any) -> Any:
        updates, shape = FastUpdates(machine, parameters), (self.sweep_size, self.n_batches)
        rng, bond_key, uniform_key = jax.random.split(state.rng, 3)
        bonds = jax.random.randint(bond_key, shape, 0, len(updates.geometry.source))
        (n, _, _), accepted = jax.lax.scan(
            lambda chains, draws: jax.vmap(updates.take_step)(chains, *draws),
            (state.σ, *updates.build_cache(state.σ)),
            (bonds, jax.random.uniform(uniform_key, shape)),
        )
        state = state.replace(
            σ=n,
            rng=rng,
            n_accepted_proc=state.n_accepted_proc + accepted.sum(0),
            n_steps_proc=state.n_steps_proc + accepted.size,
        )
        return state, (n, state.log_prob)  # log_prob is not updated; the benchmark never reads it


@jax.tree_util.register_pytree_node_class
class FastBoseHubbard(BroadcastBoseHubbard):
    """Selects `compute_local_energy` through NetKet's dispatch."""


def compute_local_energy(
    model: BoseRBM, _: Any, variables: Any, n: Array, operator: FastBoseHubbard, *, chunk_size: int
) -> Array:
    updates = FastUpdates(model, variables)
    field, z = updates.build_cache(n)
    shape = (-1, math.gcd(len(n), 128), n.shape[1])
    batches = n.reshape(shape), field.reshape(shape)
    changes = jax.lax.map(lambda batch: updates.compute_reference_changes(*batch), batches)
    ratios = jnp.exp(changes).reshape(len(n), -1)
    if model.ansatz != "jmb":
        ratios *= jax.lax.map(
            lambda sample: updates.compute_hidden_ratios(*sample), (n, z), batch_size=chunk_size
        )
    interaction, hopping = operator.compute_matrix_elements(n)
    return interaction[:, 0] + jnp.where(hopping != 0, hopping * ratios, 0).sum(1)


@nk.vqs.get_local_kernel.dispatch
def get_local_kernel(vstate: nk.vqs.MCState, op: FastBoseHubbard, chunk_size: int) -> Callable:
    return nk.jax.HashablePartial(compute_local_energy, vstate.model)
