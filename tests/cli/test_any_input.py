"""Valid settings and files give a result with status 0. Invalid ones give an error and status 2."""

import contextlib
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bhnqs
from bhnqs.cli import main
from bhnqs.settings.method import ANSATZES
from command_line import invoke_cli

# Each string lists values of one option. Any combination of the values in a table is valid.
GEOMETRIES = [
    "--shape=2",
    "--shape=5 --boundary=periodic",
    "--shape=2x2 --lattice=Square",
    "--shape=2x2 --lattice=triangular",
    "--shape=2x1x1 --lattice=cubic",
    "--shape=1x1 --lattice=honeycomb",
    "--shape=1x1 --lattice=kagome",
]
VALID_MODEL = {
    "U": "0 -2 0.01 50",
    "t": "0.1 3",
    "V": "0.5 -0.5 9",
    "trap": "0.3 -1",
    "particles": "1 2 4",
    "n-max": "2 9",
}
VALID_METHOD = {
    "steps": "0 1 7",
    "effort": "1e-300 1e300",
    "tolerance": "1e-300 1e300",
    "samples": "2 3",
    "optimiser": "sgd",
    "learning-rate": "1e-300",
    "diagonal-shift": "1e300",
    "max-change": "1e-300 1",
    "probe-weight": "0 0.9",
    "solver": "iterative",
    "sweeps": "0.5 3",
    "chains": "1 5",
    "sampler": "metropolis",
    "blur": "0 0.9",
    "seed": "0 9223372036854775807",
}
# Each of these values makes the default command invalid.
INVALID_MODEL = {
    "shape": "0 99999",
    "lattice": "kagome hexagonal",
    "boundary": "open,periodic closed",
    "U": "nan 1e300",
    "t": "inf",
    "V": "1e300",
    "trap": "x",
    "particles": "-1 9999",
    "n-max": "0 1 251",
}
INVALID_METHOD = {
    "alpha": "1",  # jmb has no hidden units
    "window": "4",
    "depth": "3",
    "samples": "1 2000000000",
    "sweeps": "1e-9",
    "chains": "2000000000",
    "sampler": "site",
    "seed": "9223372036854775808",
}
MALFORMED_VALUES = ["", " ", "nan", "-inf", "1e999", "2x", "1,", "1:", "%s", "[b]", "a\nb"]
MODEL_OPTIONS = ["--shape=3", "--boundary=open", "--U=4"]
FAST_OPTIONS = ["--ansatz=jmb", "--steps=2", "--samples=32", "--target-error=1e9", "--seed=1"]
COMMANDS = {
    "run": ["run", *MODEL_OPTIONS, *FAST_OPTIONS],
    "exact": ["exact", *MODEL_OPTIONS, "--rungs", "--out=result"],
    "scan": ["scan", *MODEL_OPTIONS, *FAST_OPTIONS, "--t=1,2"],
    "phase-diagram": ["phase-diagram", *MODEL_OPTIONS, "--mu=0,1", "--method=exact"],
}


def limit_examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


def list_options(table):
    return [f"--{name}={value}" for name, values in table.items() for value in values.split()]


def generate_options(table, max_count):
    return st.lists(st.sampled_from(list_options(table)), max_size=max_count)


def assert_exit_status(expected_status, arguments, input_content=None):
    """Run in an empty directory with the file `input`. Return the JSON result or the error text."""
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        if input_content is not None:
            Path("input").write_bytes(input_content)
        initial_files = list(Path().iterdir())
        command, *options = arguments
        completed = invoke_cli([command, "--threads=1", "--time-limit=60s", "--json", *options])
        assert completed.exit_code == expected_status, (arguments, completed.stderr)
        if expected_status == 0:
            return json.loads(completed.stdout, parse_constant=pytest.fail)
        assert completed.stderr.count("Error: ") == 1 and not completed.stdout
        assert expected_status != 2 or list(Path().iterdir()) == initial_files
        return completed.stderr


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    """A valid command line for each command."""
    directory = tmp_path_factory.mktemp("run")
    bhnqs.run(shape=3, U=4, ansatz="mb", steps=1, target_error=1, threads=1, out=directory)
    options = [str(directory), "--target-error=1", "--seed=1", "--out=result"]
    commands = COMMANDS | {name: [name, *options] for name in ("measure", "project")}
    for arguments in commands.values():
        assert_exit_status(0, arguments)
    return commands


@limit_examples(12)
@given(st.sampled_from(GEOMETRIES), generate_options(VALID_MODEL, 3), st.sampled_from(ANSATZES))
def test_a_run_of_a_valid_model_succeeds(geometry, model, ansatz):
    options = [*geometry.split(), *model, f"--ansatz={ansatz}"]
    assert assert_exit_status(0, COMMANDS["run"] + options)["settings"]["ansatz"] == ansatz


@limit_examples(12)
@given(generate_options(VALID_METHOD, 3))
def test_a_run_with_valid_method_settings_succeeds(method):
    assert_exit_status(0, COMMANDS["run"] + method)


@limit_examples(20)
@given(
    st.sampled_from(GEOMETRIES),
    generate_options(VALID_MODEL | {"t": "0 1e-9 0.1", "renyi": "0 0-1"}, 5),
)
def test_a_diagonalisation_of_a_valid_model_succeeds(geometry, model):
    assert assert_exit_status(0, [*COMMANDS["exact"], *geometry.split(), *model])["rungs"]


@pytest.mark.parametrize(
    ("command", "option", "point_count"),
    [
        ("scan", "--U=2:1:-1", 4),
        ("scan", "--particles=1:3", 6),
        ("scan", "--ansatz=mb,gutzwiller", 4),
        ("phase-diagram", "--t=0:0.2:0.2", 4),
        ("phase-diagram", "--mu=-1:1", 3),
        ("phase-diagram", "--mu=1", 1),
    ],
)
def test_a_valid_sweep_computes_every_point(command, option, point_count):
    points = assert_exit_status(0, [*COMMANDS[command], option])["points"]
    assert [point["status"] for point in points] == ["done"] * point_count


@pytest.mark.parametrize("option", list_options(INVALID_MODEL))
def test_every_command_rejects_an_invalid_model(option):
    for arguments in COMMANDS.values():
        if (arguments[0], option) != ("phase-diagram", "--n-max=1"):  # valid if μ determines N
            assert_exit_status(2, [*arguments, option])


@pytest.mark.parametrize("option", list_options(INVALID_METHOD))
def test_a_run_rejects_invalid_method_settings(option):
    assert_exit_status(2, [*COMMANDS["run"], option])


@pytest.mark.parametrize("option", list_options({"t": "1:2:0 1,1 0:1e9", "ansatz": "mb,x"}))
def test_an_invalid_sweep_is_rejected(option):
    for command in ("scan", "phase-diagram"):
        assert option.partition("=")[0] in assert_exit_status(2, [*COMMANDS[command], option])


@pytest.mark.parametrize("command", [*COMMANDS, "measure", "project"])
@limit_examples(20)
@given(data=st.data())
def test_a_malformed_value_is_rejected_with_the_name_of_its_option(commands, command, data):
    parameters = main.commands[command].params
    names = [
        parameter.opts[0]
        for parameter in parameters
        if parameter.metavar not in (None, "DIR", "FILE")
    ]
    name, value = data.draw(st.sampled_from(names)), data.draw(st.sampled_from(MALFORMED_VALUES))
    assert f"Error: {name} " in assert_exit_status(2, [*commands[command], f"{name}={value}"])


@st.composite
def generate_file(draw, rows, invalid_tokens=()):
    """Encode `rows` in a supported format. One of `invalid_tokens` replaces a token, if given."""
    rows = [row.split() for row in rows]
    if invalid_tokens:
        row = rows[draw(st.integers(1, len(rows) - 1))]  # the first row could be read as a header
        row[draw(st.integers(0, len(row) - 1))] = draw(st.sampled_from(invalid_tokens))
    separator = draw(st.sampled_from([" ", "\t", ",", ", "]))
    lines = [separator.join(row) for row in rows]
    if draw(st.booleans()):
        lines.insert(draw(st.integers(0, len(lines))), "# comment")
    text = draw(st.sampled_from(["\n", "\r\n"])).join(lines)
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig"])))


# By option: the other options, the rows of the file, and the Hamiltonian of one boson.
INPUT_FILES = {
    "edges": (["--U=4"], ["0 1", "1 2 0.5", "0 2"], [[0, -1, -1], [-1, 0, -0.5], [-1, -0.5, 0]]),
    "potential": (MODEL_OPTIONS, ["0.1", "-2", "0"], [[0.1, -1, 0], [-1, -2, -1], [0, -1, 0]]),
}


@pytest.mark.parametrize("name", INPUT_FILES)
@limit_examples(12)
@given(data=st.data())
def test_a_valid_file_gives_the_expected_energy(name, data):
    options, rows, hamiltonian = INPUT_FILES[name]
    arguments = ["exact", *options, "--particles=1", f"--{name}=input"]
    result = assert_exit_status(0, arguments, data.draw(generate_file(rows)))
    assert result["energy"]["mean"] == pytest.approx(np.linalg.eigvalsh(hamiltonian)[0])


@pytest.mark.parametrize("name", INPUT_FILES)
@limit_examples(20)
@given(data=st.data())
def test_a_file_with_an_invalid_token_is_rejected(name, data):
    options, rows, _ = INPUT_FILES[name]
    content = data.draw(generate_file(rows, ["nan", "-inf", "1e999", "1e300", "2x", "\0"]))
    assert_exit_status(2, ["exact", *options, f"--{name}=input"], content)


def assert_config_status(expected_status, command, key, value):
    values = ({} if key == "edges" else {"shape": 3}) | {"U": 4, key: value}
    content = "".join(f"{key} = {value}\n" for key, value in values.items()).encode()
    arguments = [command, "--config=input", *(FAST_OPTIONS if command == "scan" else [])]
    return assert_exit_status(expected_status, arguments, content)


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("shape", "[3]", "3"),
        ("t", '"3"', 3),
        ("n_max", "2.0", 2),
        ("edges", "[[0, 1]]", [[0, 1, 1]]),
        ("potential", "[1, 2, 0.5]", [1, 2, 0.5]),
        ("renyi", "[0, 1]", [0, 1]),
    ],
)
def test_a_valid_config_value_reaches_the_result(key, value, expected):
    assert assert_config_status(0, "exact", key, value)["settings"][key] == expected
    assert assert_config_status(0, "scan", key, value)["points"][0]["settings"][key] == expected


@limit_examples(60)
@given(
    st.sampled_from(["exact", "scan"]),
    st.sampled_from([*INVALID_MODEL, "edges", "potential", "renyi", "init", "part", "unknown"]),
    st.sampled_from(["true", "[]", "[[[0]]]", "{}", '""', "2020-01-01", *MALFORMED_VALUES]),
)
def test_an_invalid_config_value_is_rejected(command, key, value):
    assert_config_status(2, command, key, value)
