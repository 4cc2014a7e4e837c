"""Lists and reads the files of a scanned project that mypy does not see, and that may name its definitions."""

import codecs
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from typeindex.model.facts import Problem
from typeindex.model.text import printable
from typeindex.scan.layout.ignores import Ignores, ignores_at
from typeindex.scan.text_kinds import TextKind, kind_by_name, text_kind
from typeindex.source.bounds import is_in_repository
from typeindex.source.declared.documents import has_build_file
from typeindex.source.files import absolute, is_folder, read_regular
from typeindex.source.git import work_tree_of
from typeindex.source.workspace import Workspace


class TextFile(NamedTuple):
    """A file's path as the index stores it, its kind and its text."""

    path: str
    kind: TextKind
    text: str


_SKIPPED_FOLDERS: Final = frozenset({"__pycache__", "node_modules", "site-packages", "dist-packages", "htmlcov"})
_DEPLOYMENT_FOLDERS: Final = frozenset({".github", ".gitlab", ".circleci", ".ebextensions", ".platform", ".docker"})
"""The only hidden folders that are searched."""
_BUILT_FOLDERS: Final = frozenset({"build", "_build", "dist"})
_ENVIRONMENT_MARKERS: Final = frozenset({"pyvenv.cfg", "conda-meta"})
_MOST_BYTES: Final = {
    TextKind.TEMPLATE: 2 << 20,
    TextKind.CONFIGURATION: 256 << 10,
    TextKind.CODE: 2 << 20,
    TextKind.NOTEBOOK: 16 << 20,
}
"""The size of the largest file of each kind that is read. A larger one holds data."""
_MOST_BYTES_OF_A_KIND: Final = 64 << 20


class TextFiles:
    """The files of a workspace, the nearest to its top first. No link to a folder or out of the project is followed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._indexed = workspace, set(workspace.read_files)
        self._holders = {folder for file in self._indexed for folder in file.parents}
        self._bytes_left = dict.fromkeys(TextKind, _MOST_BYTES_OF_A_KIND)
        self._unread_templates: list[str] = []

    def __iter__(self) -> Iterator[TextFile]:
        for start in self._starts():
            bound = os.path.realpath(work_tree_of(start) or start)
            waiting = deque([(start, ignores_at(start))])
            while waiting:
                folder, ignores = waiting.popleft()
                entries = _entries(folder)
                if folder != start:
                    if not _ENVIRONMENT_MARKERS.isdisjoint(entries):
                        continue
                    ignores = Ignores.at_work_tree(folder) if ".git" in entries else ignores and ignores.within(folder)
                inside = folder.relative_to(start)
                for name, is_subfolder in entries.items():
                    kind = None if is_subfolder else text_kind(inside, name)
                    is_wanted = self._is_searched(folder / name) if is_subfolder else kind is not None
                    if not is_wanted or folder / name in self._indexed:
                        continue
                    if ignores and ignores.ignores(name, is_subfolder):
                        continue
                    if kind is None:
                        waiting.append((folder / name, ignores))
                    elif file := self._read(folder / name, kind, bound):
                        yield file

    @property
    def problems(self) -> list[Problem]:
        """A warning on the templates that were passed over so far."""
        if not self._unread_templates:
            return []
        first, *others = self._unread_templates
        reason = "this template is too large, unreadable or outside the project, so `unused` may list what it uses"
        reason += f"; the same goes for {len(others):,} more" if others else ""
        return [Problem(first, None, "warning", "passed_over", reason)]

    def _starts(self) -> list[Path]:
        """The folders to search: an installed package's own, or the project's, which may lie above the scanned one."""
        workspace, top = self._workspace, self._workspace.places.top
        if workspace.package is not None or top in workspace.places.foreign:
            packages = {file.parent for file in self._indexed} - {top, *workspace.places.foreign}
            return sorted(folder for folder in packages if packages.isdisjoint(folder.parents))
        given = absolute(Path(workspace.subject))
        work_tree = work_tree_of(given)
        if top.is_relative_to(work_tree) if work_tree else has_build_file(top):
            return [top]
        return [given] if is_folder(given) else []

    def _is_searched(self, folder: Path) -> bool:
        name = folder.name
        if name in _SKIPPED_FOLDERS or (name.startswith(".") and name not in _DEPLOYMENT_FOLDERS):
            return False
        return name not in _BUILT_FOLDERS or folder in self._holders

    def _read(self, file: Path, kind: TextKind, bound: str) -> TextFile | None:
        path, content = printable(self._workspace.places.shown(file)), None
        with suppress(OSError):
            most = min(_MOST_BYTES[kind], self._bytes_left[kind])
            if is_in_repository(os.path.realpath(file), bound) and file.stat().st_size <= most:
                content = read_regular(file)
        if content is None:
            self._unread_templates += [path] if kind_by_name(file.name) is TextKind.TEMPLATE else []
            return None
        self._bytes_left[kind] -= len(content)
        # Only names are sought, so a character that cannot be read does no harm.
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if is_utf16 else "utf-8", "replace")
        if "\0" in text:
            return None
        if text.startswith("#!") and "python" in text.partition("\n")[0]:
            kind = TextKind.CODE
        return TextFile(path, kind, text)


def _entries(folder: Path) -> dict[str, bool]:
    """The sorted names in a folder, each with whether it is a folder and no link."""
    try:
        with os.scandir(folder) as entries:
            return dict(sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries))
    except OSError:
        return {}
