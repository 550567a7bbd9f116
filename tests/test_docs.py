"""The manual's examples run, on smaller lattices and with few steps."""

import re
from pathlib import Path

import pytest

import bhnqs
from bhnqs.cli import main
from command_line import invoke_cli

DOCS = Path(__file__).parents[1] / "docs"
SMALLER_VALUES = {"3x3": "3", "6x6": "4", "10x10": "5", "14:20:1": "14,20", "8": "5", "6": "4"}
FAST_OPTIONS = {"--steps": 3, "--samples": 64, "--target-error": 0.05, "--threads": 1, "--seed": 1}
FAST_OPTIONS |= {"--effort": 0.1, "--formats": "png"}


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def read_code_blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


def execute_python_blocks(page):
    namespace = {}
    exec(read_code_blocks(page, "python"), namespace)
    return namespace


def test_the_tutorial_runs():
    for line in read_code_blocks("tutorial.md", "sh").splitlines():
        _, command, *words = (SMALLER_VALUES.get(word, word) for word in line.split())
        known_options = {parameter.opts[0] for parameter in main.commands[command].params}
        quick_options = [
            f"{name}={value}" for name, value in FAST_OPTIONS.items() if name in known_options
        ]
        completed = invoke_cli([command, *words, *quick_options])
        assert completed.exit_code == 0, f"{line}\n{completed.stderr}"
    assert Path("runs/mott/figures/observables.png").exists()
    namespace = execute_python_blocks("tutorial.md")
    hole_probability = namespace["result"].observables["occupation_probabilities"].mean[0]
    assert namespace["holes"].mean == pytest.approx(hole_probability, abs=0.01)


def test_the_examples_of_the_python_page_run():
    namespace = execute_python_blocks("python.md")
    assert namespace["finer"].energy.mean == pytest.approx(
        namespace["result"].energy.mean, rel=0.02
    )
    assert namespace["table"]["status"] == ["done"] * 3


def test_the_example_of_the_observables_page_runs():
    observables = execute_python_blocks("observables.md")["result"].observables
    assert observables["parity"].mean == pytest.approx(
        observables["occupation_probabilities"].mean[1::2].sum()
    )


def test_the_files_page_names_every_key():
    run = bhnqs.run(shape=3, U=4, ansatz="mb", steps=1, target_error=1, compare_exact=True)
    results = run, bhnqs.project(run, target_error=1), bhnqs.exact(shape=3, U=4, mu=1, rungs=True)
    results += (bhnqs.solve(shape=3, U=4, functions={"x": abs}),)
    documented = set(re.findall(r"`(\w+)`", (DOCS / "files.md").read_text()))
    assert {key for result in results for key in result.to_dict()} | set(run.history) <= documented


def test_the_command_line_page_names_every_option():
    options = {
        parameter.opts[0] for command in main.commands.values() for parameter in command.params
    }
    documented = re.findall(r"--(?:no-)?([\w-]+)", (DOCS / "cli.md").read_text())
    assert {option for option in options if option.startswith("--")} <= {
        f"--{name}" for name in documented
    }
