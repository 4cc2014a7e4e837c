"""Finds the projects in a tree, and joins what they declare. The outermost comes first, and wins."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.model.text import python_order
from typeindex.source.bounds import is_in_repository
from typeindex.source.declared.documents import (
    PROJECT_FILES,
    UnreadableError,
    folders_upward,
    has_project_file,
    relative_name,
)
from typeindex.source.declared.locks import lock_sets, read_lock
from typeindex.source.declared.markers import HOST_PYTHON, admits
from typeindex.source.declared.needs import UNREADABLE, AtIndex, AtPath, Needs, Place, Role
from typeindex.source.declared.project_files import ProjectFiles
from typeindex.source.declared.reader import ProjectReader
from typeindex.source.declared.requirements import RequirementsReader, group_of, requirement_files
from typeindex.source.files import is_folder, is_regular, names_in

OLDEST_CHECKED_PYTHON: Final = "3.10"
"""The oldest Python version that mypy checks for."""
_PYTHONS: Final = tuple(f"3.{minor}" for minor in range(30))
_FOR_TESTS: Final = frozenset({"test", "tests", "testing", "testdata", "fixtures"})
_AUXILIARY: Final = re.compile(r"(test|doc|example|sample|demo|benchmark|script)s?|testing|testdata|fixtures|bench")


def is_auxiliary(folder: Path) -> bool:
    """Whether a relative folder holds examples, tests or docs."""
    return any(map(_AUXILIARY.fullmatch, folder.parts))


def python_within(ranges: Sequence[Sequence[str]], wishes: Iterable[str] = ()) -> str:
    """Chooses a Python version that all projects allow.

    It is the first such wish; else the running Python; else the allowed one that is nearest to that.

    Each item of `ranges` is a project's, and has alternatives.
    """
    allowed = [python for python in _PYTHONS if all(any(admits(r, python) for r in own) for own in ranges if own)]
    if not allowed and len(ranges) > 1:
        return max((python_within([own]) for own in ranges), key=python_order)
    if wished := [python for python in (*wishes, HOST_PYTHON) if python in (allowed or _PYTHONS)]:
        return wished[0]
    newer = [python for python in allowed if python_order(python) > python_order(HOST_PYTHON)]
    return newer[0] if newer else allowed[-1]


def package_needs(project: ProjectFiles, python: str) -> Needs:
    """What a project needs when it is installed as another's dependency, which takes no notice of its lock."""
    needs, folder = Needs(python), project.folder.resolve()
    boundary = folders_upward(folder)[-1]
    requirements = RequirementsReader(needs, folder, boundary, partial(_name_in, project.reader))
    project.read(requirements)
    if project.computed_at() and not any(need.group is None for need in needs.declared):
        for file in requirement_files(folder, project.names)[:1]:
            requirements.read(file, group_of(file))
    needs.places = _allowed_within(boundary, needs.places)
    return needs


def packages_in(checkouts: Sequence[Path]) -> dict[str, list[Path]]:
    """The folders of the projects in these checkouts, by name. One at the top of its checkout hides deeper ones."""
    found: dict[str, list[Path]] = {}
    for pattern in ("", "*/", "*/*/"):
        level = defaultdict(list)
        for checkout in filter(is_folder, checkouts):
            folders = {file.parent for name in PROJECT_FILES for file in checkout.glob(pattern + name)}
            for folder in sorted(folders):
                inner = folder.relative_to(checkout)
                is_aside = is_auxiliary(inner) or any(part.startswith(".") for part in inner.parts)
                if not is_aside and folder.resolve() == folder and (name := _name_in(ProjectReader(), folder)):
                    level[name].append(folder)
        found = level | found
    return dict(found)


class ProjectTree:
    """The folders that declare dependencies for some code. `files` are its Python files, relative to `top`."""

    def __init__(
        self, top: Path, files: Iterable[Path], projects: Iterable[Path] = (), reader: ProjectReader | None = None
    ) -> None:
        """`projects` are further folders to look in. `reader` is the scan's, if it has read some files already."""
        self._reader = reader or ProjectReader()
        self.top = top.resolve()
        self._upward = folders_upward(self.top)
        self._boundary = self._upward[-1]
        holders, packages = set(projects), set()
        for file in files:
            holders.add(folder := file.parent)
            if file.stem == "__init__" and folder.parts:
                packages.add(folder)
        self._scanned = {above for folder in holders for above in (folder, *folder.parents)} | {Path()}
        # A project inside a package is a template, or a test's data.
        folders = [self.top / folder for folder in self._scanned if packages.isdisjoint(folder.parents)]
        declaring = sorted(filter(_declares, folders), key=lambda folder: (len(folder.parts), folder))
        if not any(map(has_project_file, declaring)) and self.top not in declaring:
            # A part of a project is scanned.
            declaring[:0] = next(([folder] for folder in self._upward[1:] if _declares(folder)), [])
        self._projects = [ProjectFiles(folder, self._reader) for folder in declaring]
        self._above = [ProjectFiles(folder, self._reader) for folder in self._upward[1:]]
        self._workspaces = [it for it in (*reversed(self._projects), *self._above) if it.is_uv_workspace]

    def python(self, *, heeds_mypy: bool) -> str:
        """The Python version that the outermost projects run on.

        With `heeds_mypy`, mypy's `python_version` setting is used if no pinned version fits.
        """
        main = [project for project in self._projects if not is_auxiliary(self._relative(project.folder))]
        ranges = {project.folder: allowed for project in main if (allowed := project.python_ranges())}
        outermost = [allowed for folder, allowed in ranges.items() if ranges.keys().isdisjoint(folder.parents)]
        pinning = [
            *main[:1],
            *(ProjectFiles(f, self._reader) for f in self._upward if is_regular(f / ".python-version")),
        ]
        wishes = _versions(text for project in pinning for text in project.pinned_pythons())
        if heeds_mypy:
            checked = _versions(text for project in main[:1] for text in project.mypy_pythons())
            wishes += [python for python in checked if python_order(python) >= python_order(OLDEST_CHECKED_PYTHON)]
        return python_within(outermost, wishes)

    def needs(self, python: str, requirements: Sequence[Path] = (), constraints: Sequence[Path] = ()) -> Needs:
        """All that the projects require.

        `requirements` and `constraints` are the user's files, which come before all others.
        """
        given, needs = self._users_needs(python, requirements, constraints), Needs(python)
        locked_folders: set[Path] = set()
        examples: set[str] = set()
        auxiliary: list[Needs] = []
        damaged: dict[ProjectFiles, str] = {}
        for project in self._projects:
            folder = self._relative(project.folder)
            if is_auxiliary(folder) and not has_project_file(project.folder):
                is_test_data = not _FOR_TESTS.isdisjoint(folder.parts[:-1])
                if is_test_data or locked_folders:
                    continue
            own = self._needs_of(project, python, locked_folders, has_given=bool(requirements))
            if damaged_file := next(iter(own.damaged), None) or _damage_around(project, damaged):
                damaged[project] = damaged_file
                own.doubt(damaged_file)
                if folder == Path():
                    given.doubt(damaged_file)
            if is_auxiliary(folder):
                examples.update([project.name] if project.name else [])
                auxiliary.append(own)
                continue
            if project.name and self._is_own(project, needs):
                needs.own.add(project.name)
            if not needs.found:  # The outermost project's index is that of all packages.
                needs.default_index = needs.default_index or own.default_index
            needs.extend(own)
        for own in auxiliary:
            needs.extend(own, is_auxiliary=True)
        # An example serves the other examples. What the project itself needs under that name is another package.
        needs.found = [need for need in needs.found if not (need.is_auxiliary and need.name in examples)]
        return self._finished(given, needs)

    def _users_needs(self, python: str, requirements: Sequence[Path], constraints: Sequence[Path]) -> Needs:
        given = Needs(python)
        for files, role in ((constraints, Role.CONSTRAINT), (requirements, Role.DECLARED)):
            for file in files:
                self._requirements_reader(given, file).read(file, role=role)
        for problem in (problem for problem in given.problems if problem.code == UNREADABLE):
            advice = "It must be a requirements file, as `pip freeze` writes one"
            raise InputError(f"{problem.path}: {problem.reason}. {advice}.")
        return given

    def _needs_of(self, project: ProjectFiles, python: str, locked_folders: set[Path], *, has_given: bool) -> Needs:
        """What one project requires, under its lock if it has one.

        It adds to `locked_folders` those that the lock covers.
        """
        declared = Needs(python)
        requirements = self._requirements_reader(declared)
        workspace = self._workspace_of(project)
        project.read(requirements, workspace.uv if workspace else None)
        if workspace:
            workspace.uv.read(requirements)
            workspace.note_files(declared, self.top, ("pyproject.toml", "uv.toml"))
        declared.apply_overrides()
        if project.folder in locked_folders:
            return _covered(declared, Needs(python), is_whole=True)
        if locked := self._lock_of(project, declared):
            folders = {place.path for place in locked.places.values() if isinstance(place, AtPath)}
            locked_folders |= {project.folder, *folders}
            return _covered(declared, locked, is_whole=False)
        for file in requirement_files(project.folder, project.names):
            requirements.read(file, group_of(file))
        declared.found.sort(
            key=lambda need: (
                not (need.name in declared.overridden and need.role is Role.CONSTRAINT),
                need.group is not None,
                need.role is not Role.LOCKED,
            )
        )
        computed = project.computed_at()
        source = relative_name(project.folder / computed[0], self.top) if computed else ""
        is_listed = has_given or any(need.group is None and need.source != source for need in declared.declared)
        if computed and not is_listed:
            reason = f"line {computed[1]} leaves dependencies to code, which is not run"
            declared.warn(source, UNREADABLE, f"{reason}. Name a file that lists them with `requirements=`")
        return declared

    def _lock_of(self, project: ProjectFiles, declared: Needs) -> Needs | None:
        """The packages of the project's lock.

        Of the locks that can be read, it is the first that has the most of the declared names.
        """
        names = {need.name for need in declared.declared} - {project.name}
        best: tuple[int, Needs] | None = None
        passed_over = []
        for holder, files in self._lock_files(project):
            locked = Needs(declared.python)
            for file in files:
                source = relative_name(file, self.top)
                try:
                    locked.extend(read_lock(file, source, declared, holder.pyproject, self.top))
                except UnreadableError as error:
                    declared.note_unreadable(source, error, has_say=holder is project or holder.is_uv_workspace)
            if not locked.files or (holder is not project and AtPath(project.folder) not in locked.places.values()):
                continue
            held = len(names & {need.name for need in locked.found})
            if names and not held:
                passed_over += locked.files
            elif best is None or held > best[0]:
                best = held, locked
            if held == len(names) and locked.found:
                best = held, locked
                break
        for source in passed_over:
            declared.warn(source, UNREADABLE, "it has none of the declared packages, so it is not used")
        return best[1] if best else None

    def _lock_files(self, project: ProjectFiles) -> Iterator[tuple[ProjectFiles, list[Path]]]:
        """The sets of lock files that may cover a project, each with the project that holds them.

        A member of a uv workspace is locked by the workspace, which may be above what is scanned.
        """
        yield from ((project, [project.folder / name for name in names]) for names in lock_sets(project.names))
        yield from ((it, [it.folder / "uv.lock"]) for it in self._projects_above(project) if "uv.lock" in it.names)

    def _projects_above(self, project: ProjectFiles) -> list[ProjectFiles]:
        """For the outermost project, the folders of its repository that are above what is scanned."""
        return [it for it in self._above if it.folder != project.folder] if project is self._projects[0] else []

    def _workspace_of(self, project: ProjectFiles) -> ProjectFiles | None:
        """The nearest uv workspace that lists a project, or else one that is above all that is scanned."""
        listing = (outer for outer in self._workspaces if outer.has_member(project))
        return next(listing, None) or next((it for it in self._projects_above(project) if it.is_uv_workspace), None)

    def _is_own(self, project: ProjectFiles, outer: Needs) -> bool:
        """Whether the project is scanned code under its name.

        It is not if an outer project takes a package of that name from an index, and this is only its namesake.
        """
        asked = [need for need in outer.found if need.name == project.name and need.role is not Role.CONSTRAINT]
        if not asked or not isinstance(outer.place_of(asked[0].name), AtIndex):
            return True
        if any(need.role is Role.LOCKED for need in asked):
            return False
        if project.has_damaged_pyproject:  # Its version is unknown.
            return True
        return all(need.allows(project.version) if project.version else not need.specifier for need in asked)

    def _finished(self, given: Needs, found: Needs) -> Needs:
        """Puts the user's needs first, and leaves out the scanned code itself."""
        places = _allowed_within(self._boundary, found.places) | given.places
        holders = {self.top / folder for folder in self._scanned} | {project.folder for project in self._projects}
        own = found.own | {name for name, at in places.items() if isinstance(at, AtPath) and at.path in holders}
        return replace(
            found,
            found=[need for need in (*given.found, *found.found) if need.name not in own],
            inapplicable=[need for need in (*given.inapplicable, *found.inapplicable) if need.name not in own],
            places={name: place for name, place in places.items() if name not in own},
            default_index=given.default_index or found.default_index,
            extra_indexes=found.extra_indexes | given.extra_indexes,
            auxiliary_indexes=found.auxiliary_indexes - given.extra_indexes.keys(),
            own=own,
            overridden=found.overridden - {need.name for need in given.found},
            files=list(dict.fromkeys((*given.files, *found.files))),
            problems=list(dict.fromkeys((*given.problems, *found.problems))),
        )

    def _requirements_reader(self, needs: Needs, users_file: Path | None = None) -> RequirementsReader:
        """A reader that stays within the repository.

        A file that the user names may lead anywhere, unless it is one of the repository's.
        """
        is_foreign = users_file is not None and not users_file.absolute().is_relative_to(self._boundary)
        boundary = None if is_foreign else self._boundary
        return RequirementsReader(needs, self.top, boundary, partial(_name_in, self._reader))

    def _relative(self, folder: Path) -> Path:
        return folder.relative_to(self.top) if folder.is_relative_to(self.top) else Path()


def _damage_around(project: ProjectFiles, damaged: dict[ProjectFiles, str]) -> str | None:
    """The damaged file of an outer project to which this folder belongs, as a member or with bare requirements."""
    for outer, file in damaged.items():
        inner = takewhile(outer.folder.__ne__, (project.folder, *project.folder.parents))
        is_part = outer.folder in project.folder.parents and not any(map(has_project_file, inner))
        if is_part or outer.has_member(project):
            return file
    return None


def _name_in(reader: ProjectReader, folder: Path) -> str | None:
    return ProjectFiles(folder, reader).name


def _allowed_within(boundary: Path, places: dict[str, Place]) -> dict[str, Place]:
    return {
        name: AtPath(place.path, is_in_repository(place.path, boundary)) if isinstance(place, AtPath) else place
        for name, place in places.items()
    }


def _declares(folder: Path) -> bool:
    names = names_in(folder)
    return any(name in names for name in PROJECT_FILES) or bool(lock_sets(names) or requirement_files(folder, names))


def _covered(declared: Needs, locked: Needs, *, is_whole: bool) -> Needs:
    """A project's needs under its lock. Unless that `is_whole`, a requirement that it lacks is left to resolve."""
    held = {need.name for need in locked.found}
    lacking = [n for n in declared.declared if not is_whole and n.group is None and n.name not in held]
    others = [replace(need, role=Role.COVERED) for need in declared.declared if need not in lacking]
    is_unvouched = any(not need.hashes and need.name not in locked.places for need in locked.found)
    return replace(
        declared,
        found=[*locked.found, *lacking, *others],
        places=declared.places | locked.places,
        extra_indexes=declared.extra_indexes if lacking or is_unvouched else {},
        files=[*locked.files, *(need.source for need in lacking)],
        consulted={*declared.consulted, *declared.files},
        problems=[*declared.problems, *locked.problems],
    )


def _versions(texts: Iterable[str]) -> list[str]:
    """The minor Python versions in some texts: `3.12` for `3.12.4`, `cpython@3.12` and `pypy3.12-7.3`."""
    return [found[1] for text in texts if (found := re.match(r"\s*[a-z]*[-@]?(3\.\d+)", text))]
