import io
import json

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import bhnqs
from bhnqs import BoseHubbard, Estimate, Lattice
from bhnqs.cli.plot import summarise_plots
from bhnqs.plots.limits import compute_limiting_energies
from bhnqs.plots.style import escape_text
from plot_helpers import build_fake_result, read_series


def test_parameters_figure_has_one_line_per_ansatz():
    results = [
        build_fake_result(-0.52, ansatz="jastrow"),
        build_fake_result(-0.54, ansatz="jmb"),
        build_fake_result(-0.57, parameters=69, ansatz="HD", alpha=2, seed=1),
        build_fake_result(-0.56, parameters=36, ansatz="HD", alpha=1, seed=2),
        build_fake_result(-0.55, parameters=19, ansatz="A", alpha=1, seed=3),
    ]
    figures = bhnqs.plot(results).figures
    assert list(figures) == ["parameters"]
    lines = read_series(figures["parameters"].axes[0])
    assert lines.keys() == {"Jastrow", "J-MB", "HD", "A"}
    assert lines["HD"].tolist() == [[36, 69], [-0.56, -0.57]]
    assert lines["J-MB"][1].tolist() == [-0.54, -0.54]


def test_each_independently_varied_setting_has_a_figure():
    results = [
        build_fake_result(-8 / U - side / 1000, side, U=U, n_max=side)
        for U in (32.0, 16.0)
        for side in (4, 6)
    ]
    figures = bhnqs.plot(results).figures
    assert figures.keys() == {"against-U", "against-shape"}
    lines = read_series(figures["against-U"].axes[0])
    assert lines["6×6"] == pytest.approx(np.array([[16, 32], [-0.506, -0.256]]))
    U, strong_coupling = lines["strong coupling"]
    assert strong_coupling == pytest.approx(-8 / U)
    assert list(bhnqs.plot([build_fake_result(seed=seed) for seed in (1, 2)]).figures) == [
        "against-seed"
    ]


@pytest.mark.parametrize(("name", "U"), [("Bogoliubov", 0.05), ("strong coupling", 300.0)])
def test_the_limits_approach_the_exact_energy(name, U):
    model = BoseHubbard(Lattice.chain(4), U=U, t=0.7, particles=8, n_max=8)
    exact = bhnqs.exact(model, threads=1).energy_per_site.mean
    curves = compute_limiting_energies(model, np.array([U]))
    leading = curves["weak coupling"][0] if U < 1 else U
    assert curves[name][0] - leading == pytest.approx(exact - leading, rel=0.03)
    assert not compute_limiting_energies(model.replace(trap=0.1), np.array([U]))


def test_a_scan_over_sizes_reports_the_critical_point(tmp_path):
    def build_point(side, U, **options):
        scaled = 1 - np.tanh((U / 16.74 - 1) * side ** (1 / 0.672) / 3)
        fractions = {"condensate_fraction": side**-1.038, "superfluid_fraction": 1 / side}
        observables = {name: Estimate(scaled * x, 0.01 * x) for name, x in fractions.items()}
        return build_fake_result(side=side, U=2.0 * U, t=2.0, observables=observables, **options)

    grid = [(side, U) for side in (6, 8, 10, 12) for U in np.arange(15, 19.1, 0.5).tolist()]
    plots = bhnqs.plot(
        [build_point(*coordinates) for coordinates in grid], out=tmp_path, formats="png"
    )
    transitions = json.loads((tmp_path / "scaling.json").read_text())["transitions"]
    assert [transition["quantity"] for transition in transitions] == [
        "condensate_fraction",
        "superfluid_fraction",
    ]
    for transition in transitions:
        assert transition["U_c"]["mean"] == pytest.approx(16.74, abs=0.01)
        assert transition["statistical_error"] <= transition["U_c"]["error"] < 0.05
    assert str(plots.transitions[0].critical_point.estimate) in summarise_plots(plots)
    assert "No U_c" in summarise_plots(
        bhnqs.plot([build_point(*coordinates) for coordinates in grid[:18]])
    )
    assert not bhnqs.plot(
        [build_point(*coordinates, boundary="open") for coordinates in grid[:18]]
    ).transitions


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.text("$\\_^{}a\n\0", min_size=1, max_size=8))
@example(r"$\nonsense$")
def test_escaped_text_is_not_parsed_as_a_formula(text):
    figure = Figure(figsize=(1, 1))
    label = figure.text(0, 0, escape_text(text))
    figure.savefig(io.BytesIO(), format="svg")
    assert label.get_text().replace(r"\$", "").count("$") == 0
    assert not label.get_text().startswith("_")


def test_a_result_stored_without_t2_joins_the_curve_of_its_default():
    results = [build_fake_result(U=U) for U in (16, 20, 24)]
    del results[0].settings["t2"]
    axes = bhnqs.plot(results).figures["against-U"].axes[0]
    assert [16, 20, 24] in [line[0].tolist() for line in read_series(axes).values()]


def test_titles_name_t2():
    figure = bhnqs.plot([build_fake_result(U=U, t2=0.5) for U in (16, 20)]).figures["against-U"]
    assert "t2\xa0=\xa00.5" in figure.get_suptitle()
