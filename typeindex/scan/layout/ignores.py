"""What git ignores, found without running git."""

import codecs
import io
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from dulwich.ignore import read_ignore_patterns

from typeindex.scan.layout.globs import Globs
from typeindex.source.files import is_folder, read_regular
from typeindex.source.git import shared_git_folder, work_tree_of
from typeindex.source.git_index import GitIndex, read_index


class _Repository:
    """A git folder, whose list of tracked files is read only when a pattern has matched."""

    def __init__(self, work_tree: Path) -> None:
        self.work_tree = work_tree
        self.is_unreadable = False
        """Its index was needed, and could not be read."""

    @cached_property
    def index(self) -> GitIndex | None:
        return read_index(self.work_tree)

    @property
    def tracked(self) -> frozenset[str] | None:
        """The tracked files and their folders. None if they cannot be known."""
        self.is_unreadable = self.index is None
        return self.index.tracked if self.index else None


@dataclass(frozen=True)
class Ignores:
    """The rules that hold in one folder of a work tree."""

    repository: _Repository
    prefix: str
    """The folder's path in the work tree, with a closing slash unless it is empty."""
    rules: tuple[tuple[int, Globs], ...]
    """The patterns of each ignore file, the nearest first, with the length of its own folder's prefix."""
    is_matched: bool = False
    """A pattern matches this folder or one above it, so only tracked files count."""

    @classmethod
    def at_work_tree(cls, folder: Path) -> Self:
        excluded = _rules(shared_git_folder(folder) / "info/exclude", 0)
        return cls(_Repository(folder), "", (*_rules(folder / ".gitignore", 0), *excluded))

    def ignores(self, name: str, is_folder: bool) -> bool:
        if not self._matches(name, is_folder):
            return False
        tracked = self.repository.tracked
        return tracked is not None and self.prefix + name not in tracked

    def is_submodule(self) -> bool:
        """Whether git has this folder as one entry, and not by its files."""
        index = self.repository.index
        return index is not None and self.prefix.rstrip("/") in index.files

    def within(self, folder: Path) -> Self:
        """The rules of a folder directly in this one."""
        prefix = f"{self.prefix}{folder.name}/"
        rules = (*_rules(folder / ".gitignore", len(prefix)), *self.rules)
        return replace(self, prefix=prefix, rules=rules, is_matched=self._matches(folder.name, True))

    def _matches(self, name: str, is_folder: bool) -> bool:
        path = self.prefix + name
        verdicts = (globs.verdict(path[start:], is_folder) for start, globs in self.rules)
        return self.is_matched or next((verdict for verdict in verdicts if verdict is not None), False)


def ignores_at(folder: Path) -> Ignores | None:
    """The rules that hold in a folder.

    None outside a work tree, and in a folder that is itself ignored: whoever names that wants its files.
    """
    folder = folder.resolve()
    work_tree = work_tree_of(folder)
    if work_tree is None:
        return None
    ignores, reached = Ignores.at_work_tree(work_tree), work_tree
    for name in folder.relative_to(work_tree).parts:
        if ignores.ignores(name, True):
            return None
        reached /= name
        ignores = ignores.within(reached)
    # A `.gitignore` of `*` is how a folder ignores itself.
    return None if folder != work_tree and _ignores_all(ignores, folder) else ignores


def _ignores_all(ignores: Ignores, folder: Path) -> bool:
    try:
        return all(ignores.ignores(child.name, is_folder(child)) for child in folder.iterdir())
    except OSError:
        return False


def _rules(file: Path, start: int) -> list[tuple[int, Globs]]:
    content = read_regular(file)
    if content and file.name == ".gitignore" and file.is_symlink():  # git does not follow it either.
        return []
    return [(start, Globs(read_ignore_patterns(io.BytesIO(content.removeprefix(codecs.BOM_UTF8)))))] if content else []
