import importlib
import inspect
import json

import pytest

import bhnqs
from bhnqs.cli import main
from bhnqs.settings.commands import RunKeywords
from bhnqs.settings.model import MODEL_KEYS
from bhnqs.workflows.request import collect_arguments
from bhnqs.workflows.run import RunRequest

MODEL = bhnqs.BoseHubbard(bhnqs.Lattice.chain(4, "open"), U=4, V=0.5, particles=3)


def build_request(model, **settings):
    return RunRequest.from_arguments(collect_arguments(RunKeywords, settings, model))


@pytest.mark.parametrize(
    "name", ["solve", "run", "measure", "project", "exact", "scan", "phase_diagram"]
)
def test_a_signature_has_the_options_of_its_command(name):
    function = getattr(bhnqs, name)
    parameters = inspect.signature(function).parameters
    options = {parameter.name for parameter in main.commands[name.replace("_", "-")].params}
    assert parameters.keys() - {"model", "state", "functions"} == options - {"json", "directory"}
    assert (parameters["threads"].annotation, parameters["mpi"].default) == (int | None, False)
    assert "threads: Threads per process." in function.__doc__


@pytest.mark.parametrize(
    "name", ["solve", "run", "measure", "project", "project_scan", "exact", "scan", "phase_diagram"]
)
def test_type_checkers_see_the_runtime_signature(name):
    def describe_parameters(function):
        parameters = inspect.signature(function).parameters
        return {key: (parameter.kind, parameter.default) for key, parameter in parameters.items()}

    module = importlib.import_module(f"bhnqs.workflows.{name}")
    static_signature = getattr(module, name.title().replace("_", "") + "Signature")
    assert describe_parameters(static_signature) == describe_parameters(getattr(bhnqs, name))


def test_a_request_keeps_the_lattice_object_and_applies_overrides():
    model = build_request(MODEL, U="6").model
    assert model.lattice is MODEL.lattice
    assert (model.U, model.V, model.particles) == (6, 0.5, 3)
    resized = build_request(MODEL, shape=5).model
    assert (resized.sites, resized.lattice.boundary, resized.V) == (5, ("open",), 0.5)


def test_a_model_overrides_the_config_file(tmp_path):
    (tmp_path / "job.toml").write_text("trap = 1\nshape = 7\nsteps = 9")
    request = build_request(MODEL, config=tmp_path / "job.toml")
    assert (request.model.trap, request.model.sites, request.optimisation.steps) == (0, 4, 9)


def test_every_argument_of_the_model_is_a_setting():
    assert inspect.signature(bhnqs.BoseHubbard).parameters.keys() <= set(MODEL_KEYS)


def test_a_directory_that_is_older_than_a_setting_has_its_default(tmp_path):
    expected = bhnqs.exact(MODEL, out=tmp_path, threads=1)
    identity = json.loads((tmp_path / "calculation.json").read_text())
    del identity["settings"]["trap"]
    (tmp_path / "calculation.json").write_text(json.dumps(identity))
    assert bhnqs.exact(MODEL, out=tmp_path, threads=1).to_dict() == expected.to_dict()
    with pytest.raises(bhnqs.InputError, match=r"`trap` is 0\.0, not 1\.0"):
        bhnqs.exact(MODEL, trap=1, out=tmp_path, threads=1)
