"""Redraws Figs. 3 to 9 of Vargas-Calderón et al. by their method, and tabulates where we agree.

    python examples/vargas_calderon/reproduce.py --out runs/vargas_calderon

Repeat the command to resume after a stop. A larger --steps extends the existing points.
"""

from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np
from agreement import format_agreement
from figures import CASES, Case, plot_maps, plot_tomography

import bhnqs
from bhnqs.diagonalisation import sector_energies
from bhnqs.plots.style import save_figure, use_style
from bhnqs.results.diagram import DiagramPoint
from bhnqs.runtime.session import get_exit_status

PAPER_SETTINGS = {"U": 1, "n_max": 4, "method": "paper", "compare_exact": True}
MAX_T, MAX_MU = 0.25, 2.0


def list_bin_centres(count: int, end: float) -> list[float]:
    return np.round((np.arange(count) + 0.5) * end / count, 5).tolist()


def list_tomography_mu() -> list[float]:
    """Return the μ of Fig. 9 at t = 0.1: the midpoint of each plateau of N = 5 to 10, and a value
    0.005 above each border between them."""
    model = bhnqs.BoseHubbard(bhnqs.Lattice.chain(5), U=1, t=0.1, n_max=4)
    borders = np.diff(sector_energies(model, range(4, 12)))
    midpoints = (borders[:-1] + borders[1:]) / 2
    return np.sort(np.r_[midpoints, borders[1:-1] + 0.005]).round(4).tolist()


def compute_diagrams(
    output_directory: Path, grid: tuple[int, int], **settings: Any
) -> tuple[dict[Case, bhnqs.PhaseDiagram], list[DiagramPoint]]:
    """Return the phase diagram of each case, and the points of Fig. 9."""
    t, mu = list_bin_centres(grid[0], MAX_T), list_bin_centres(grid[1], MAX_MU)
    settings |= PAPER_SETTINGS | {"progress": True}

    def compute_diagram(name: str, sites: int, hidden: int, **options: Any) -> bhnqs.PhaseDiagram:
        click.echo(f"{name}: {sites} sites, {hidden} hidden units", err=True)
        directory = output_directory / f"{name}-sites{sites}-hidden{hidden}"
        return bhnqs.phase_diagram(shape=sites, hidden=hidden, out=directory, **options, **settings)

    # The iterative solver avoids a dense solve of up to 545 complex unknowns per step.
    name = "grid{}x{}".format(*grid)
    diagrams = {
        case: compute_diagram(name, *case, t=t, mu=mu, solver="iterative") for case in CASES
    }
    mott_points = compute_diagram("mott", 5, 8, t=0.002, mu=0.5)
    plateau_points = compute_diagram("rungs", 5, 8, t=0.1, mu=list_tomography_mu())
    return diagrams, [*mott_points, *plateau_points]


@click.command(help=__doc__)
@click.option("--out", type=Path, default="runs/vargas_calderon", show_default=True)
@click.option(
    "--grid",
    type=(click.IntRange(2), click.IntRange(2)),
    default=(7, 16),
    show_default=True,
    help="The numbers of values of t (up to 0.25) and of mu (up to 2).",
)
@click.option("--steps", type=click.IntRange(2), default=600, show_default=True)
@click.option("--seed", type=int, default=1, show_default=True)
@click.option("--threads", type=int, help="Default: the available CPUs.")
def main(out: Path, grid: tuple[int, int], **settings: Any) -> None:
    try:
        diagrams, tomography = compute_diagrams(out, grid, **settings)
    except (bhnqs.InputError, bhnqs.CalculationError, bhnqs.Stopped) as error:
        click.echo(error, err=True)
        raise SystemExit(get_exit_status(error)) from None
    with use_style():
        for name, figure in chain(plot_maps(diagrams), plot_tomography(tomography)):
            save_figure(figure, out / name, ["png"])
    text = format_agreement(diagrams, tomography)
    (out / "agreement.md").write_text(text, encoding="utf-8")
    click.echo(f"{text}\nThe figures and this table are in {out}")


if __name__ == "__main__":
    main()
