import dataclasses
import json
import shutil

import numpy as np
import pytest

import bhnqs
from bhnqs import Ansatz, BoseHubbard, Estimate, Lattice, State
from bhnqs.plots.lattice_map import find_central_site
from bhnqs.plots.momentum import plot_momentum
from bhnqs.plots.observables import build_overview_figure
from bhnqs.plots.subject import PlotSubject
from bhnqs.plots.weights import plot_weights
from command_line import run_cli
from plot_helpers import build_fake_result, read_heatmap_values, read_series

FAST_SETTINGS = {"threads": 1, "seed": 1, "target_error": 0.01}


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    out = tmp_path_factory.mktemp("plots") / "run"
    model = BoseHubbard(Lattice.chain(4, boundary="open"), U=4)
    bhnqs.run(model, Ansatz("A", alpha=1), steps=10, samples=256, out=out, **FAST_SETTINGS)
    bhnqs.project(out, **FAST_SETTINGS)
    return out


def test_a_run_is_plotted_with_its_reference_and_projection(run_directory):
    result = bhnqs.load(run_directory)
    plots = bhnqs.plot(result, threads=1)
    assert not plots.files and not (run_directory / "figures").exists()
    figures = plots.figures
    assert {"convergence", "observables", "profiles", "momentum", "weights"} <= figures.keys()
    density = read_series(figures["profiles"].axes[0])
    assert density["A α = 1"][1] == pytest.approx(result.observables["density"].mean)
    projected = bhnqs.load(run_directory / "projection").observables["density"]
    assert density["projection"][1] == pytest.approx(projected.mean)
    correlation = result.observables["density_density"].mean[:, 2]
    reference = bhnqs.measure(result.state.reference, threads=1, seed=5, target_error=1e-3)
    difference = figures["observables"].axes[7].containers[0].lines[0].get_ydata()
    reference_correlation = reference.observables["density_density"]
    assert (
        abs(correlation - reference_correlation.mean[:, 2] - difference)
        < 8 * reference_correlation.error.max()
    ).all()
    assert len(bhnqs.plot(result, reference=False).figures["observables"].axes) == 6
    assert "convergence" in bhnqs.plot(bhnqs.load(run_directory / "projection")).figures


def test_the_command_plots_an_unfinished_run_with_special_characters_in_its_name(
    run_directory, tmp_path
):
    unfinished = shutil.copytree(run_directory, tmp_path / r"_$\nonsense^$")
    (unfinished / "result.json").unlink()
    with (unfinished / "history.csv").open("a") as file:
        file.write("ansatz,11,-0.")
    process = run_cli(f"plot {unfinished} --json")
    assert process.returncode == 0 and "not finished" in process.stderr
    png, pdf = (unfinished / f"figures/convergence.{suffix}" for suffix in ("png", "pdf"))
    assert json.loads(process.stdout)["files"] == [str(png), str(pdf)]
    assert png.read_bytes().startswith(b"\x89PNG") and pdf.read_bytes().startswith(b"%PDF")


def test_invalid_input_is_rejected_and_writes_no_file(run_directory, tmp_path):
    for sources, settings, message in (
        ([tmp_path / "absent"], {}, "not a directory"),
        ([tmp_path], {}, "holds no result.json"),
        ([3], {}, "Cannot plot"),
        ([], {}, "nothing to draw"),
        ([run_directory] * 2, {"out": tmp_path / "same"}, "differ in some setting"),
        ([run_directory], {"formats": "gif"}, "png, pdf, svg"),
        ([run_directory], {"out": run_directory / "result.json/figures"}, "change `out`"),
    ):
        with pytest.raises(bhnqs.InputError, match=message):
            bhnqs.plot(*sources, **settings)
    assert not list(tmp_path.iterdir())


LATTICES = [
    Lattice.square(3, 4),
    Lattice.triangular(3, 3),
    Lattice.honeycomb(2, 2, boundary="open"),
    Lattice.kagome(3, 3),
    Lattice.cubic(3, 3, 3),
    Lattice.from_edges([(0, 1), (0, 2), (0, 3), (3, 4)]),
]


@pytest.mark.parametrize("lattice", LATTICES, ids=lambda lattice: lattice.name)
def test_every_lattice_shows_each_site_and_filter(lattice):
    model = BoseHubbard(lattice, U=4, particles=2)
    state = State(model, Ansatz("conv", filters=2))
    state = state.with_parameters(np.random.default_rng(0).normal(size=state.parameters.shape))
    result = dataclasses.replace(bhnqs.exact(model, threads=1), stored_state=state)
    figures = bhnqs.plot(result).figures
    axes = figures["observables"].axes[3]
    one_body = result.observables["one_body_density_matrix"].mean
    assert read_heatmap_values(axes) == pytest.approx(one_body[:, find_central_site(lattice)])
    centres = np.array(
        [path.vertices[:-1].mean(axis=0) for path in axes.collections[-1].get_paths()]
    )
    distances = np.linalg.norm(centres[:, None] - centres, axis=-1) + np.eye(lattice.sites)
    assert distances.min() > 0.72  # no cells overlap
    panel = figures["filters"].axes[0]
    weights = (
        read_heatmap_values(panel) if lattice.dimension else panel.images[0].get_array().ravel()
    )
    assert sorted(weights) == pytest.approx(sorted(state.blocks["weights"][:, 0].ravel()))


def test_a_filter_is_centred_and_its_outlier_is_omitted():
    model = BoseHubbard(Lattice.square(4, 4), U=1)
    pattern = np.zeros((4, 4))
    pattern[0, 1], pattern[0, 2], pattern[3, 1] = 5, 0.2, -0.1
    state = State(model, Ansatz("B", alpha=1, reference="bec"), {"weights": pattern.ravel()})
    result = dataclasses.replace(build_fake_result(), stored_state=state)
    figures = dict(plot_weights(PlotSubject(result)))
    expected = np.roll(np.where(pattern == 5, np.nan, pattern), (2, 1), axis=(0, 1))
    assert read_heatmap_values(figures["weights"].axes[0]) == pytest.approx(
        expected.ravel(), nan_ok=True
    )


def test_the_triangular_zone_is_hexagonal_and_shows_the_fourier_transform():
    model = BoseHubbard(Lattice.triangular(3, 3), U=4, particles=3)
    result = bhnqs.exact(model, threads=1)
    axes = dict(plot_momentum(PlotSubject(result)))["momentum"].axes[0]
    corners = np.pi * np.array([path.vertices[:-1] for path in axes.collections[-1].get_paths()])
    q = corners.mean(axis=1)
    assert np.isclose(np.linalg.norm(q, axis=1), 4 * np.pi / 3).sum() == 6  # the K points
    assert np.linalg.norm(corners - q[:, None], axis=-1) == pytest.approx(4 * np.pi / 9)
    plane_waves = np.exp(1j * q @ model.lattice.positions.T)
    one_body = result.observables["one_body_density_matrix"].mean
    assert read_heatmap_values(axes) == pytest.approx(
        ((plane_waves.conj() @ one_body) * plane_waves).sum(axis=1).real / 9
    )


def test_the_spectrum_ends_at_the_first_insignificant_eigenvalue():
    result = bhnqs.exact(shape=5, U=4, threads=1)
    noisy = Estimate(np.array([3, 1.99, 0.01, 1e-6, -1e-6]), np.array([0.1, 0.1, 0.1, 0, 0]))
    result.observables["one_body_spectrum"] = noisy
    ((modes, fractions),) = read_series(build_overview_figure(PlotSubject(result)).axes[2]).values()
    assert modes.tolist() == [1, 2] and fractions == pytest.approx([0.6, 0.398])
