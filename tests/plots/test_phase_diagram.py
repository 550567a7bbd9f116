import numpy as np
import pytest

import bhnqs

RING_SETTINGS = {"shape": 5, "U": 1, "n_max": 4, "threads": 1}


def test_lobes_figure_shows_the_density_with_sorted_axes(tmp_path):
    bhnqs.phase_diagram(
        **RING_SETTINGS, t=[0.1, 0.01], mu=[1.5, 0.4, 0.7], method="exact", out=tmp_path
    )
    plots = bhnqs.plot(tmp_path, formats="png")
    assert {path.name for path in plots.files} == {"lobes.png", "rungs.png"}
    density = plots.figures["lobes"].axes[0].collections[0].get_array()
    assert np.asarray(density) == pytest.approx(np.array([[1, 1], [1, 1.2], [2, 2]]))


def test_paper_method_adds_the_errors_and_analysis_figures():
    settings = {"method": "paper", "steps": 4, "seed": 1, "compare_exact": True}
    diagram = bhnqs.phase_diagram(**RING_SETTINGS, t=0.1, mu=[0.4, 0.7], **settings)
    figures = bhnqs.plot(diagram).figures
    assert set(figures) == {"lobes", "errors", "analysis", "rungs"}
    overlaps = figures["errors"].axes[1].lines[0].get_ydata()
    assert overlaps.tolist() == diagram.table()["comparison_overlap"]


def test_bar_widths_equal_the_rung_probabilities():
    result = bhnqs.exact(**RING_SETTINGS, t=0.1, mu=0.4, rungs=True)
    (axes,) = bhnqs.plot(result).figures["rungs"].axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["11111", "01112", "01121"]
    widths = [bar.get_width() for bar in axes.patches]
    assert widths == pytest.approx([0.7995, 0.1663, 0.0239], abs=1e-4)
