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
from typeindex.source.git import work_tree_of

if TYPE_CHECKING:
    from dulwich.objects import Commit, ObjectID
    from dulwich.repo import Repo

SHORT_HASH: Final = 12
_PEELED: Final = re.compile(r"\^\{(commit)?\}")


@dataclass(frozen=True)
class Revision:
    """A commit, with the label and the time that its snapshot gets."""

    commit: str
    label: str
    """The tag that named it, or else its short hash: a branch's name would mean another commit tomorrow."""
    time: datetime


@contextmanager
def opened_repository(path: Path) -> Iterator["Repo"]:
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


def head_revision(path: Path) -> Revision | None:
    """The commit that a work tree is at, if it is in a repository that has one."""
    with suppress(InputError, OSError), opened_repository(path) as repository:
        return _revision(find_commit(repository, path, "HEAD"), None)
    return None


def blob_ids(path: Path, commit: str, names: Iterable[str]) -> dict[str, str]:
    """Git's id of each of these files that the commit has as a regular one. Their names start at its top."""
    from dulwich.objects import Tree

    with suppress(InputError, OSError), opened_repository(path) as repository:

        @cache
        def tree(folder: str) -> Tree | None:
            sha = entry(folder, stat.S_IFDIR) if folder else find_commit(repository, path, commit).tree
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
    with opened_repository(path) as repository:
        commit = find_commit(repository, path, name)
        tag = _PEELED.sub("", name).removeprefix("refs/").removeprefix("tags/")
        is_tag = not _has_reftable(repository) and os.fsencode(tag) in _tags(repository)
        return _revision(commit, tag if is_tag else None)


def latest_tags(path: Path, count: int) -> list[Revision]:
    """The last `count` tags by the times of their commits, oldest first."""
    from dulwich.objectspec import parse_commit

    found = []
    with opened_repository(path) as repository:
        _require_plain_refs(repository, path)
        for name, target in _tags(repository).items():
            with suppress(ValueError, KeyError):  # A tag can name a file, or a commit that a shallow clone lacks.
                found.append(_revision(parse_commit(repository, target), os.fsdecode(name)))
    if not found:
        raise InputError(f"{path}: its repository has no tags. A shallow clone needs `git fetch --tags`.")
    return sorted(found, key=lambda revision: (revision.time, len(revision.label), revision.label))[-count:]


def fork_point(path: Path, name: str) -> Revision | None:
    """Where the work tree's branch left `name`. None if the history does not show it, as in a shallow clone."""
    from dulwich.graph import find_merge_base

    with opened_repository(path) as repository:
        other = find_commit(repository, path, name)
        _require_plain_refs(repository, path)
        with suppress(KeyError):
            for base in find_merge_base(repository, [other.id, find_commit(repository, path, "HEAD").id]):
                return _revision(find_commit(repository, path, base.decode()), None)
        return None


def _tags(repository: "Repo") -> dict[bytes, bytes]:
    refs = repository.get_refs().items()
    return {name.removeprefix(b"refs/tags/"): target for name, target in refs if name.startswith(b"refs/tags/")}


def find_commit(repository: "Repo", path: Path, name: str) -> "Commit":
    from dulwich.errors import RefFormatError
    from dulwich.objectspec import AmbiguousShortId, parse_commit, parse_object

    # One of dulwich's readers knows short hashes, and the other steps such as `~2`.
    plain = re.sub(r"^@(?=$|[~^])", "HEAD", _PEELED.sub("", name))
    if re.search(r"[@^]\{|:|\.\.", plain):
        raise InputError(f"{path}: {name!r} is a form that only git reads. Give what `git rev-parse` prints for it.")
    start = re.split(r"[~^]", plain)[0]
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", start):
        _require_plain_refs(repository, path)
    try:
        commit = parse_commit(repository, os.fsencode(start))
        return parse_commit(repository, parse_object(repository, commit.id + os.fsencode(plain[len(start) :])).id)
    except AmbiguousShortId:
        raise InputError(f"{path}: several commits start with {name!r}. Give more of the hash.") from None
    except (KeyError, ValueError, IndexError, AssertionError, RefFormatError):
        advice = " It is a shallow clone: `git fetch --unshallow` gets the rest." if repository.get_shallow() else ""
        raise InputError(f"{path}: its repository has no commit {name!r}.{advice}") from None


def _has_reftable(repository: "Repo") -> bool:
    return Path(repository.commondir(), "reftable").is_dir()


def _require_plain_refs(repository: "Repo", path: Path) -> None:
    """Raises if the repository keeps its refs in a reftable.

    dulwich misses refs in the tables that git writes, and gives a linked work tree the main one's `HEAD`.
    """
    if _has_reftable(repository):
        raise InputError(
            f"{path}: its repository keeps branches and tags in a reftable, which typeindex cannot read. "
            "Give a commit's full hash, or run `git refs migrate --ref-format=files`."
        )


def _revision(commit: "Commit", tag: str | None) -> Revision:
    full = commit.id.decode()
    return Revision(full, tag or full[:SHORT_HASH], datetime.fromtimestamp(commit.commit_time, UTC))
