import json
import re
import tomllib
from pathlib import Path

import pytest

import bhnqs
from bhnqs.cli import main
from bhnqs.kernel import get_kernel_name
from command_line import FAST_OPTIONS, RING, RING_ENERGY, invoke_cli, run_python

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def change_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_and_invalid_options_do_not_import_numpy():
    code = """
import sys, contextlib
from bhnqs.cli import main
for arguments in ("--help", "run --help", "run --alpha x", "scan --U 2:1", "run --alhpa 2"):
    with contextlib.suppress(SystemExit):
        main(arguments.split())
sys.exit("numpy" in sys.modules)
"""
    completed = run_python(code)
    assert completed.returncode == 0
    assert (
        "H = -t" in completed.stdout
        and "Examples:" in completed.stdout
        and "Sampling:" in completed.stdout
    )


def test_version_names_the_kernel():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert invoke_cli("--version").stdout == f"bhnqs {version} (kernel: {get_kernel_name()})\n"


def test_every_public_name_exists():
    assert all(getattr(bhnqs, name).__name__ == name for name in bhnqs.__all__)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --shape 4", "give --U"),
        ("run --U 4 --alhpa 2", "--alpha"),
        ("run --config typo.toml", "Did you mean 'alpha'"),
        ("run --U 1,2", "finite number"),
        ("run --U 4e-35 --t 1e-35", "units of t or U"),
        ("run --U 4 --shape 4x2", "--boundary"),
        ("run --U 4 --edges typo.toml --shape 4", "omit --shape"),
        (f"run {FAST_OPTIONS} --renyi 2-4", "site 4"),
        (f"run {FAST_OPTIONS} --init nowhere", "nowhere is not a directory"),
        (f"run {FAST_OPTIONS} --sampler site", "--mu"),
        (f"run {FAST_OPTIONS} --out typo.toml/run", "Cannot make"),
        ("run --U 4 --shape 6x6 --compare-exact", "memory"),
        ("exact --U 4 --shape 6x6 --out a/b", "memory"),
        ("measure .", "holds no result.json"),
        ("scan --U 1,2 --ansatz jmb --alpha 2", "does not apply"),
        ("scan --U 1,2 --part 1/2", "give --out"),
        ("scan --U 1,2 --shape 4 --init nowhere", "nowhere is not a directory"),
    ],
)
def test_invalid_input_exits_with_status_2_and_writes_nothing(tmp_path, arguments, message):
    (tmp_path / "typo.toml").write_text("U = 4\nalhpa = 2\n")
    completed = invoke_cli(arguments)
    assert (completed.exit_code, completed.stdout) == (2, "")
    assert message in completed.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["typo.toml"]


@pytest.mark.parametrize(
    ("file", "content", "arguments"),
    [
        ("result.json", {}, f"exact {RING} --out out"),
        ("calculation.json", {"command": "exact"}, f"exact {RING} --out out"),
        ("calculation.json", {"command": "scan"}, "project out"),
    ],
)
def test_a_file_with_missing_keys_is_rejected(tmp_path, file, content, arguments):
    invoke_cli(f"exact {RING} --out out")
    (tmp_path / "out/result.json").unlink()
    (tmp_path / "out" / file).write_text(json.dumps({"format": 1} | content))
    completed = invoke_cli(arguments)
    assert completed.exit_code == 2 and f"{file} is damaged" in completed.stderr


def test_an_option_overrides_the_config_file(tmp_path):
    (tmp_path / "job.toml").write_text("shape = 4\nU = 9\nrungs = true\n")
    result = json.loads(invoke_cli("exact --config job.toml --U 4 --json").stdout)
    assert result["energy"] == {"mean": pytest.approx(RING_ENERGY), "error": 0}
    assert result["rungs"]
    assert re.search(r"energy +-3\.976513", invoke_cli(f"exact {RING}").stdout)


def test_each_measurement_gets_its_own_directory_and_seed(tmp_path):
    completed = invoke_cli(f"run {FAST_OPTIONS} --steps 5 --json")
    (directory,) = (tmp_path / "runs").iterdir()
    assert completed.stdout == (directory / "result.json").read_text()
    assert "ansatz" in completed.stderr
    summaries = [
        invoke_cli(f"measure {directory} --threads 1 --target-error 0.01") for _ in range(2)
    ]
    directories = list((directory / "measurements").iterdir())
    assert len({bhnqs.load(path).seed for path in directories}) == 2
    assert all(re.search(r"energy per site +-\S+ ± ", summary.stdout) for summary in summaries)
    assert completed.stdout == (directory / "result.json").read_text()


def test_a_scan_reports_a_failed_point():
    arguments = f"scan {FAST_OPTIONS} --steps 2 --n-max 2 --particles 3,9 --out scan"
    completed = invoke_cli(f"{arguments} --json")
    points = json.loads(completed.stdout)["points"]
    assert completed.exit_code == 1
    assert [(point["particles"], point["status"]) for point in points] == [
        (3, "done"),
        (9, "failed"),
    ]
    summary = invoke_cli(arguments)
    assert "Failed at particles = 9: 9 bosons do not fit" in summary.stdout
    assert "--n-max 2" in summary.stdout and "--n-max 2" in summary.stderr


def test_progress_notes_name_options_but_stored_messages_name_keywords():
    completed = invoke_cli(f"scan {FAST_OPTIONS} --steps 1 --shape 4,3 --renyi 3 --json")
    assert "failed: --renyi names site 3" in completed.stderr
    assert "`renyi` names site 3" in json.loads(completed.stdout)["points"][1]["message"]


def test_the_summary_lists_the_model_settings_that_are_not_the_default():
    summary = invoke_cli("exact --shape 3 --boundary open --U 4 --trap 0.5 --threads 1").stdout
    assert summary.splitlines()[0].endswith("2 bonds, n_max = 3, U = 4, t = 1, trap = 0.5")


@pytest.mark.parametrize(
    "page", ["docs/cli.md", "docs/cluster.md", "docs/plots.md", *ROOT.glob("examples/slurm/*")]
)
def test_documented_options_exist(page):
    text = (ROOT / page).read_text().replace("\\\n", " ")
    commands = re.findall(r"\bbhnqs (\w+)((?: [^\n`#|]*)?)", text)
    documented_calls = [
        (main.commands[name], rest) for name, rest in commands if name in main.commands
    ]
    assert documented_calls
    for command, rest in documented_calls:
        known_options = {
            name
            for parameter in command.params
            for name in parameter.opts + parameter.secondary_opts
        }
        assert set(re.findall(r"--[\w-]+", rest)) <= known_options | {"--help"}
