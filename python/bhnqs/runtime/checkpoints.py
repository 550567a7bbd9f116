"""The latest checkpoint of a directory, and the previous one as a fallback."""

from collections.abc import Callable
from pathlib import Path

from bhnqs.errors import DamagedFileError
from bhnqs.runtime.files import FORMAT_VERSION, MissingFileError, translate_write_errors
from bhnqs.runtime.format_1 import migrate_checkpoint
from bhnqs.runtime.tree import Tree, read_tree, write_tree

LATEST_FILE_NAME = "checkpoint.npz"
PREVIOUS_FILE_NAME = "checkpoint.previous.npz"


def write_checkpoint(directory: Path, tree: Tree) -> None:
    write_tree(
        directory / LATEST_FILE_NAME,
        tree | {"format": FORMAT_VERSION},
        backup_path=directory / PREVIOUS_FILE_NAME,
    )


def read_checkpoint(directory: Path, add_note: Callable[[str], None]) -> Tree | None:
    """Return the newest valid checkpoint, or None if the calculation must start from step 0."""
    latest_path, latest_error = directory / LATEST_FILE_NAME, None
    try:
        if tree := _read_migrated_tree(latest_path):
            return tree
    except DamagedFileError as error:
        latest_error = error
    try:
        tree = _read_migrated_tree(directory / PREVIOUS_FILE_NAME)
    except DamagedFileError as error:
        remedy = (
            "No checkpoint is usable: restore one from a backup, "
            f"or delete {LATEST_FILE_NAME} and {PREVIOUS_FILE_NAME} to restart the calculation."
        )
        raise DamagedFileError(error.path, error.reason, remedy) from None
    if latest_error:
        action = "Resuming from the previous checkpoint" if tree else "Restarting the calculation"
        add_note(f"{latest_error.description} {action}.")
        # Otherwise the next write would rename the damaged file over the valid PREVIOUS.
        with translate_write_errors(latest_path):
            latest_path.replace(directory / "checkpoint.damaged.npz")
    return tree


def has_checkpoint(directory: Path) -> bool:
    return any((directory / name).exists() for name in (LATEST_FILE_NAME, PREVIOUS_FILE_NAME))


def _read_migrated_tree(path: Path) -> Tree | None:
    try:
        tree = read_tree(path)
    except MissingFileError:  # `Path.exists` would also be False after an I/O error
        return None
    return tree if "format" in tree else migrate_checkpoint(tree)
