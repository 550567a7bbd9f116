import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs.errors import DamagedFileError, InputError
from bhnqs.runtime import files, tree
from bhnqs.runtime.tree import compute_tree_digest, read_tree, write_tree

TREE = {
    "a": {"b": np.arange(6, dtype=np.uint64).reshape(2, 3), "empty": np.zeros((0, 2))},
    "a/b": np.array([1j]),
    "index": np.array([True]),
    "list": [1, {"x": np.float32([0.1])}, None, "é"],
    "numbers": [0.1 + 0.2, -np.inf, np.nan, 2**100, 1 - 2j, True],
}


def test_a_tree_round_trip_is_bit_identical(tmp_path):
    write_tree(tmp_path / "t.npz", TREE)
    loaded_tree = read_tree(tmp_path / "t.npz")
    np.testing.assert_equal(loaded_tree, TREE)
    assert compute_tree_digest(loaded_tree) == compute_tree_digest(TREE)
    assert compute_tree_digest(TREE) != compute_tree_digest(TREE | {"a/b": np.array([2j])})
    assert loaded_tree["list"][1]["x"].dtype == np.float32
    assert np.load(tmp_path / "t.npz")["a/b"].shape == (2, 3)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.integers(0, 10**6), st.integers(0, 255))
def test_corruption_raises_an_error_or_leaves_the_tree_unchanged(tmp_path_factory, offset, mask):
    path = tmp_path_factory.getbasetemp() / "damaged.npz"
    write_tree(path, TREE)
    content = bytearray(path.read_bytes())
    content[offset % len(content)] ^= mask
    path.write_bytes(content if mask else content[: offset % len(content)])
    try:
        loaded_tree = read_tree(path)
    except DamagedFileError:
        return
    np.testing.assert_equal(loaded_tree, TREE)


def test_a_later_format_is_rejected_but_not_reported_as_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "FORMAT_VERSION", tree.FORMAT_VERSION + 1)
    write_tree(tmp_path / "t.npz", {})
    with pytest.raises(InputError, match="upgrade") as caught:
        read_tree(tmp_path / "t.npz")
    assert not isinstance(caught.value, DamagedFileError)


def test_json_is_strict_and_csv_formulas_are_escaped():
    assert json.loads(files.format_json({"x": np.array([np.nan, 1.0])})) == {"x": [None, 1.0]}
    assert files.format_csv(["a", "b"], [{"a": "=1+1,", "b": -1.5}]) == 'a,b\n"\'=1+1,",-1.5\n'
