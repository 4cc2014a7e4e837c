"""Finds git's work trees by their files. git itself never runs."""

import os
from pathlib import Path

from typeindex.source.files import absolute, read_regular


def is_work_tree_top(folder: Path) -> bool:
    """Whether a folder has a `.git`. In a linked work tree or a submodule, `.git` is a file."""
    return os.path.lexists(folder / ".git")


def work_tree_of(path: Path) -> Path | None:
    """The top of the work tree that holds a file or a folder."""
    start = absolute(path)
    return next(filter(is_work_tree_top, (start, *start.parents)), None)


def git_folder(work_tree: Path) -> Path:
    """The folder that has the work tree's `HEAD` and index."""
    return _pointed_to(work_tree / ".git", b"gitdir:") or work_tree / ".git"


def shared_git_folder(work_tree: Path) -> Path:
    """The folder that has the configuration and the objects, which linked work trees share."""
    own = git_folder(work_tree)
    return _pointed_to(own / "commondir", b"") or own


def _pointed_to(file: Path, label: bytes) -> Path | None:
    content = read_regular(file)
    return file.parent / os.fsdecode(content.removeprefix(label).strip()) if content else None
