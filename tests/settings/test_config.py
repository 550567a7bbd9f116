import pytest

from bhnqs.errors import InputError
from bhnqs.settings.config import read_config

KNOWN_KEYS = ["U", "alpha", "n_max"]


def test_toml_may_have_a_byte_order_mark_and_crlf(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbfU = 4 # strong\r\nn-max = 3\r\n")
    assert read_config(tmp_path / "a.toml", KNOWN_KEYS) == {"U": 4, "n_max": 3}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.toml", b"alhpa = 2", "Did you mean 'alpha'"),
        ("a.toml", b"U = 4\nalpha == 2", "line 2"),
        ("a.toml", b"[model]\nU = 4", "top level"),
        ("a.toml", b"\xff\xfe", "not valid"),
        ("a.json", b"[1]", "not a result.json"),
        ("absent.toml", None, "No such file"),
    ],
)
def test_an_invalid_file_is_rejected(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / name, KNOWN_KEYS)
