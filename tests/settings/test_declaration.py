import json
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs.errors import InputError
from bhnqs.settings import (
    Ansatz,
    Settings,
    collect_declarations,
    declare_setting,
    reject_unknown_keys,
)
from bhnqs.settings.commands import Keywords

DECLARATIONS = {
    key: declaration
    for keywords in Keywords.__subclasses__()
    for key, declaration in keywords.collect_declarations().items()
}


@dataclass(frozen=True)
class ExampleSettings(Settings):
    rate: float = declare_setting(180.0, "A number.", above=0, maximum=300)
    width: int | None = declare_setting(
        None, "An odd integer.", minimum=1, odd=True, key="window_width"
    )


def test_a_new_group_needs_only_its_fields():
    group = ExampleSettings.from_mapping({"rate": "2e2", "window_width": np.int64(3), "other": 1})
    assert group.to_dict() == {"rate": 200.0, "window_width": 3}
    assert type(group.width) is int
    assert collect_declarations(ExampleSettings)["window_width"].attribute == "width"
    assert ExampleSettings(rate=None).rate == 180


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rate": 0}, "`rate=0` is out of range; use a value above 0"),
        ({"rate": 301}, "at most 300"),
        ({"rate": "nan"}, "finite"),
        ({"rate": True}, "finite"),
        ({"width": 1.5}, "`window_width=1.5` .* an integer"),
        ({"width": 2}, "use 1 or 3"),
        ({"width": 2**40 + 1}, "at most 2147483647"),
    ],
)
def test_an_error_gives_the_value_and_the_limit(values, message):
    with pytest.raises(InputError, match=message):
        ExampleSettings(**values)


def test_choices_match_in_any_case_and_suggest_the_nearest():
    assert Ansatz("hd", reference="JMB") == Ansatz("HD", reference="jmb")
    with pytest.raises(InputError, match="Did you mean 'jastrow'"):
        Ansatz("jastrwo")
    with pytest.raises(InputError, match="Did you mean 'U'"):
        reject_unknown_keys(["u"], DECLARATIONS)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("shape", "6X06", "6x6"),
        ("shape", [4, 3], "4x3"),
        ("shape", 8, "8"),
        ("boundary", "Periodic, open", "periodic,open"),
        ("renyi", "8,0-2,2:3", (0, 1, 2, 3, 8)),
        ("renyi", range(2), (0, 1)),
        ("time_limit", "1.5h", 5400),
        ("time_limit", "1-00:01:02", 86462),
        ("part", "3/8", (3, 8)),
        ("seed", str(2**63 - 1), 2**63 - 1),
        ("samples", "1e4", 10_000),
    ],
)
def test_text_is_parsed(key, text, value):
    assert DECLARATIONS[key].parse_value(text) == value


@pytest.mark.parametrize(
    ("key", "text"),
    [("shape", "0x4"), ("renyi", "3-1"), ("renyi", "0-99999999999"), ("part", "0/4"), ("out", "")],
)
def test_invalid_text_is_rejected(key, text):
    with pytest.raises(InputError, match=f"`{key}='{text}'`"):
        DECLARATIONS[key].parse_value(text)


PARSER_INPUTS = {
    "shape": ["8", "6x6"],
    "boundary": ["open", "periodic,open"],
    "edges": ["edges.txt", ((0, 1), (1, 2, 0.5))],
    "potential": ["potential.npy", (0.5, -1)],
    "renyi": [(0,), (2, 3, 8)],
    "target_error": [1e-4, "condensate_fraction=1%,density=0.01"],
    "operators": ["mine.py"],
    "functions": [{}],
    "part": [(1, 1), (3, 8)],
    "time_limit": [0.5, 90.0],
    "checkpoint_interval": [0.0, 90.0],
}


def generate_valid_values(declaration):
    if declaration.choices or declaration.parser:
        return st.sampled_from(declaration.choices or PARSER_INPUTS[declaration.key])
    if declaration.value_type is int:
        values = st.integers(declaration.minimum, declaration.maximum or 2**31 - 1)
        return values.map(lambda value: value | 1) if declaration.odd else values
    if declaration.value_type is float:
        has_open_minimum, has_open_maximum = declaration.above is not None, bool(declaration.below)
        return st.floats(
            declaration.above if has_open_minimum else declaration.minimum,
            declaration.below if has_open_maximum else declaration.maximum,
            exclude_min=has_open_minimum,
            exclude_max=has_open_maximum,
            allow_nan=False,
            allow_infinity=False,
        )
    return st.booleans() if declaration.value_type is bool else st.text(min_size=1)


@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(st.tuples(*map(generate_valid_values, DECLARATIONS.values())))
def test_a_valid_value_round_trips_through_json_and_text(values):
    for declaration, value in zip(DECLARATIONS.values(), values, strict=True):
        assert declaration.parse_value(value) == value
        assert declaration.parse_value(json.loads(json.dumps(value))) == value
        if not isinstance(value, tuple | dict):
            assert declaration.parse_value(str(value)) == value


@pytest.mark.parametrize("value", [object(), 1j, [[None]]])
def test_a_value_of_another_type_is_rejected_with_the_name_of_its_setting(value):
    for key in DECLARATIONS:
        with pytest.raises(InputError, match=f"`{key}="):
            DECLARATIONS[key].parse_value(value)
