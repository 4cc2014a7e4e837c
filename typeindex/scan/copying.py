"""Copies Python files to where mypy will run, and names their modules as mypy will.

mypy works on a copy because some files stop it merely by being there, and so that nothing is written beside them.
"""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from typeindex.model.facts import Problem
from typeindex.model.text import storable
from typeindex.scan.space import NO_SPACE, no_space
from typeindex.source.files import is_folder, is_regular
from typeindex.source.workspace import Places

SUFFIXES: Final = (".py", ".pyi")
_SKIPPED: Final = frozenset({"__pycache__", "site-packages", "dist-packages", "node_modules"})
_ENVIRONMENT_MARKERS: Final = frozenset({"pyvenv.cfg", "conda-meta"})


def has_init(folder: Path) -> bool:
    return any(is_regular(folder / f"__init__{suffix}") for suffix in SUFFIXES)


def is_package_name(name: str) -> bool:
    return name.removesuffix("-stubs").isidentifier()


@dataclass
class Tree:
    places: Places
    wanted: list[Path] = field(default_factory=list)
    """The copies to index. Others are there only to be imported."""
    bases: list[Path] = field(default_factory=list)
    """Folders of the copy that hold top-level modules, beside the copy itself."""
    problems: list[Problem] = field(default_factory=list)

    def lose(self, file: Path, module: str | None, code: str, reason: str) -> None:
        path, reason = self.places.shown(file), self.places.scrubbed(reason)
        self.problems.append(Problem(storable(path), module and storable(module), "error", code, reason))

    def _copy_of(self, path: Path) -> Path:
        return self.places.copy / path.relative_to(self.places.original)

    def search(self, path: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
        """The Python files at or below an original path."""
        if not is_folder(path):
            if path.suffix in SUFFIXES:
                yield path
            return
        real = path.resolve()
        if any(ancestor.is_relative_to(real) for ancestor in ancestors):
            shown = storable(self.places.shown(self._copy_of(path)))
            self.problems.append(Problem(shown, None, "warning", "passed_over", "it is a link that loops"))
            return
        try:
            names = sorted(child.name for child in path.iterdir())
        except OSError as error:
            self.lose(self._copy_of(path), None, "unreadable", f"it cannot be listed: {error.strerror}")
            return
        if not ancestors or _ENVIRONMENT_MARKERS.isdisjoint(names):
            for name in names:
                if name not in _SKIPPED and not name.startswith("."):
                    yield from self.search(path / name, (*ancestors, real))

    def add(self, files: Iterable[Path], within: Path) -> None:
        """Copy original files. Those at or below `within` are wanted."""
        for file in files:
            copy = self._copy_of(file)
            if fault := self._copy(file, copy):
                if file.is_relative_to(within):
                    self.lose(copy, None, *fault)
            elif file.is_relative_to(within):
                self.wanted.append(copy)

    def _copy(self, file: Path, copy: Path) -> tuple[str, str] | None:
        """Gives a problem's code and reason if it cannot."""
        if not str(copy.relative_to(self.places.copy)).isprintable():
            return "blocked", "its path has a character that cannot be printed, so it cannot be named to mypy"
        if copy.stem == "__init__" and (copy.parent == self.places.copy or not is_package_name(copy.parent.name)):
            return "blocked", f"{file.parent.name!r} is not a valid name for a package"
        try:
            if not file.is_file():
                return "unreadable", "it is not a regular file, or is a link to nothing"
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        except OSError as error:
            if error.errno in NO_SPACE:
                raise no_space(self.places.temporary.parent) from None
            return "unreadable", f"it cannot be copied: {error.strerror}"
        return None

    def modules(self) -> tuple[dict[Path, str], dict[Path, Path]]:
        """One file for each module; and the files left over, each with the one that has its name."""
        owners: dict[str, Path] = {}
        duplicates = {}
        named = {file: self._name(file) for file in self.wanted}
        # As in an import: the nearest root, then a package before a module, then a stub before its source.
        for file, (module, _) in sorted(
            named.items(),
            key=lambda item: (len(item[1][1].parts), item[0].stem != "__init__", item[0].suffix != ".pyi", item[0]),
        ):
            owner = owners.setdefault(module, file)
            if owner.with_suffix("") != file.with_suffix(""):
                duplicates[file] = owner
        return {file: module for module, file in owners.items()}, duplicates

    def _name(self, file: Path) -> tuple[str, Path]:
        """The module, and the folder that it is imported from.

        Under a folder that cannot be a package, such as `my-tool`, names start at the topmost `__init__`.
        """
        root = folder = file.parent
        while folder != self.places.copy and folder not in self.bases and is_package_name(folder.name):
            if has_init(folder):
                root = folder.parent
            folder = folder.parent
        if folder == self.places.copy or folder in self.bases:
            root = folder
        parts = [part.removesuffix("-stubs") for part in file.parent.relative_to(root).parts]
        return ".".join(parts if file.stem == "__init__" else [*parts, file.stem]), root
