"""Lists the Python files and the projects below a folder."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, Literal

from typeindex.model.facts import Problem
from typeindex.model.text import storable
from typeindex.scan.layout.globs import Globs
from typeindex.scan.layout.ignores import Ignores
from typeindex.scan.layout.paths import SUFFIXES, TOP, has_init
from typeindex.source.files import is_folder, is_regular

PROJECT_FILES: Final = frozenset({"pyproject.toml", "setup.cfg", "setup.py"})
_SKIPPED: Final = frozenset({"__pycache__", "site-packages", "dist-packages", "node_modules"})
_ENVIRONMENT_MARKERS: Final = frozenset({"pyvenv.cfg", "conda-meta"})
_INITS: Final = frozenset({"__init__.py", "__init__.pyi"})


@dataclass
class FileListing:
    """What was found below `top`. All other paths are relative to it."""

    top: Path
    exclude: Globs = field(default_factory=lambda: Globs(()))
    files: list[Path] = field(default_factory=list)
    packages: set[Path] = field(default_factory=set)
    """The folders that have an `__init__`, even one that is ignored or excluded."""
    folders: list[Path] = field(default_factory=list)
    projects: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def report(self, path: Path, severity: Literal["error", "warning"], code: str, reason: str) -> None:
        self.problems.append(Problem(storable(path.as_posix()), None, severity, code, storable(reason)))

    def is_in_package(self, folder: Path) -> bool:
        """Whether it is a package, or lies below one."""
        return any(above in self.packages for above in (folder, *folder.parents) if above.parts)

    def add(self, path: Path, ignores: Ignores | None = None) -> None:
        """List a file, or all that is below a folder."""
        self.packages.update(above for above in path.parents if above.parts and has_init(self.top / above))
        if is_folder(self.top / path):
            self._walk(path, ignores)
        elif path.suffix in SUFFIXES:
            self.add_file(path, is_regular(self.top / path))

    def add_file(self, file: Path, is_regular: bool) -> None:
        if not str(file).isprintable():
            reason = "its path has a character that cannot be printed, so it cannot be named to mypy"
            self.report(file, "error", "blocked", reason)
        elif file.stem == "__init__" and file.parent == TOP:
            self.report(file, "error", "blocked", f"{self.top.name!r} is not a valid name for a package")
        elif not is_regular:
            self.report(file, "error", "unreadable", "it is not a regular file, or is a link to nothing")
        elif not os.access(f"{self.top}/{file}", os.R_OK):
            self.report(file, "error", "unreadable", "it cannot be read: Permission denied")
        else:
            self.files.append(file)

    def _walk(self, start: Path, ignores: Ignores | None) -> None:
        # Each folder comes with the real paths of the folders that led to it, and last its own.
        waiting: list[tuple[Path, Ignores | None, tuple[Path, ...]]] = [
            (start, ignores, ((self.top / start).resolve(),))
        ]
        while waiting:
            folder, ignores, route = waiting.pop()
            entries = self._entries(folder)
            if folder != start and not _ENVIRONMENT_MARKERS.isdisjoint(entries):
                continue
            if folder != start and ".git" in entries:
                ignores = Ignores.at_work_tree(self.top / folder)
            self.folders.append(folder)
            if not _INITS.isdisjoint(entries):
                self.packages.add(folder)
            is_build = folder.name == "build" and folder != start and folder not in self.packages
            for name, entry in entries.items():
                if name in _SKIPPED or name.startswith("."):
                    continue
                is_subfolder = _holds(entry.is_dir)
                if not (is_subfolder or name.endswith(SUFFIXES) or name in PROJECT_FILES):
                    continue
                path = folder / name
                if self.exclude.verdict(path.as_posix(), is_subfolder):
                    continue
                if is_build and is_subfolder and name.partition(".")[0] in ("lib", "bdist"):
                    continue  # setuptools' copies of the source.
                if is_subfolder and name in ("venv", "env") and is_regular(self.top / path / "pyvenv.cfg"):
                    continue  # Before git is asked, which costs more.
                if ignores and ignores.ignores(name, is_subfolder):
                    continue
                if name in PROJECT_FILES and not is_subfolder and self.projects[-1:] != [folder]:
                    self.projects.append(folder)
                if is_subfolder:
                    real = (self.top / path).resolve() if entry.is_symlink() else route[-1] / name
                    if entry.is_symlink() and any(above.is_relative_to(real) for above in route):
                        self.report(path, "warning", "passed_over", "it is a link that loops")
                    else:
                        waiting.append((path, ignores and ignores.within(self.top / path), (*route, real)))
                elif name.endswith(SUFFIXES):
                    self.add_file(path, _holds(entry.is_file))
        self.files.sort(key=lambda file: file.parts)
        self.projects.sort(key=lambda project: project.parts)

    def _entries(self, folder: Path) -> dict[str, os.DirEntry[str]]:
        try:
            with os.scandir(self.top / folder) as entries:
                return {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.name)}
        except OSError as error:
            self.report(folder, "error", "unreadable", f"it cannot be listed: {error.strerror}")
            return {}


def _holds(question: Callable[[], bool]) -> bool:
    try:
        return question()
    except OSError:  # A link to itself, for example.
        return False
