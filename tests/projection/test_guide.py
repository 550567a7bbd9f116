import dataclasses

import numpy as np
import pytest

from bhnqs import BoseHubbard, CalculationError, Lattice
from bhnqs.projection.guide_selection import prepare_guide
from bhnqs.projection.undersampling import select_guide
from bhnqs.runtime import Job
from guides import build_initial_state, compute_exact_energy, optimise_jmb_state, run_projection

MOTT = BoseHubbard(Lattice.square(3, 3), U=32)


def test_guide_that_underestimates_triple_occupancy_is_corrected():
    job, exact = Job(1), compute_exact_energy(MOTT)
    result = run_projection(
        build_initial_state(MOTT), target_error=4e-4, job=job, observables=False
    )
    without_triples = compute_exact_energy(MOTT.replace(n_max=2))
    assert abs(result.energy.mean - exact) < 4 * result.energy.error < without_triples - exact
    assert "rare occupations raised" in job.notes[0]


def test_biased_guide_is_rejected_if_repair_is_false():
    with pytest.raises(CalculationError, match=r"underestimates.*`repair=False`"):
        run_projection(build_initial_state(MOTT), repair=False)


def test_undersampling_bias_approximates_the_energy_of_triple_occupancy():
    guide = prepare_guide(build_initial_state(MOTT), np.inf, False, Job(1), 1)
    triple_energy = compute_exact_energy(MOTT.replace(n_max=2)) - compute_exact_energy(MOTT)
    assert 0.3 < guide.undersampling_bias / triple_energy < 4


def test_guide_with_excessive_doublon_holon_binding_is_replaced():
    model, job = BoseHubbard(Lattice.chain(6), U=6, n_max=2), Job(1)
    state = build_initial_state(model).with_blocks(many_body=np.array(4.0))
    result = run_projection(state, target_error=1e-3, job=job, observables=False)
    assert abs(result.energy.mean - compute_exact_energy(model)) < 4 * result.energy.error
    assert "conv" in job.notes[0]


@pytest.mark.parametrize(
    ("variance_factor", "tolerance", "is_corrected"),
    [(1.5, 1.0, True), (100, 1.0, False), (100, 0.01, True)],
)
def test_a_correction_that_multiplies_the_variance_is_used_only_if_required(
    variance_factor, tolerance, is_corrected
):
    guide = prepare_guide(build_initial_state(MOTT), np.inf, False, Job(1), 1)
    original = dataclasses.replace(guide, undersampling_bias=0.1)
    variance = variance_factor * guide.variance
    corrected = dataclasses.replace(guide, undersampling_bias=0.0, variance=variance)
    assert (select_guide([original, corrected], tolerance) is corrected) == is_corrected


def test_exact_guide_is_not_modified():
    state = build_initial_state(BoseHubbard(Lattice.chain(6), U=0))
    guide = prepare_guide(state, 1e-9, True, Job(1), 1)
    assert guide.repair_description is None
    assert guide.energy == pytest.approx(-12, abs=1e-4)


def test_corrections_stay_bounded_in_a_mott_state_of_three_bosons_per_site():
    model = BoseHubbard(Lattice.chain(5, "open"), U=25.8, particles=15)
    result = run_projection(optimise_jmb_state(model), target_error=1e-3)
    assert abs(result.energy.mean - compute_exact_energy(model)) < 5 * result.energy.error
