import sys
from pathlib import Path

from command_line import run_cli

SCRIPT = Path(__file__).parents[2] / "examples/vargas_calderon/reproduce.py"


def test_the_example_draws_every_figure_and_the_table(tmp_path):
    arguments = f"--grid 2 2 --steps 6 --threads 1 --out {tmp_path}"
    completed = run_cli(arguments, program=[sys.executable, str(SCRIPT)])
    assert completed.returncode == 0, completed.stderr
    assert {path.name for path in tmp_path.glob("*.png")} == {
        f"figure-{n}.png" for n in range(3, 10)
    }
    table = (tmp_path / "agreement.md").read_text(encoding="utf-8")
    assert "0 points failed" in table
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:13]]
    outcomes = {statement: outcome for _, statement, _, outcome in rows}
    # Six steps do not converge.
    assert outcomes["Most sampled energies agree with the exact one"] == "no"
    assert len(outcomes) == 11 and set(outcomes.values()) <= {"yes", "partly", "no", "no data"}
