"""The benchmarks select functions from a profile by name, which no type checker verifies."""

import features
import timers

import bhnqs

SETTINGS = {"threads": 1, "seed": 1, "target_error": 0.05}


def test_the_timers_run_and_the_profile_has_the_selected_functions(tmp_path):
    bhnqs.run(shape="3x3", U=8, ansatz="A", steps=2, samples=64, out=tmp_path, **SETTINGS)
    profile = timers.profile_measurement(tmp_path, SETTINGS | {"renyi": "0-1"})
    for expression in features.PROFILED_FUNCTIONS.values():
        assert set(expression.split(" - ")) <= profile.keys()
    assert timers.time_sr_step(tmp_path, steps=1)["seconds"] > 0
    assert len(timers.export_reference(tmp_path, side=3)["values"]) == 4
    expected = bhnqs.exact(shape="3x3", U=8, n_max=4, threads=1).energy.mean
    assert abs(timers.time_diagonalisation(3, 3, U=8)["energy"] - expected) < 1e-8
