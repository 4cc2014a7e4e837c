"""Names a project's files from the top of their repository. The index names them from where mypy ran."""

import os
from pathlib import Path, PurePosixPath
from typing import Final, NamedTuple

from typeindex.ingest.inputs.projects import name_project
from typeindex.source.git import work_tree_of

_PROJECT_FILES: Final = ("pyproject.toml", "setup.cfg", "setup.py", "README.md")


class ProjectHome(NamedTuple):
    """Where a project was first indexed, perhaps on another machine. A library has no folder."""

    remote: str | None
    folder: str | None


class Checkout:
    """The work tree under review, which is the one that holds `folder`.

    Other repositories' files have no name in it, or they would be taken for its own files of the same name.
    If no work tree holds `folder`, each project's files are named from the top of its own.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._top = work_tree_of(self._folder)
        self._remote = name_project(None, self._top, self._top).remote if self._top else None
        self._names: dict[tuple[ProjectHome, str], str | None] = {}

    @property
    def stand_in(self) -> str:
        """A file that speaks for the whole repository."""
        return next((name for name in _PROJECT_FILES if os.path.isfile((self._top or self._folder) / name)), ".")  # noqa: PTH113

    def name_of(self, home: ProjectHome, path: str) -> str | None:
        """Names a project's file from the top of the checkout. None if the checkout does not have it."""
        if (home, path) not in self._names:
            self._names[home, path] = self._find(home, path.replace("\\", "/"))
        return self._names[home, path]

    def _find(self, home: ProjectHome, path: str) -> str | None:
        folder = Path(home.folder) if home.folder and os.path.isdir(home.folder) else None  # noqa: PTH112
        own_top = work_tree_of(folder) if folder else None
        if self._top is None:
            if folder and own_top:
                return _below(own_top, folder, path)
            return None if os.path.isabs(path) else path  # noqa: PTH117
        if folder and own_top == self._top:
            return _below(self._top, folder, path)
        if home.folder and home.remote and home.remote == self._remote:
            return _below(self._top, _counterpart(self._top, home.folder), path)
        return None


def _counterpart(top: Path, folder: str) -> Path:
    """Finds a folder of another clone in this one, by the longest end of its path that exists here."""
    parts = PurePosixPath(folder.replace("\\", "/")).parts
    ends = (top.joinpath(*parts[start:]) for start in range(1, len(parts)))
    return next(filter(os.path.isdir, ends), top)


def _below(top: Path, folder: Path, path: str) -> str | None:
    """Finds a file and names it from `top`. mypy ran in the project's folder or above, and seldom inside a package."""
    bases = [base for base in (folder, *folder.parents) if base.is_relative_to(top)]
    for base in sorted(bases, key=lambda base: os.path.lexists(base / "__init__.py")):
        file = Path(os.path.normpath(base / path))
        if file.is_relative_to(top) and os.path.isfile(file):  # noqa: PTH113 (it must not raise)
            return file.relative_to(top).as_posix()
    return None
