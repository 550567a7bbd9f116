"""Derives the named observables from `Moments`."""

import numpy as np
from numpy.typing import NDArray

from bhnqs.estimate import Estimate
from bhnqs.model import BoseHubbard
from bhnqs.observables.moments import Moments, Rows, build_jackknife_estimate
from bhnqs.observables.momentum import MomentumGrid
from bhnqs.observables.spectrum import compute_one_body_spectrum
from bhnqs.operators import Operator


def derive_observables(model: BoseHubbard, moments: Moments) -> dict[str, Estimate]:
    """Return the observables by name, without those that `model` or `moments` leave undefined."""
    site_orbit, pair_orbit = model.symmetry.site_orbit, model.symmetry.pair_orbit
    density = (moments.occupation @ np.arange(moments.occupation.shape[-1]))[:, site_orbit]
    observables = _derive_energies(model, moments)
    observables |= _derive_site_observables(model, moments.occupation)
    if model.is_grand_canonical:
        observables["particle_number"] = build_jackknife_estimate(density.sum(axis=1))
    observables["density_density"] = _expand_orbits(moments.density_density, pair_orbit)
    observables["doublon_holon"] = _expand_orbits(moments.doublon_holon, pair_orbit)

    grid = MomentumGrid(model.lattice, pair_orbit) if model.lattice.dimension else None
    if grid:
        connected = grid.transform_pairs(moments.density_density) - grid.compute_power_spectrum(
            density
        )
        observables["structure_factor"] = build_jackknife_estimate(connected)
    if moments.one_body is not None:
        observables |= _derive_one_body_observables(
            model, moments.one_body, density.sum(axis=1), grid
        )
    return observables


def _expand_orbits(rows: Rows, orbit: NDArray[np.integer]) -> Estimate:
    """Estimate each orbit from `rows` [row, orbit], and copy the result to its sites or pairs."""
    return build_jackknife_estimate(rows)[orbit]


def _derive_energies(model: BoseHubbard, moments: Moments) -> dict[str, Estimate]:
    """Compute the expectation value of each of the model's energy operators."""
    # One operator has all hopping terms, whose sum is measured directly.
    return {
        name: build_jackknife_estimate(
            moments.kinetic_energy
            if operator.hopping
            else compute_diagonal_rows(model, operator, moments)
        )
        for name, operator in model.energy_operators.items()
    }


def compute_diagonal_rows(model: BoseHubbard, operator: Operator, moments: Moments) -> Rows:
    """The expectation value of `operator` without its hopping terms."""
    symmetry, interactions = model.symmetry, operator.density_density
    by_orbit = np.zeros(moments.occupation.shape[1:])
    np.add.at(by_orbit, symmetry.site_orbit, operator.single_site_table)
    orbits = symmetry.pair_orbit[*interactions.pairs.T]
    pair_terms = moments.density_density[:, orbits] @ interactions.coefficients
    return np.asarray(np.tensordot(moments.occupation, by_orbit) + pair_terms)


def _derive_site_observables(model: BoseHubbard, probabilities: Rows) -> dict[str, Estimate]:
    """At a fixed N, a site's reduced density matrix is diagonal, with the entries P(n_i)."""
    site_orbit = model.symmetry.site_orbit
    occupations = np.arange(probabilities.shape[-1])
    density = probabilities @ occupations
    logarithms = np.log(np.where(probabilities > 0, probabilities, 1))
    by_orbit = {
        "density": density,
        "number_variance": (probabilities * (occupations - density[..., None]) ** 2).sum(axis=-1),
        "linear_entropy": 1 - (probabilities**2).sum(axis=-1),
        "von_neumann_entropy": 0 - (probabilities * logarithms).sum(axis=-1),  # never -0.0
    }
    average = build_jackknife_estimate(np.bincount(site_orbit) / model.sites @ probabilities)
    by_site = {name: _expand_orbits(rows, site_orbit) for name, rows in by_orbit.items()}
    return {"occupation_probabilities": average} | by_site


def _derive_one_body_observables(
    model: BoseHubbard, one_body: Rows, particles: Rows, grid: MomentumGrid | None
) -> dict[str, Estimate]:
    observables = {"one_body_density_matrix": _expand_orbits(one_body, model.symmetry.pair_orbit)}
    if grid:
        distribution = grid.transform_pairs(one_body)
        observables["momentum_distribution"] = build_jackknife_estimate(distribution)
    if grid and len(model.symmetry.translations) == model.sites:
        # All sites are related by translations, so the eigenvectors are plane waves.
        rows = distribution.reshape(len(distribution), -1)
        rows = rows[:, np.argsort(-rows[0])]
        spectrum, largest = build_jackknife_estimate(rows), rows[:, 0]
    else:
        spectrum, largest = compute_one_body_spectrum(model.symmetry, one_body)
    observables["one_body_spectrum"] = spectrum
    if (particles > 0).all():
        observables["condensate_fraction"] = build_jackknife_estimate(largest / particles)
    return observables
