"""Nested dictionaries of arrays and scalars, and their storage in one .npz file.

Each array is an entry named by its path in the tree; the entry `index` holds the other values
as JSON. The CRC-32 of every entry is verified on reading.
"""

import hashlib
import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from bhnqs.errors import DamagedFileError
from bhnqs.runtime.files import FORMAT_VERSION, check_format_version, open_atomic_file, read_file

Tree = dict[str, Any]  # leaves: arrays, numbers, str, bool, None; and lists of leaves or trees


def write_tree(path: Path, tree: Tree, backup_path: Path | None = None) -> None:
    arrays: dict[str, Any] = {}
    index = {"format": FORMAT_VERSION, "tree": _encode_value(tree, "", arrays)}
    arrays["index"] = np.frombuffer(json.dumps(index, allow_nan=False).encode(), np.uint8)
    with open_atomic_file(path, backup_path) as file:
        np.savez(file, **arrays)


def read_tree(path: Path) -> Tree:
    content = read_file(path)
    try:
        with io.BytesIO(content) as file:
            if (entry := zipfile.ZipFile(file).testzip()) is not None:
                raise ValueError(f"wrong checksum for {entry}")
            file.seek(0)
            arrays = np.load(file, allow_pickle=False)
            index = json.loads(arrays["index"].tobytes())
            version, tree = index["format"], _decode_value(index["tree"], arrays)
    # A damaged archive header can raise any of these exceptions.
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile) as error:
        raise DamagedFileError(path, str(error)) from None
    check_format_version(version, path)
    return tree


def compute_tree_digest(tree: Tree) -> str:
    """Return the first 12 hexadecimal digits of the SHA-256 hash of `tree`."""
    arrays: dict[str, Any] = {}
    digest = hashlib.sha256(json.dumps(_encode_value(tree, "", arrays), sort_keys=True).encode())
    for path in sorted(arrays):
        digest.update(np.asarray(arrays[path]).tobytes())
    return digest.hexdigest()[:12]


def _encode_value(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        prefix = f"{path}/" if path else ""
        return {key: _encode_value(item, prefix + key, arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encode_value(item, f"{path}/{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, np.generic):
        value = value.item()
    is_non_finite = isinstance(value, float) and not math.isfinite(value)
    is_non_json_scalar = is_non_finite or isinstance(value, complex)
    if not (is_non_json_scalar or isinstance(value, np.ndarray)):
        return value
    while path in arrays or path in ("index", "file", "allow_pickle"):  # reserved names
        path += "_"
    arrays[path] = value
    return {"$scalar" if is_non_json_scalar else "$array": path}


def _decode_value(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return [_decode_value(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return arrays[value["$array"]]
    if "$scalar" in value:
        return arrays[value["$scalar"]].item()
    return {key: _decode_value(item, arrays) for key, item in value.items()}
