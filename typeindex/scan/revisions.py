"""Commits and tags, read from a repository's files. git itself never runs, and so neither does a hook or a filter."""

import os
import re
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Final

from typeindex.errors import InputError
from typeindex.model.facts import Problem
from typeindex.model.text import storable
from typeindex.source.git import work_tree_of

if TYPE_CHECKING:
    from dulwich.objects import Commit, ObjectID
    from dulwich.repo import Repo

_READ_BY_A_SCAN: Final = (
    *(".py", ".pyi", ".typed", ".toml", ".cfg", ".ini", ".lock", ".txt", ".in", ".pip"),
    *("Pipfile", ".python-version", ".whl", ".tar.gz", ".zip"),
)
_ENVIRONMENTS: Final = (".venv", "venv")
_SUBMODULE: Final = 0o160000
_SHORT_HASH: Final = 12


@dataclass(frozen=True)
class Revision:
    """A commit, with the label and the time that its snapshot gets."""

    commit: str
    label: str
    """The tag that named it, or else its short hash: a branch's name would mean another commit tomorrow."""
    time: datetime


@contextmanager
def _repository(path: Path) -> Iterator["Repo"]:
    top = work_tree_of(path)
    if top is None:
        raise InputError(f"{path}: it is not in a git repository.")
    # Importing dulwich takes a tenth of a second, which a scan outside a repository need not pay.
    from dulwich import errors, repo

    faults = (errors.NotGitRepository, errors.FileFormatException, errors.ChecksumMismatch, errors.ApplyDeltaError)
    unknown = (repo.UnsupportedVersion, repo.UnsupportedExtension)
    try:
        with repo.Repo(top) as opened:
            yield opened
    except KeyError as error:
        name = os.fsdecode(error.args[0]) if error.args and isinstance(error.args[0], bytes) else error
        raise InputError(f"{top}: the repository lacks the object {name}. Is it a partial clone?") from None
    except (*faults, *unknown, ValueError, zlib.error) as error:
        raise InputError(f"{top}: its git repository cannot be read: {error}.") from None


def head_commit(path: Path) -> str | None:
    """The commit that a work tree is at, if it is in a repository that has one."""
    with suppress(InputError, OSError), _repository(path) as repository:
        return repository.head().decode()
    return None


def blob_ids(path: Path, commit: str, names: Iterable[str]) -> dict[str, str]:
    """Git's id of each of these files that the commit has as a regular one. Their names start at its top."""
    from dulwich.objects import Tree

    with suppress(InputError, OSError), _repository(path) as repository:

        @cache
        def tree(folder: str) -> Tree | None:
            sha = entry(folder, stat.S_IFDIR) if folder else _commit(repository, path, commit).tree
            found = repository[sha] if sha else None
            return found if isinstance(found, Tree) else None

        def entry(name: str, kind: int) -> "ObjectID | None":
            folder, _, last = name.rpartition("/")
            if (holder := tree(folder)) is None or os.fsencode(last) not in holder:
                return None
            mode, sha = holder[os.fsencode(last)]
            return sha if stat.S_IFMT(mode) == kind else None

        return {name: sha.decode() for name in names if name[0] != "/" and (sha := entry(name, stat.S_IFREG))}
    return {}


def find_revision(path: Path, name: str) -> Revision:
    with _repository(path) as repository:
        commit = _commit(repository, path, name)
        tag = name.removeprefix("refs/").removeprefix("tags/")
        return _revision(commit, tag if os.fsencode(tag) in _tags(repository) else None)


def latest_tags(path: Path, count: int) -> list[Revision]:
    """By the times of their commits, oldest first."""
    from dulwich.objectspec import parse_commit

    found = []
    with _repository(path) as repository:
        for name, target in _tags(repository).items():
            with suppress(ValueError, KeyError):  # A tag can name a file, or a commit that a shallow clone lacks.
                found.append(_revision(parse_commit(repository, target), os.fsdecode(name)))
    if not found:
        raise InputError(f"{path}: its repository has no tags. A shallow clone needs `git fetch --tags`.")
    return sorted(found, key=lambda revision: (revision.time, len(revision.label), revision.label))[-count:]


def fork_point(path: Path, name: str) -> Revision:
    """Where the work tree's branch left `name`. A shallow clone may not know, and gives `name` itself."""
    from dulwich.graph import find_merge_base

    with _repository(path) as repository:
        other = _commit(repository, path, name)
        with suppress(KeyError):
            for base in find_merge_base(repository, [other.id, repository.head()]):
                return _revision(_commit(repository, path, base.decode()), None)
        return _revision(other, None)


def _tags(repository: "Repo") -> dict[bytes, bytes]:
    refs = repository.get_refs().items()
    return {name.removeprefix(b"refs/tags/"): target for name, target in refs if name.startswith(b"refs/tags/")}


def _commit(repository: "Repo", path: Path, name: str) -> "Commit":
    from dulwich.errors import RefFormatError
    from dulwich.objectspec import AmbiguousShortId, parse_commit, parse_object

    # One of dulwich's readers knows short hashes, and the other steps such as `~2`.
    start = re.split(r"[~^]", name)[0]
    try:
        commit = parse_commit(repository, os.fsencode(start))
        return parse_commit(repository, parse_object(repository, commit.id + os.fsencode(name[len(start) :])).id)
    except AmbiguousShortId:
        raise InputError(f"{path}: several commits start with {name!r}. Give more of the hash.") from None
    except (KeyError, ValueError, IndexError, AssertionError, RefFormatError):
        raise InputError(f"{path}: its repository has no commit {name!r}. A shallow clone may lack it.") from None


def _revision(commit: "Commit", tag: str | None) -> Revision:
    full = commit.id.decode()
    return Revision(full, tag or full[:_SHORT_HASH], datetime.fromtimestamp(commit.commit_time, UTC))


def export(path: Path, commit: str, folder: Path, *, whole: bool) -> tuple[Path, list[Problem]]:
    """Writes a commit's files below `folder`, and gives the place of `path` there.

    Unless `whole`, only the kinds of file that a scan reads are written.
    """
    from dulwich.object_store import iter_tree_contents

    problems, links = [], {}
    with _repository(path) as repository:
        original = work_tree_of(path) or path
        inside = Path(os.path.abspath(path)).relative_to(original)  # noqa: PTH100
        top = folder.resolve() / (original.name or "root")
        top.mkdir()
        for entry in iter_tree_contents(repository.object_store, _commit(repository, path, commit).tree):
            name, mode = Path(os.fsdecode(entry.path)), entry.mode
            if name.is_absolute() or not {"..", ".git"}.isdisjoint(part.lower() for part in name.parts):
                raise InputError(f"{path}: the commit has a file named {str(name)!r}, which git would refuse too.")
            if mode == _SUBMODULE:
                if name.is_relative_to(inside):
                    reason = "it is a submodule, whose files are not in the commit"
                    problems.append(Problem(storable(name.as_posix()), None, "warning", "passed_over", reason))
            elif stat.S_ISLNK(mode):
                links[top / name] = os.fsdecode(repository[entry.sha].as_raw_string())
            elif whole or name.name.endswith(_READ_BY_A_SCAN):
                (top / name).parent.mkdir(parents=True, exist_ok=True)
                (top / name).write_bytes(repository[entry.sha].as_raw_string())
    _make_links(top, links)
    if not (top / inside).exists():
        raise InputError(f"{path}: it has no Python file in the commit {commit[:_SHORT_HASH]}.")
    _lend_environments(original, top, inside)
    return top / inside, problems


def _make_links(top: Path, links: dict[Path, str]) -> None:
    """After all files, so that none is written through a link. One that leads out of the commit is dropped."""
    made = []
    for link, target in links.items():
        with suppress(OSError, ValueError):
            if os.path.realpath(link.parent) == str(link.parent):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
                made.append(link)
    for link in [link for link in made if not Path(os.path.realpath(link)).is_relative_to(top)]:
        link.unlink()


def _lend_environments(original: Path, top: Path, inside: Path) -> None:
    """A commit has no virtual environment, so it is checked against the work tree's."""
    for name in (folder / environment for folder in (inside, *inside.parents) for environment in _ENVIRONMENTS):
        if (original / name / "pyvenv.cfg").is_file() and (top / name).parent.is_dir():
            with suppress(FileExistsError):
                (top / name).symlink_to(original / name)
