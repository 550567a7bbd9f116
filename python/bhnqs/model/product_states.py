"""Minimising the energy over product states, with one state for each orbit of sites.

With ψ_i = <b_i> and n_i = <n_i>, a product state has the energy

    Σ_i [U/2 <n_i(n_i - 1)> + (ε_i - μ) n_i] + Σ_pairs [V_ij n_i n_j + 2 h_ij ψ_i ψ_j].

Its minimum solves the self-consistent mean-field equations. Unlike a fixed-point iteration of those
equations, a minimisation cannot oscillate. It can also fix N directly, without a search for μ on
the discontinuous function N(μ).
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.sparse import csr_array
from threadpoolctl import ThreadpoolController

from bhnqs.lattice.arrays import Floats
from bhnqs.lattice.symmetry import find_symmetry
from bhnqs.model.terms import Terms
from bhnqs.operators import PairTerms

_THREAD_POOLS = ThreadpoolController()


class ProductStates:
    def __init__(self, terms: Terms) -> None:
        lattice = terms.lattice
        self.orbit = find_symmetry(lattice, terms.site_energies).site_orbit
        self.orbit_sizes = np.bincount(self.orbit).astype(float)  # sites per orbit
        self.particles = terms.particles
        # At fixed N a constant in ε only shifts the energy. `unit` scales the rest to order 1.
        self.offset = 0.0 if self.particles is None else float(terms.shifted_energies.min())
        energies = self._average_over_orbits(terms.shifted_energies - self.offset)
        self.unit = terms.zt or abs(terms.U) + abs(terms.zV) or float(np.abs(energies).max()) or 1.0
        self.energies = energies / self.unit
        self.U, self.zV = terms.U / self.unit, terms.zV / self.unit
        self.hopping = -self._build_orbit_matrix(terms.hopping)
        self.interaction = self._build_orbit_matrix(terms.density_density)

    def _build_orbit_matrix(self, terms: PairTerms) -> csr_array:
        """[o, p]: the sum of the coefficients from one site of orbit o to the sites of orbit p."""
        source, target = self.orbit[np.concatenate([terms.pairs, terms.pairs[:, ::-1]])].T
        values = np.tile(terms.coefficients, 2) * (1 / (self.unit * self.orbit_sizes[source]))
        return csr_array((values, (source, target)), shape=(len(self.orbit_sizes),) * 2)

    def _average_over_orbits(self, values: Floats) -> Floats:
        return np.bincount(self.orbit, values) / self.orbit_sizes

    def minimise_condensate_energy(self) -> tuple[Floats, float]:
        """The density and energy of the Gross-Pitaevskii minimum: n = ψ², <n(n - 1)> = n²."""
        particles = self.particles
        if particles == 0:
            return np.zeros(len(self.orbit)), 0.0

        def normalise_field(field: Floats) -> tuple[Floats, float]:
            factor = (
                1.0 if particles is None else np.sqrt(particles / (self.orbit_sizes @ field**2))
            )
            return factor * field, factor

        def compute_energy(field: Floats) -> tuple[float, Floats]:
            psi, factor = normalise_field(field)
            density = psi**2
            linear = self.energies * psi - self.hopping @ psi
            cubic = (self.U * density + self.interaction @ density) * psi
            force = linear + cubic
            if particles is not None:
                force -= psi * (self.orbit_sizes @ (psi * force)) / particles
            return self.orbit_sizes @ (
                psi * (linear + cubic / 2)
            ), 2 * factor * self.orbit_sizes * force

        # Start from the local-density profile, filled to the level that holds N bosons.
        repulsion = max(self.U + self.zV, 1e-3)
        level = 1.0
        if particles is not None:
            level = brentq(
                lambda x: (
                    self.orbit_sizes @ np.maximum(x - self.energies, 0) - repulsion * particles
                ),
                0.0,
                2 * repulsion * particles,
            )
        excess = self.energies - level
        start = np.maximum(-excess, 0) / repulsion
        start = normalise_field(np.sqrt(start + 0.01 * (start.max() or 1) / (1 + excess**2)))[0]
        curvature = self.orbit_sizes * (1 + np.abs(excess))
        field, lowest = _minimise_energy(
            compute_energy, start, curvature, max_iterations=1500, tolerance=1e-13
        )
        density = normalise_field(field)[0] ** 2
        return density[self.orbit], lowest * self.unit + self.offset * (particles or 0)

    def compute_gutzwiller_density(self, start: Floats, max_occupation: int) -> Floats:
        """The density of the best product of site states Σ_n f_n |n>, from the density `start`."""
        density = np.minimum(self._average_over_orbits(start), max_occupation)
        levels = np.arange(max_occupation + 1.0)
        variance = np.maximum(density / (1 + 2 * max(self.U, 0) * density), 0.3)[:, None]
        amplitudes = np.exp(-((levels - density[:, None]) ** 2) / (4 * variance))
        on_site = self.U / 2 * levels * (levels - 1) + self.energies[:, None] * levels
        mu, penalty = 0.0, 0.0
        if self.particles is not None:
            # An augmented Lagrangian: penalise the deviation from N, and update the multiplier μ.
            local = self.energies + self.interaction @ density + self.U * np.floor(density)
            mu = float(self.orbit_sizes @ (density * local)) / self.particles
            penalty = 10 * (1 + abs(self.U) + abs(self.zV) + abs(mu)) / self.particles
        max_iterations = int(np.clip(1_500_000 // amplitudes.size, 30, 400))
        for _ in range(2 if self.particles is None else 5):
            cost = on_site + (self.interaction @ density - mu)[:, None] * levels
            curvature = self.orbit_sizes[:, None] * (1 + cost - cost.min(axis=1, keepdims=True))
            energy = partial(self._compute_gutzwiller_energy, on_site - mu * levels, penalty)
            amplitudes = np.abs(
                _minimise_energy(energy, amplitudes, curvature, max_iterations, 1e-10)[0]
            )
            amplitudes /= np.linalg.norm(amplitudes, axis=1, keepdims=True)
            density = amplitudes**2 @ levels
            mu -= penalty * (self.orbit_sizes @ density - (self.particles or 0))
            # An amplitude of 0 has no gradient even if the new μ favours it, so perturb it.
            amplitudes += 0.01 * np.exp(-np.abs(levels - density[:, None]))
        return density[self.orbit]

    def _compute_gutzwiller_energy(
        self, on_site: Floats, penalty: float, amplitudes: Floats
    ) -> tuple[float, Floats]:
        levels = np.arange(amplitudes.shape[1], dtype=float)
        norm = np.sqrt(np.einsum("on,on->o", amplitudes, amplitudes))[:, None]
        state = amplitudes / norm
        lowered = state[:, 1:] * np.sqrt(levels[1:])
        density, psi = state**2 @ levels, np.einsum("on,on->o", state[:, :-1], lowered)
        field, hartree = self.hopping @ psi, self.interaction @ density
        particle_excess = self.orbit_sizes @ density - (self.particles or 0)
        # Each site's mean-field Hamiltonian applied to its state.
        applied = on_site * state
        local = np.einsum("on,on->o", state, applied)
        applied += (hartree + penalty * particle_excess)[:, None] * levels * state
        applied[:, :-1] -= field[:, None] * lowered
        applied[:, 1:] -= field[:, None] * np.sqrt(levels[1:]) * state[:, :-1]
        applied -= np.einsum("on,on->o", state, applied)[:, None] * state
        energy = self.orbit_sizes @ (local + hartree * density / 2 - field * psi)
        return energy + penalty * particle_excess**2 / 2, 2 * self.orbit_sizes[
            :, None
        ] * applied / norm


def _minimise_energy(
    energy: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    curvature: Floats,
    max_iterations: int,
    tolerance: float,
) -> tuple[Floats, float]:
    """L-BFGS in variables scaled by the rough `curvature` of the energy along each."""
    scale = 1 / np.sqrt(curvature)

    def compute_scaled_energy(variables: Floats) -> tuple[float, Floats]:
        value, gradient = energy(scale * variables.reshape(start.shape))
        return value, (scale * gradient).ravel()

    options = {"maxiter": max_iterations, "ftol": tolerance, "gtol": 1e-8, "maxcor": 6}
    # One thread is faster on vectors this short, and gives the same bits in any allocation.
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        result = minimize(
            compute_scaled_energy,
            (start / scale).ravel(),
            jac=True,
            method="L-BFGS-B",
            options=options,
        )
    return scale * result.x.reshape(start.shape), float(result.fun)
