"""A nearly exact guide, whose error lies entirely in configurations that walkers rarely visit."""

import numpy as np

import bhnqs
from bhnqs.projection.guiding_function import apply_log_corrections
from bhnqs.projection.undersampling import build_guides
from bhnqs.runtime import Job
from exact_cases import CASES, build_model


def test_energy_error_covers_unvisited_configurations():
    case = CASES["honeycomb3x3_N4_U8"]
    state = bhnqs.run(build_model(case), seed=5, threads=1, observables=False).state
    for seed in range(3):
        energy = bhnqs.project(state, seed=seed, threads=1, observables=False).energy
        assert abs(energy.mean - case["energy"]) < 4.5 * energy.error


def test_unvisited_energy_detects_an_underestimated_rare_occupation():
    model = bhnqs.BoseHubbard(bhnqs.Lattice.chain(4), U=30, n_max=4)
    state = bhnqs.run(model, seed=1, threads=1, observables=False).state
    corrections = np.array([0, 0, 0, -1.5, -1.5])
    exact, lowered = (
        build_guides(each, 0, 0, Job(1), 1)[0].estimate_unvisited_energy(1e4)
        for each in (state, apply_log_corrections(state, corrections))
    )
    assert lowered > 10 * exact
