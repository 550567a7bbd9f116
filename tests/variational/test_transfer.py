"""States transferred to other couplings, cutoffs, network sizes and lattice sizes."""

import numpy as np
import pytest

import bhnqs
from bhnqs import BoseHubbard, Lattice
from bhnqs.errors import InputError

FAST_SETTINGS = {"seed": 0, "threads": 1, "observables": False, "target_error": 2e-3}


@pytest.fixture(scope="module")
def trained_result():
    return bhnqs.run(BoseHubbard(Lattice.chain(20), U=6, n_max=4), steps=60, **FAST_SETTINGS)


@pytest.mark.parametrize("name", ["jmb", "HD", "A", "conv"])
def test_a_transfer_to_other_couplings_keeps_the_amplitudes(name):
    model = BoseHubbard(Lattice.square(3, 3), U=16, n_max=4)
    old = bhnqs.run(model, name, steps=5, **FAST_SETTINGS).state
    new = bhnqs.run(model.replace(U=18, n_max=5), name, init=old, steps=0, **FAST_SETTINGS).state
    samples = old.sample(50, seed=0, threads=1)
    assert np.ptp(new.log_amplitude(samples) - old.log_amplitude(samples)) < 1e-3


@pytest.mark.parametrize("changes", [{"filters": 40}, {"window": 67}, {"depth": 2}], ids=str)
def test_a_transfer_to_a_larger_network_keeps_the_energy(trained_result, changes):
    new = bhnqs.run(
        trained_result.state.model, init=trained_result, steps=0, **changes, **FAST_SETTINGS
    )
    assert new.energy.mean == pytest.approx(trained_result.energy.mean, abs=0.05)


def test_conv_keeps_a_low_variance_on_a_longer_chain(trained_result):
    model = BoseHubbard(Lattice.chain(30), U=6, n_max=4)
    transferred = bhnqs.run(model, init=trained_result, steps=0, **FAST_SETTINGS)
    classic = bhnqs.run(model, "jmb", **FAST_SETTINGS)
    assert transferred.variance_per_site < classic.variance_per_site / 5


def test_an_incompatible_initial_state_is_rejected(trained_result):
    model = trained_result.state.model
    rbm_result = bhnqs.run(model, "HD", steps=0, **FAST_SETTINGS)
    from_conv = {"model": model, "init": trained_result}
    for arguments, message in [
        (from_conv | {"ansatz": "HD"}, "`ansatz='conv'`, not `ansatz='HD'`"),
        (from_conv | {"filters": 2}, "`filters=16`, more than `filters=2`"),
        ({"shape": "4x4", "U": 6, "init": trained_result}, "another lattice"),
        ({"shape": "14", "U": 6, "ansatz": "HD", "init": rbm_result}, "only conv"),
    ]:
        with pytest.raises(InputError, match=message):
            bhnqs.run(**arguments, **FAST_SETTINGS)


@pytest.mark.parametrize("changes", [{"U": 5}, {"V": 0.1}, {"particles": 10}], ids=str)
def test_a_trapped_state_keeps_its_amplitudes_when_the_mean_field_changes(changes):
    settings = FAST_SETTINGS | {"seed": 1, "target_error": 1, "samples": 128}
    trap = {"shape": 9, "boundary": "open", "U": 10, "particles": 8, "trap": 0.7, "n_max": 4}
    old = bhnqs.run(**trap, filters=4, steps=10, **settings).state
    new = bhnqs.run(init=old, steps=0, **changes, **settings).state
    samples = new.sample(200, seed=0, threads=1)
    assert (new.log_amplitude(samples) - old.log_amplitude(samples)).std() < 0.02
