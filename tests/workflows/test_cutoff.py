import itertools

import numpy as np
import pytest

import bhnqs
from bhnqs.cutoff_check import compute_required_cutoff
from bhnqs.estimate import Estimate

RING = {"shape": 4, "U": 2, "threads": 1}
FAST_SETTINGS = RING | {"steps": 40, "samples": 256, "target_error": 0.003, "seed": 1}


@pytest.fixture
def low_default_cutoff(monkeypatch):
    monkeypatch.setattr("bhnqs.model.bose_hubbard.compute_default_cutoff", lambda *_: 2)


@pytest.mark.parametrize(
    "settings", [{"ansatz": "jmb"}, {"ansatz": "conv", "filters": 2, "observables": False}]
)
def test_a_run_raises_an_insufficient_default_cutoff(low_default_cutoff, settings):
    result = bhnqs.run(**FAST_SETTINGS, **settings, compare_exact=True)
    exact, truncated = (bhnqs.exact(**RING, n_max=n).energy.mean for n in (4, 2))
    assert result.n_max == result.settings["n_max"] == 4 and result.requested["n_max"] is None
    assert result.comparison["exact_energy"] == pytest.approx(exact)
    assert result.comparison["summed_energy"] - exact < 0.1 * (truncated - exact)
    assert any("is raised" in note for note in result.notes)


def test_an_explicit_cutoff_is_kept_and_an_unchanged_state_gets_a_note(low_default_cutoff):
    assert bhnqs.exact(**RING, n_max=2).n_max == 2
    explicit = bhnqs.run(**FAST_SETTINGS, ansatz="jmb", n_max=2)
    assert explicit.n_max == 2 and not explicit.notes
    unchanged = bhnqs.run(**FAST_SETTINGS | {"steps": 0}, init=explicit, n_max=None)
    for result in (unchanged, bhnqs.measure(unchanged, target_error=0.01, threads=1)):
        assert result.n_max == 2 and "check the result with" in result.notes[-1]


def test_a_run_resumes_at_the_raised_cutoff(low_default_cutoff, tmp_path, monkeypatch):
    settings = FAST_SETTINGS | {"ansatz": "jmb"}
    uninterrupted = bhnqs.run(**settings)
    bhnqs.run(**settings | {"steps": 20}, out=tmp_path)
    record = bhnqs.runtime.Job.record_step

    def stop_midway(job, row):
        record(job, row)
        if job.name.startswith("n_max") and row["step"] == 10:
            job._stop_controller.signal = 15

    with monkeypatch.context() as patch, pytest.raises(bhnqs.runtime.Stopped):
        patch.setattr(bhnqs.runtime.Job, "record_step", stop_midway)
        bhnqs.run(**settings, out=tmp_path)
    assert not any("after-40" in stage for stage in bhnqs.load(tmp_path).history["stage"])
    resumed = bhnqs.run(**settings, out=tmp_path)
    assert (resumed.energy, resumed.n_max) == (uninterrupted.energy, 4)
    assert bhnqs.load(tmp_path).state.model.n_max == 4


@pytest.mark.parametrize("t", [1, 0])
def test_exact_raises_the_cutoff_for_a_clustered_ground_state(t):
    """With V > U between all sites, all bosons occupy one site."""
    lattice = bhnqs.Lattice.from_edges(list(itertools.combinations(range(8), 2)))
    model = bhnqs.BoseHubbard(lattice, U=100, V=200, t=t)
    result = bhnqs.exact(model, threads=1)
    assert model.n_max < result.n_max == 8
    assert result.energy.mean == pytest.approx(100 * 8 * 7 / 2, rel=1e-3)


@pytest.mark.parametrize(("U", "triple_occupancy", "kinetic"), [(16, 1e-3, -150), (32, 2e-5, -50)])
def test_the_cutoff_of_pei_and_clark_is_sufficient(U, triple_occupancy, kinetic):
    model = bhnqs.BoseHubbard(bhnqs.Lattice.square(10, 10), U=U)
    observables = {
        "occupation_probabilities": Estimate.exact(
            np.array([0.03, 0.94, 0.03, triple_occupancy, 1e-6])
        ),
        "kinetic_energy": Estimate.exact(kinetic),
    }
    assert compute_required_cutoff(model, observables) == model.n_max == 4


@pytest.mark.parametrize("method", ["exact", "vmc"])
def test_a_phase_diagram_raises_an_insufficient_default_cutoff(monkeypatch, method):
    def compute_low_cutoff(terms, _mean_field):
        return 3 if terms.particles is None else max(2, -(-terms.particles // 3))

    settings = {"shape": 3, "U": 1, "t": 0.2, "threads": 1}
    exact = bhnqs.exact(**settings, mu=0.3, n_max=6)
    monkeypatch.setattr("bhnqs.model.bose_hubbard.compute_default_cutoff", compute_low_cutoff)
    quick = {"filters": 2, "settle": False, "seed": 1} if method == "vmc" else {}
    result = bhnqs.phase_diagram(**settings, mu=[0.3], method=method, **quick).points[0].result
    assert result.particles == exact.particles
    assert result.n_max > 2
    assert result.energy.mean == pytest.approx(exact.energy.mean, rel=1e-3)
