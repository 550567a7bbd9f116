import numpy as np
import pytest

import bhnqs
from bhnqs import Ansatz, BoseHubbard, InputError, Lattice, State
from bhnqs.optimisation import pretraining
from bhnqs.wavefunction import resolve_ansatz
from wavefunction.cases import create_random_state, draw_configurations

MODEL = BoseHubbard(Lattice.chain(4), U=4, n_max=3)
OPTIONS = {"seed": 1, "threads": 1, "observables": False}


def test_a_larger_effort_grows_the_network_of_a_finished_run(tmp_path):
    first = bhnqs.run(MODEL, out=tmp_path, **OPTIONS)
    grown = bhnqs.run(MODEL, out=tmp_path, effort=4, **OPTIONS)
    assert grown.settings["filters"] == 2 * first.settings["filters"]
    assert grown.steps == first.steps + np.sum(grown.history["stage"] == "grown") > first.steps
    assert grown.energy.mean == pytest.approx(bhnqs.exact(MODEL).energy.mean, abs=1e-3)
    repeated = bhnqs.run(MODEL, out=tmp_path, **OPTIONS)
    assert np.array_equal(repeated.state.parameters, grown.state.parameters)


def test_a_large_lattice_grows_its_network_on_the_pretraining_lattice(monkeypatch, tmp_path):
    monkeypatch.setattr(pretraining, "_PRETRAINING_SITE_COUNT", 3)
    monkeypatch.setattr(pretraining, "_MIN_PARTICLE_COUNT", 3)
    model = BoseHubbard(Lattice.chain(8), U=40, n_max=2)
    grown = bhnqs.run(model, out=tmp_path, effort=4, **OPTIONS)
    assert list(dict.fromkeys(grown.history["stage"]))[-3:] == ["ansatz", "smaller/grown", "grown"]
    assert grown.energy.mean == pytest.approx(bhnqs.exact(model).energy.mean, abs=1e-3)
    repeated = bhnqs.run(model, out=tmp_path, effort=4, target_error=1e-3, **OPTIONS)
    assert np.array_equal(repeated.state.parameters, grown.state.parameters)


@pytest.mark.parametrize("options", [{"filters": 4}, {"steps": 3}, {"backflow": False}], ids=str)
def test_a_network_with_given_settings_does_not_grow(options):
    result = bhnqs.run(MODEL, effort=4, **options, **OPTIONS)
    assert "grown" not in result.history["stage"]
    assert result.settings["depth"] == 1


def test_a_stored_state_without_the_backflow_key_keeps_its_amplitudes():
    state = create_random_state(MODEL, Ansatz("conv", backflow=False))
    tree = state.to_tree()
    del tree["ansatz"]["backflow"], tree["structure"]["kernels"], tree["structure"]["kernel_class"]
    loaded, n = State.from_tree(tree), draw_configurations(MODEL, 20)
    assert np.array_equal(loaded.log_amplitude(n), state.log_amplitude(n))
    assert bhnqs.run(MODEL, init=loaded, steps=2, **OPTIONS).settings["backflow"] is False
    with pytest.raises(InputError, match="`backflow=False`, not `backflow=True`"):
        bhnqs.run(MODEL, init=loaded, backflow=True, **OPTIONS)


@pytest.mark.parametrize(("shape", "expected_window"), [((10, 10), 11), ((10, 12), 9)])
def test_growth_keeps_the_orientations_of_the_window(shape, expected_window):
    model = BoseHubbard(Lattice.square(*shape), U=20)
    assert resolve_ansatz(model, Ansatz(depth=2)).window == expected_window
