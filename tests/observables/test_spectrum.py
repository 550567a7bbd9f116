import numpy as np
import pytest

from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard
from bhnqs.observables import spectrum


def test_merging_bins_preserves_the_mean_squared_error(monkeypatch):
    generator = np.random.default_rng(0)
    model = BoseHubbard(Lattice.chain(40), U=1, potential=generator.random(40))
    bins = np.diag(np.arange(40.0, 0, -1)) + 0.01 * generator.normal(size=(100, 40, 40))
    bins = (bins + bins.transpose(0, 2, 1)) / 2
    rows = np.empty((101, 1600))
    rows[:, model.symmetry.pair_orbit] = [bins.mean(axis=0), *((bins.sum(axis=0) - bins) / 99)]
    unmerged, _ = spectrum.compute_one_body_spectrum(model.symmetry, rows)
    monkeypatch.setattr(spectrum, "_MAX_MULTIPLICATION_COUNT", 0)
    merged, _ = spectrum.compute_one_body_spectrum(model.symmetry, rows)
    assert np.sqrt(np.mean(unmerged.error**2)) == pytest.approx(0.001, rel=0.05)
    assert np.sqrt(np.mean(merged.error**2)) == pytest.approx(0.001, rel=0.12)
    assert merged.error[0] == pytest.approx(unmerged.error[0], rel=1e-4)


def test_errors_cover_the_splitting_of_a_degenerate_eigenvalue():
    generator = np.random.default_rng(0)
    model = BoseHubbard(Lattice.chain(40), U=1, potential=generator.random(40))
    bins = np.eye(40) + 0.01 * generator.normal(size=(32, 40, 40))
    bins = (bins + bins.transpose(0, 2, 1)) / 2
    rows = np.empty((33, 1600))
    rows[:, model.symmetry.pair_orbit] = [bins.mean(axis=0), *((bins.sum(axis=0) - bins) / 31)]
    values, _ = spectrum.compute_one_body_spectrum(model.symmetry, rows)
    assert np.max(abs(values.mean - 1) / values.error) < 4
