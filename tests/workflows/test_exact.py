import json
import math

import numpy as np
import pytest

import bhnqs


def test_two_sites_match_the_closed_form(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    model = bhnqs.BoseHubbard(bhnqs.Lattice.chain(2, boundary="open"), U=4)
    result = bhnqs.exact(model, renyi=[0], rungs=True, threads=1)
    single = (2 + math.sqrt(2)) / 4  # the probability of |1, 1>
    assert result.energy.mean == pytest.approx(2 - math.sqrt(8))
    assert result.energy.error == 0
    assert result.rungs[0] == {"state": [1, 1], "size": 1, "probability": pytest.approx(single)}
    purity = single**2 + (1 - single) ** 2 / 2
    assert result.observables["renyi_entropy"].mean == pytest.approx(-math.log(purity))
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())
    with pytest.raises(bhnqs.InputError, match="no variational state"):
        bhnqs.measure(result)


def test_large_matrices_stay_out_of_json_and_load_restores_them(tmp_path):
    result = bhnqs.exact(shape=40, particles=1, U=1, out=tmp_path, threads=1)
    stored = json.loads((tmp_path / "result.json").read_text())
    assert "one_body_density_matrix" in stored["large_observables"]
    assert not stored["observables"].keys() & stored["large_observables"]
    loaded = bhnqs.load(tmp_path)
    assert loaded.to_dict() == result.to_dict() == stored
    np.testing.assert_allclose(loaded.observables["one_body_density_matrix"].mean, 1 / 40)


def test_a_result_repeats_without_its_input_files(tmp_path):
    edges, potential = tmp_path / "edges.txt", tmp_path / "potential.txt"
    edges.write_text("0 1 0.5\n1 2 2\n")
    potential.write_text("0.1\n-0.3\n0.7\n")
    first = bhnqs.exact(edges=edges, potential=potential, U=1, particles=1, out=tmp_path / "a")
    edges.unlink()
    potential.unlink()
    matrix = [[0.1, -0.5, 0], [-0.5, -0.3, -2], [0, -2, 0.7]]
    for repeated in (bhnqs.exact(config=tmp_path / "a/result.json"), bhnqs.exact(**first.settings)):
        assert repeated.energy.mean == pytest.approx(np.linalg.eigvalsh(matrix)[0])


def test_unrelated_files_are_never_overwritten(tmp_path):
    (tmp_path / "result.json").write_text("mine")
    with pytest.raises(bhnqs.InputError, match="another calculation"):
        bhnqs.exact(shape=3, U=1, out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
