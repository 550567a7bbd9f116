import shutil

import pytest

import bhnqs
from command_line import invoke_cli

FAST_SETTINGS = {"steps": 1, "samples": 64, "target_error": 1, "observables": False, "threads": 1}
MODEL = {"shape": "4", "boundary": "open", "U": 3, "t": 0.5, "V": 0.2, "trap": 0.1, "particles": 3}
ANSATZ = {"ansatz": "HD", "alpha": 1, "reference": "bec", "parameter_type": "complex"}


def run_optimisation(**settings):
    return bhnqs.run(**(FAST_SETTINGS | settings))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return run_optimisation(**MODEL, **ANSATZ, out=tmp_path_factory.mktemp("source"))


def test_only_explicit_settings_override_inherited_ones(source):
    for init in (source, source.state, source.directory):
        assert (
            run_optimisation(init=init, U=5).settings.items() >= (MODEL | ANSATZ | {"U": 5}).items()
        )
    assert (
        run_optimisation(init=source, trap=0, particles=None).state.model.to_tree()["particles"]
        is None
    )


def test_a_scan_inherits_unless_it_sweeps_init(source):
    scan = bhnqs.scan(init=source.directory, U=[4, 5], **FAST_SETTINGS)
    assert scan.table()["particles"] == [3, 3]
    directories = [str(source.directory), f"{source.directory}/."]
    assert not bhnqs.scan(init=directories, **MODEL, **ANSATZ, **FAST_SETTINGS).failed


def test_a_new_shape_requires_particles_unless_init_has_unit_filling(source):
    small = run_optimisation(
        lattice="kagome", shape="1x1", boundary="open", U=4, particles=3, ansatz="jmb"
    )
    large = run_optimisation(init=small, shape="2x1")
    assert (large.particles, large.settings["ansatz"]) == (6, "jmb")
    with pytest.raises(bhnqs.InputError, match="give `particles` too"):
        run_optimisation(init=source, shape=6)


def test_a_grand_canonical_run_with_init_repeats_the_particle_number_search():
    first = run_optimisation(
        shape=3, U=1, t=0.02, mu=0.5, ansatz="gutzwiller", settle=False, effort=0.1
    )
    assert (
        first.particles,
        run_optimisation(init=first, U=0.3, settle=False, effort=0.1).particles,
    ) == (3, 6)


def test_a_run_resumes_after_its_init_is_deleted(source, tmp_path):
    copy = shutil.copytree(source.directory, tmp_path / "copy")
    run_optimisation(init=copy, out=tmp_path / "next")
    shutil.rmtree(copy)
    assert run_optimisation(init=copy, steps=2, out=tmp_path / "next").steps == 2


def test_result_json_as_config_preserves_settings_that_override_init(source, tmp_path):
    first = run_optimisation(init=source.directory, particles=None, out=tmp_path / "first")
    invoke_cli(f"run --config {first.directory}/result.json --threads 1 --out {tmp_path}/next")
    assert bhnqs.load(tmp_path / "next").energy == first.energy
