"""Lists the Python files and the projects below a folder."""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, Literal, NamedTuple

from typeindex.model.facts import ABSENT_SUBMODULE, WHY_NO_SUBMODULE, Problem
from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.model.text import printable
from typeindex.scan.layout.globs import Globs
from typeindex.scan.layout.ignores import Ignores
from typeindex.scan.layout.paths import TOP, has_init, is_package_name
from typeindex.source.bounds import Bounds, why_not_followed
from typeindex.source.declared.documents import BUILD_FILES, has_build_file
from typeindex.source.files import is_folder, is_regular

_SKIPPED: Final = frozenset({"__pycache__", "site-packages", "dist-packages", "node_modules"})
_ENVIRONMENT_MARKERS: Final = frozenset({"pyvenv.cfg", "conda-meta"})
_INITS: Final = frozenset({"__init__.py", "__init__.pyi"})


@dataclass
class FileListing:
    """What was found below `top`. All other paths are relative to it."""

    top: Path
    exclude: Globs = field(default_factory=lambda: Globs(()))
    bounds: Bounds | None = None
    """Where its links may lead. None for an environment, whose links are the user's own."""
    files: list[Path] = field(default_factory=list)
    packages: set[Path] = field(default_factory=set)
    """The folders that have an `__init__`, even one that is ignored or excluded."""
    folders: list[Path] = field(default_factory=list)
    projects: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def report(self, path: Path, severity: Literal["error", "warning"], code: str, reason: str) -> None:
        self.problems.append(Problem(printable(path.as_posix()), None, severity, code, printable(reason)))

    def why_not_followed(self, path: Path) -> str | None:
        return None if self.bounds is None else why_not_followed(self.top / path, self.bounds)

    def is_in_package(self, folder: Path) -> bool:
        """Whether it is a package, or lies below one."""
        return any(above in self.packages for above in (folder, *folder.parents) if above.parts)

    def add(self, path: Path, ignores: Ignores | None = None) -> None:
        """Lists a file, or all that is below a folder."""
        self.packages.update(above for above in path.parents if above.parts and has_init(self.top / above))
        if is_folder(self.top / path):
            _Walk(self, path).run(ignores)
        elif path.suffix in PYTHON_SUFFIXES:
            self.add_file(path, is_regular(self.top / path))

    def _may_have_stray_init(self) -> bool:
        return self.bounds is not None and (is_package_name(self.top.name) or has_build_file(self.top))

    def add_file(self, file: Path, is_regular: bool) -> None:
        if not str(file).isprintable():
            reason = "its path has a character that cannot be printed, so it cannot be named to mypy"
            self.report(file, "error", "blocked", reason)
        elif file.stem == "__init__" and file.parent == TOP and not self._may_have_stray_init():
            self.report(file, "error", "blocked", f"{self.top.name!r} is not a valid name for a package")
        elif not is_regular:
            self.report(file, "error", "unreadable", "it is not a regular file, or is a link to nothing")
        elif not os.access(f"{self.top}/{file}", os.R_OK):
            self.report(file, "error", "unreadable", "it cannot be read: Permission denied")
        else:
            self.files.append(file)


class _Found(NamedTuple):
    """A file or a folder that is yet to be listed."""

    path: Path
    real: str
    ignores: Ignores | None
    """The rules of the folder above it; for the first folder, its own."""


class _Walk:
    """Lists each real file once: by its own path if the walk gets there, and else by the first link to it."""

    def __init__(self, listing: FileListing, start: Path) -> None:
        self._listing, self._start = listing, start
        self._waiting: list[_Found] = []
        self._links: deque[_Found] = deque()
        self._file_links: list[Path] = []
        self._built: list[tuple[Path, _Found]] = []
        """What lies in a project's `build/lib`, with that project's folder."""
        self._seen: dict[str, Path] = {}
        """By its real path, each file and folder that has been listed."""
        self._repositories: dict[Path, Ignores] = {}

    def run(self, ignores: Ignores | None) -> None:
        listing = self._listing
        self._descend(_Found(self._start, self._real(self._start), ignores))
        while self._links or self._built:
            if self._links:
                self._follow(self._links.popleft())
            else:
                self._add_unless_copy(*self._built.pop())
        for link in self._file_links:
            if (first := self._seen.setdefault(self._real(link), link)) == link:
                listing.add_file(link, is_regular(listing.top / link))
            else:
                listing.report(link, "warning", "passed_over", f"it is a link to {first}, which is indexed")
        for folder, rules in self._repositories.items():
            if rules.repository.is_unreadable:
                reason = "git's index cannot be read, so the files that git ignores are indexed too"
                listing.report(folder, "warning", "project_file", reason)
        listing.files.sort(key=lambda file: file.parts)
        listing.projects.sort(key=lambda project: project.parts)

    def _real(self, path: Path) -> str:
        return os.path.realpath(self._listing.top / path)

    def _follow(self, link: _Found) -> None:
        listing, first = self._listing, self._seen.get(link.real)
        if any(Path(self._real(above)).is_relative_to(link.real) for above in link.path.parents):
            listing.report(link.path, "warning", "passed_over", "it is a link that loops")
        elif first is None:
            self._descend(link)
        elif any(file.is_relative_to(first) for file in listing.files):
            listing.report(link.path, "warning", "passed_over", f"it is a link to {first}, which is indexed")

    def _add_unless_copy(self, project: Path, built: _Found) -> None:
        """Lists an entry of `build/lib`, unless it is setuptools' copy of one of the project's packages or modules."""
        listing, name = self._listing, built.path.name
        for file in (file for file in listing.files if file.is_relative_to(project) and "build" not in file.parts):
            original = next((path for path in (file, *file.parents) if path.name == name), None)
            if original and original != project and original.parent not in listing.packages:
                listing.report(built.path, "warning", "passed_over", f"it is taken for a built copy of {original}")
                return
        if is_folder(listing.top / built.path):
            self._descend(built)
        else:
            self._add_file(built, is_regular(listing.top / built.path))

    def _add_file(self, file: _Found, is_regular: bool) -> None:
        self._seen[file.real] = file.path
        self._listing.add_file(file.path, is_regular)

    def _descend(self, start: _Found) -> None:
        self._waiting.append(start)
        while self._waiting:
            folder = self._waiting.pop()
            if self._seen.setdefault(folder.real, folder.path) == folder.path:
                self._list(folder)

    def _list(self, found: _Found) -> None:
        listing, (folder, real, ignores) = self._listing, found
        entries = self._entries(folder)
        if folder != self._start:
            if not _ENVIRONMENT_MARKERS.isdisjoint(entries):
                return
            place = listing.top / folder
            ignores = Ignores.at_work_tree(place) if ".git" in entries else ignores and ignores.within(place)
        if ignores and (folder == self._start or ".git" in entries):
            self._repositories[folder] = ignores
        if not entries and ignores and ignores.is_submodule():
            listing.report(folder, "warning", ABSENT_SUBMODULE, WHY_NO_SUBMODULE)
        listing.folders.append(folder)
        if not _INITS.isdisjoint(entries):
            listing.packages.add(folder)
        is_built = self._is_build_output(folder)
        for name, entry in entries.items():
            is_subfolder = _is_true(entry.is_dir)
            if not self._is_wanted(folder, name, is_subfolder, ignores):
                continue
            child = _Found(folder / name, f"{real}/{name}", ignores)
            if name in BUILD_FILES and not is_subfolder and listing.projects[-1:] != [folder]:
                listing.projects.append(folder)
            if not (is_subfolder or name.endswith(PYTHON_SUFFIXES)):
                continue
            if entry.is_symlink():
                self._add_link(child, is_subfolder)
            elif is_built:
                self._built.append((folder.parent.parent, child))
            elif is_subfolder:
                self._waiting.append(child)
            else:
                self._add_file(child, _is_true(entry.is_file))

    def _is_wanted(self, folder: Path, name: str, is_subfolder: bool, ignores: Ignores | None) -> bool:
        if name in _SKIPPED or name.startswith("."):
            return False
        if not (is_subfolder or name.endswith(PYTHON_SUFFIXES) or name in BUILD_FILES):
            return False
        path = folder / name
        if self._listing.exclude.verdict(path.as_posix(), is_subfolder):
            return False
        if is_subfolder and name in ("venv", "env") and is_regular(self._listing.top / path / "pyvenv.cfg"):
            return False  # Before git is asked, which costs more.
        if is_subfolder and folder.name == "build" and name.startswith("bdist."):
            return False
        return not (ignores and ignores.ignores(name, is_subfolder))

    def _is_build_output(self, folder: Path) -> bool:
        """Whether it is the `build/lib` of a project."""
        build, listing = folder.parent, self._listing
        if folder.name.partition(".")[0] != "lib" or build.name != "build" or self._start in (folder, build):
            return False
        return build not in listing.packages and (build.parent == self._start or build.parent in listing.projects)

    def _add_link(self, link: _Found, is_subfolder: bool) -> None:
        if reason := self._listing.why_not_followed(link.path):
            self._listing.report(link.path, "warning" if is_subfolder else "error", "passed_over", reason)
        elif is_subfolder:
            self._links.append(link._replace(real=self._real(link.path)))
        else:
            self._file_links.append(link.path)

    def _entries(self, folder: Path) -> dict[str, os.DirEntry[str]]:
        try:
            with os.scandir(self._listing.top / folder) as entries:
                return {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.name)}
        except OSError as error:
            self._listing.report(folder, "error", "unreadable", f"it cannot be listed: {error.strerror}")
            return {}


def _is_true(question: Callable[[], bool]) -> bool:
    try:
        return question()
    except OSError:  # A link to itself, for example.
        return False
