import sys

import pytest

from bhnqs.runtime.progress import LogProgress, TerminalProgress
from bhnqs.runtime.session import open_session
from bhnqs.settings import ExecutionSettings


@pytest.mark.parametrize("is_terminal", [False, True])
def test_format_note_changes_only_the_displayed_note(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    execution = ExecutionSettings(progress=True)
    with open_session(execution, format_note=str.upper) as session, session.open_job() as job:
        job.report_progress(1, 2, "energy")
        job.add_note("raised `n_max`")
    stderr = capsys.readouterr().err
    assert "RAISED `N_MAX`" in stderr and "ENERGY" not in stderr
    assert job.notes == ["raised `n_max`"]


def test_log_progress_prints_one_line_per_stage(capsys):
    progress = LogProgress()
    for stage in ("reference", "ansatz"):
        for step in range(1, 101):
            progress.show_progress(stage, step, 100, "E = -1")
    stdout, stderr = capsys.readouterr()
    assert stdout == ""
    assert [line.split("] ")[1] for line in stderr.splitlines()] == [
        "reference 1%  E = -1",
        "ansatz 1%  E = -1",
    ]


def test_terminal_progress_does_not_interpret_markup(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    progress = TerminalProgress()
    progress.show_progress("ansatz", 1, None, "[/red]")
    progress.show_progress("measure", 1, 2, "E = -1")
    progress.show_note("in [bold]runs")
    progress.close()
    stdout, stderr = capsys.readouterr()
    assert stdout == ""
    assert all(text in stderr for text in ("[/red]", "measure", "in [bold]runs"))
