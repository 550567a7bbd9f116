"""The crossing and the data collapse of each transition."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.polynomial import polynomial

from bhnqs.estimate import Estimate
from bhnqs.lattice.arrays import Floats
from bhnqs.plots import style
from bhnqs.plots.transition import Transition
from bhnqs.scaling import CollapseFit

_LABELS = {
    "condensate_fraction": r"$L^{1+\eta}$ × condensate fraction",
    "superfluid_fraction": "$L$ × superfluid fraction",
}


def plot_scaling(transitions: Sequence[Transition]) -> style.NamedFigures:
    """Plot one figure per series, with the crossing and the collapse of each quantity."""
    names = list(dict.fromkeys(transition.series for transition in transitions))
    methods = [name.partition(",")[0] for name in names]
    sides = np.unique(
        [side for transition in transitions for side in transition.curves.sides]
    ).tolist()
    for index, name in enumerate(names):
        selected = [transition for transition in transitions if transition.series == name]
        figure, panels = style.create_panels(
            sum(1 + bool(t.critical_point) for t in selected), name
        )
        for transition in selected:
            _draw_crossing(panels.pop(0), transition, sides)
            if transition.critical_point:
                _draw_collapse(panels.pop(0), transition, transition.critical_point.collapse, sides)
        style.add_shared_legend(figure)
        suffix = methods[index] if len(set(methods)) == len(names) else index + 1
        yield "scaling" + (f"-{suffix}" if len(names) > 1 else ""), figure


def _draw_curves(
    axes: Axes, transition: Transition, x: Floats, sides: list[float], linestyle: str
) -> None:
    """Draw one curve per side L. Its index in `sides` selects its style."""
    curves = transition.curves
    for side in curves.sides:
        mask, marker_style = curves.side == side, style.get_series_style(sides.index(side))
        values, label = Estimate(curves.value[mask], curves.error[mask]), f"$L$ = {side:.3g}"
        style.draw_estimate(axes, x[mask], values, label=label, linestyle=linestyle, **marker_style)
    axes.set_ylabel(_LABELS[transition.quantity])


def _draw_crossing(axes: Axes, transition: Transition, sides: list[float]) -> None:
    _draw_curves(axes, transition, transition.curves.coupling, sides, "-")
    axes.set_xlabel("$U/t$")
    if transition.critical_point:
        U_c, limits = transition.critical_point.estimate, axes.get_xlim()
        axes.axvspan(U_c.mean - U_c.error, U_c.mean + U_c.error, color="0.9", zorder=0)
        axes.axvline(U_c.mean, color=style.GREY, linewidth=0.6, zorder=1)
        axes.set(title=f"$U_c/t$ = {U_c}", xlim=limits)


def _draw_collapse(
    axes: Axes, transition: Transition, fit: CollapseFit, sides: list[float]
) -> None:
    _draw_curves(axes, transition, transition.curves.compute_scaling_variable(fit.U_c), sides, "")
    fitted_x = fit.points.compute_scaling_variable(fit.U_c)
    x = np.linspace(fitted_x.min(), fitted_x.max())
    axes.plot(x, polynomial.polyval(x, fit.coefficients), color=style.GREY, zorder=1, label="fit")
    axes.set_xlabel(r"$(U/U_c - 1)\, L^{1/\nu}$")
