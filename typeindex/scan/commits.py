"""Lists a commit's files, and writes them out for a scan. git itself never runs."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Final, NamedTuple

from typeindex.errors import InputError
from typeindex.model.facts import ABSENT_SUBMODULE, WHY_NO_SUBMODULE, Problem
from typeindex.model.paths import ENVIRONMENT_NAMES, PYTHON_SUFFIXES
from typeindex.model.text import storable
from typeindex.scan.records import ScanRequest
from typeindex.scan.revisions import SHORT_HASH, find_commit, opened_repository
from typeindex.scan.text_kinds import text_kind
from typeindex.source.bounds import why_not_followed
from typeindex.source.files import absolute, is_folder, is_regular
from typeindex.source.git import is_work_tree_top, work_tree_of
from typeindex.source.git_index import GitIndex, read_index, why_not_users_own

if TYPE_CHECKING:
    from dulwich.objects import ObjectID
    from dulwich.repo import Repo

_READ_BY_A_SCAN: Final = (
    *(*PYTHON_SUFFIXES, ".typed", ".toml", ".cfg", ".ini", ".lock", ".txt", ".in", ".pip"),
    *("Pipfile", ".python-version", ".whl", ".tar.gz", ".zip"),
)
_SUBMODULE: Final = 0o160000


class _File(NamedTuple):
    """A file or a link of a commit, or a submodule whose files cannot be had."""

    name: Path
    mode: int
    blob_id: str
    read: Callable[[], bytes]
    """Gives its content. It works only until the next file is asked for."""


def files_of(work_tree: Path, commit: str, prefix: Path = Path()) -> Iterator[_File]:
    """The files of a commit, with those of each submodule that is checked out, at the commit recorded for it."""
    from dulwich.object_store import iter_tree_contents

    with opened_repository(work_tree) as repository:
        for entry in iter_tree_contents(repository.object_store, find_commit(repository, work_tree, commit).tree):
            name, sha = Path(os.fsdecode(entry.path)), entry.sha.decode()
            if name.is_absolute() or not {"..", ".git"}.isdisjoint(part.lower() for part in name.parts):
                raise InputError(f"{work_tree}: the commit has a file named {str(name)!r}, which git would refuse too.")
            if entry.mode == _SUBMODULE and _has_commit(work_tree, name, sha):
                yield from files_of(work_tree / name, sha, prefix / name)
            else:
                yield _File(prefix / name, entry.mode, sha, partial(_content, repository, entry.sha))


def _content(repository: "Repo", sha: "ObjectID") -> bytes:
    return repository[sha].as_raw_string()


def _has_commit(work_tree: Path, submodule: Path, commit: str) -> bool:
    folder = work_tree / submodule
    if not is_work_tree_top(folder) or folder.resolve() != work_tree.resolve() / submodule:
        return False
    with suppress(InputError), opened_repository(folder) as repository:
        return bool(find_commit(repository, folder, commit))
    return False


def is_left_out(name: Path, work_tree: Path, index: GitIndex) -> bool:
    """Whether a sparse checkout leaves the file out."""
    is_skipped = bool(index.skipped) and any(path.as_posix() in index.skipped for path in (name, *name.parents))
    return is_skipped and not os.path.lexists(work_tree / name)


@contextmanager
def checked_out(request: ScanRequest, scratch: Path | None) -> Iterator[tuple[ScanRequest, list[Problem]]]:
    """Gives a request for a temporary copy of the commit that a request names. Any other request stays as it is."""
    if not (request.path and request.commit):
        yield request, []
        return
    with tempfile.TemporaryDirectory(prefix="typeindex-", dir=scratch) as folder:
        project = request.path
        path, problems = export(
            project, request.commit, Path(folder), whole=request.trust_config, sparse=request.sparse
        )
        roots = tuple(_relative_to_project(root, project) for root in request.roots)
        requirements, constraints = (
            _exported(files, project, path) for files in (request.requirements, request.constraints)
        )
        yield (
            replace(
                request, path=path, roots=roots, requirements=requirements, constraints=constraints, original=request
            ),
            problems,
        )


def _relative_to_project(given: Path, project: Path) -> Path:
    """Makes a path that was given from the current folder relative to the project, if it lies in the project."""
    is_from_here = given.exists() and given.resolve().is_relative_to(project.resolve())
    return given.resolve().relative_to(project.resolve()) if is_from_here else given


def _exported(files: tuple[Path, ...], project: Path, copy: Path) -> tuple[Path, ...]:
    """Replaces each of the project's files by the commit's copy, or by the work tree's if the commit has none."""
    inner = [_relative_to_project(file, project) for file in files]
    return tuple(next(filter(is_regular, (copy / file, project / file)), file).absolute() for file in inner)


def export(path: Path, commit: str, folder: Path, *, whole: bool, sparse: bool = False) -> tuple[Path, list[Problem]]:
    """Writes a commit's files below `folder`, and gives the place of `path` there.

    Unless `whole`, only the kinds of file that a scan reads are written. With `sparse`, what the work tree's sparse
    checkout leaves out is not.
    """
    original = work_tree_of(path) or path
    inside = absolute(path).relative_to(original)
    index = (read_index(original) if sparse else None) or GitIndex()
    top = folder.resolve() / (original.name or "root")
    (top / ".git").mkdir(parents=True)  # So that a scan finds the repository's top where it is in the work tree.
    submodules, links = [], {}
    for file in files_of(original, commit):
        if is_left_out(file.name, original, index) or file.name.name == ".gitignore":  # All that is here is tracked.
            continue
        if file.mode == _SUBMODULE:
            submodules.append(file.name)
            (top / file.name).mkdir(parents=True, exist_ok=True)  # As git leaves it.
        elif stat.S_ISLNK(file.mode):
            links[top / file.name] = os.fsdecode(file.read())
        elif whole or file.name.name.endswith(_READ_BY_A_SCAN):
            _write(top, file)
        elif text_kind(file.name.parent, file.name.name):
            with suppress(KeyError):  # A partial clone may lack large files, which would not be searched anyway.
                _write(top, file)
    passed_over = _make_links(top, links, original, commit)
    if not (top / inside).exists():
        raise InputError(f"{path}: it has no Python file in the commit {commit[:SHORT_HASH]}.")
    passed_over = {name: reason for name, reason in passed_over.items() if name.is_relative_to(inside)}
    passed_over |= _lend_environments(original, top, inside)
    problems = [Problem(storable(str(name)), None, "warning", "passed_over", why) for name, why in passed_over.items()]
    absent = (storable(str(name)) for name in submodules if name.is_relative_to(inside))
    problems += [Problem(name, None, "warning", ABSENT_SUBMODULE, WHY_NO_SUBMODULE) for name in absent]
    return top / inside, problems


def _write(top: Path, file: _File) -> None:
    (top / file.name).parent.mkdir(parents=True, exist_ok=True)
    (top / file.name).write_bytes(file.read())


def _make_links(top: Path, links: dict[Path, str], original: Path, commit: str) -> dict[Path, str]:
    """Makes a commit's links, and returns those that are dropped, with the reasons.

    It must come after all files, so that none is written through a link.
    """
    made = []
    for link, target in links.items():
        with suppress(OSError, ValueError):
            if os.path.realpath(link.parent) == str(link.parent):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
                made.append(link)
    # A module can be a link to a script, which is not among the kinds of file that were written.
    if lacking := {os.path.realpath(link) for link in made if link.suffix in PYTHON_SUFFIXES and not is_regular(link)}:
        for file in files_of(original, commit):
            if stat.S_ISREG(file.mode) and str(top / file.name) in lacking:
                _write(top, file)
    dropped = {link: reason for link in made if (reason := why_not_followed(link, (str(top),)))}
    of_code = {link.relative_to(top): why for link, why in dropped.items() if link.suffix in ("", *PYTHON_SUFFIXES)}
    for link in dropped:
        link.unlink()
        if link.suffix in PYTHON_SUFFIXES:  # A link to itself leads nowhere. The module is lost, unless it is excluded.
            link.symlink_to(link.name)
    return {name: why for name, why in of_code.items() if not name.name.startswith(".")}


def _lend_environments(original: Path, top: Path, inside: Path) -> dict[Path, str]:
    """Links the user's own environments from the work tree into the export, to check the commit against them.

    It removes those that the commit ships, and returns them with the reason.
    """
    shipped = {}
    for name in (folder / environment for folder in (inside, *inside.parents) for environment in ENVIRONMENT_NAMES):
        copy = top / name
        if is_regular(copy / "pyvenv.cfg"):
            shipped[name] = "git tracks it, so this environment is not used"
            if copy.is_symlink():
                copy.unlink()
            else:
                shutil.rmtree(copy)
        if is_folder(copy.parent) and not why_not_users_own(original / name):
            with suppress(FileExistsError):
                copy.symlink_to(original / name)
    return shipped
