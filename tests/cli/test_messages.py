import pytest

from bhnqs.cli import main
from bhnqs.cli.messages import convert_to_options
from bhnqs.settings.declaration import format_setting
from command_line import invoke_cli


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give `n_max`, or `U`.", "Give --n-max, or --U."),
        ("Use `n_max=3` or more.", "Use --n-max 3 or more."),
        ("(`ansatz='jmb'`, `V=-1e-3`)", "(--ansatz jmb, --V -1e-3)"),
        ("`repair=False`; `compare_exact=True`", "--no-repair; --compare-exact"),
        ("`U=True` is not valid", "--U True is not valid"),
        ("`config='job.toml'` and `formats`", "--config job.toml and --formats"),
    ],
)
def test_settings_are_converted_to_options(message, expected):
    assert convert_to_options(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Use --n-max 3 or more.",
        "n_max=3 and U in runs/shape=6x6,U=16",
        "A result of `exact` is not one of `bhnqs run`; `unknown=3`",
        "Cannot read runs/`U`/a.txt, a`t=1`, or `mu`.txt",
        "An unmatched `U",
    ],
)
def test_other_text_is_unchanged(message):
    assert convert_to_options(message) == message


@pytest.mark.parametrize("name", ["it's.txt", "a `U` b", "a\\nb", "\"'", "é\n", ""])
def test_a_file_name_in_a_setting_is_displayed_verbatim(name):
    assert convert_to_options(format_setting("edges", name)) == f"--edges {name}"


@pytest.mark.parametrize("command", main.commands)
def test_help_has_no_unconverted_settings(command):
    assert "`" not in invoke_cli([command, "--help"]).stdout
