"""Finds git's work trees by their files. git itself never runs."""

import os
from pathlib import Path


def is_work_tree_top(folder: Path) -> bool:
    """In a linked work tree or a submodule, `.git` is a file."""
    return os.path.lexists(folder / ".git")


def work_tree_of(path: Path) -> Path | None:
    """The top of the work tree that holds a file or a folder."""
    absolute = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps the name that the user knows)
    return next(filter(is_work_tree_top, (absolute, *absolute.parents)), None)
