"""The energies of the particle-number sectors that a grand-canonical run compared."""

import numpy as np

from bhnqs.estimate import Estimate
from bhnqs.plots import style
from bhnqs.plots.subject import PlotSubject

_MAX_SECTOR_COUNT = 9  # those nearest to the result's N are drawn


def plot_sectors(subject: PlotSubject) -> style.NamedFigures:
    """Plot E(N) - μN for each method, relative to that method's value at the result's N."""
    N = subject.result.particles
    rows = [row for row in subject.result.details.get("sectors", ()) if row["energy"]]
    origins = {row["method"]: row["energy"]["mean"] for row in rows if row["particles"] == N}
    if not origins:
        return
    sectors = sorted({row["particles"] for row in rows}, key=lambda n: abs(n - N))[
        :_MAX_SECTOR_COUNT
    ]
    figure, (axes,) = style.create_panels(1, subject.title)
    for index, (method, origin) in enumerate(origins.items()):
        series = [row for row in rows if row["method"] == method and row["particles"] in sectors]
        x = [row["particles"] for row in series]
        mean, error = (np.array([row["energy"][k] for row in series]) for k in ("mean", "error"))
        marker_style = style.get_series_style(index)
        marker_style |= {"markerfacecolor": "none", "markersize": 4 + 2 * index}
        style.draw_estimate(axes, x, Estimate(mean - origin, error), label=method, **marker_style)
    axes.set(xlabel="N", ylabel=f"E − μN, from that at N = {N}")
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    yield "sectors", figure
