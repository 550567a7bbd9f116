import numpy as np
import pytest

from bhnqs.errors import InputError
from bhnqs.settings.commands import RunKeywords
from bhnqs.settings.sweeps import expand_grid, split_sweeps


def split_run_settings(**values):
    return split_sweeps(RunKeywords.collect_declarations(), values)


@pytest.mark.parametrize(
    ("key", "given", "values"),
    [
        ("U", "0:0.3:0.1", [0, 0.1, 0.2, 0.3]),
        ("U", "1,16:15:-0.5", [1, 16, 15.5, 15]),
        ("U", "1:2:0.6", [1, 1.6]),
        ("U", np.linspace(1, 2, 3), [1, 1.5, 2]),
        ("seed", "1:3", [1, 2, 3]),
        ("ansatz", "hd, oh", ["HD", "OH"]),
        ("shape", "6x6,8", ["6x6", "8"]),
        ("boundary", ["periodic", "open"], ["periodic", "open"]),
        ("potential", "a.txt,b.txt", ["a.txt", "b.txt"]),
        ("symmetric", [True, False], [True, False]),
    ],
)
def test_lists_and_ranges_are_expanded(key, given, values):
    assert split_run_settings(**{key: given})[1] == {key: values}


def test_a_sequence_valued_setting_is_not_a_sweep():
    fixed, axes = split_run_settings(
        boundary="periodic,open", renyi="0,1", shape=(4, 4), potential=[0, 1.5]
    )
    assert not axes
    assert (fixed["shape"], fixed["renyi"], fixed["potential"]) == ("4x4", (0, 1), (0, 1.5))


@pytest.mark.parametrize("text", ["2:1", "1:2:0", "1:2:3:4", "0:1:1e-9", "1,1", "1,", "1:nan"])
def test_an_invalid_range_is_rejected(text):
    with pytest.raises(InputError, match="`U="):
        split_run_settings(U=text)


def test_the_grid_size_is_limited_and_its_last_axis_varies_fastest():
    with pytest.raises(InputError, match="1000000 points"):
        split_run_settings(U="1:1000", seed="1:1000")
    assert expand_grid({"a": [1, 2], "b": [3, 4]})[:2] == [{"a": 1, "b": 3}, {"a": 1, "b": 4}]
