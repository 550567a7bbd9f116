"""Density and number variance on a lattice with inequivalent sites, as in a trap."""

import numpy as np
from matplotlib.axes import Axes

from bhnqs.plots.lattice_map import compute_radii, draw_sites
from bhnqs.plots.style import NamedFigures, create_panels, draw_estimate
from bhnqs.plots.subject import PlotSubject

_LABELS = {
    "density": r"density $\langle n_j \rangle$",
    "number_variance": r"number variance Var($n_j$)",
}


def plot_profiles(subject: PlotSubject) -> NamedFigures:
    """Plot a row per observable: maps of the result and its projection, then the profile."""
    model, all_series = subject.model, subject.list_series("density")
    if model.symmetry.site_orbit_count == 1 or "density" not in subject.result.observables:
        return
    map_series = [
        series_item for series_item in all_series if series_item.result is not subject.reference
    ]
    map_series = [] if model.lattice.dimension == 1 else map_series
    columns = len(map_series) + 1
    figure, panels = create_panels(2 * columns, subject.title, max_columns=max(columns, 2))
    for row, (name, label) in enumerate(_LABELS.items()):
        *map_panels, profile_axes = panels[row * columns : (row + 1) * columns]
        colour_scale_values = [series.result.observables[name].mean for series in map_series]
        for axes, series in zip(map_panels, map_series, strict=True):
            values = series.result.observables[name]
            map_label = f"{label}\n{series.name}" if len(map_series) > 1 else label
            draw_sites(
                axes, model.lattice, values, map_label, colour_scale_values=colour_scale_values
            )
        _draw_profile(profile_axes, subject, name)
    if len(all_series) > 1:
        panels[columns - 1].legend()
    yield "profiles", figure


def _draw_profile(axes: Axes, subject: PlotSubject, name: str) -> None:
    lattice = subject.model.lattice
    sites = np.arange(lattice.sites)
    x, x_label = sites.astype(float), "site $j$"
    if lattice.dimension > 1:
        sites = np.unique(subject.model.symmetry.site_orbit, return_index=True)[1]
        x, x_label = compute_radii(lattice)[sites], "distance from the centre"
    for result, label, style in subject.list_series(name):
        line_style = "-" if lattice.dimension == 1 and result is subject.result else ""
        values = result.observables[name][sites]
        draw_estimate(axes, x, values, linestyle=line_style, markersize=3, label=label, **style)
    axes.set(xlabel=x_label, ylabel=_LABELS[name])
