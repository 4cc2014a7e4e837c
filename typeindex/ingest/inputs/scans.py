"""Turns folders, packages, requirements, revisions and manifests into the jobs that scan them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Final, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from typeindex.errors import InputError
from typeindex.ingest.inputs import manifest
from typeindex.ingest.inputs.kinds import Job, ScanInput
from typeindex.ingest.inputs.plan import Plan, check_options, options_of, subproject
from typeindex.ingest.inputs.projects import ProjectName, name_project, usable_name
from typeindex.ingest.records import Options
from typeindex.model.facts import Problem
from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.model.times import parse_time
from typeindex.scan import revisions
from typeindex.scan.records import ScanRequest
from typeindex.scan.revisions import Revision
from typeindex.source.declared.documents import has_project_file
from typeindex.source.declared.projects import packages_in
from typeindex.source.distributions import normalized
from typeindex.source.files import absolute as absolute_path
from typeindex.source.files import is_regular
from typeindex.source.git import is_work_tree_top

_OF_DEPENDENCIES: Final = ("requirements", "constraint", "as_of", "prefer_checkouts", "any_index", "added_stubs")
_COLUMNS: Final = (*manifest.COLUMNS, "env", "rev", "install", *_OF_DEPENDENCIES)
_TRUTHS: Final = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
_NEVER_SOURCES: Final = frozenset({"node_modules", "site-packages"})


@dataclass(frozen=True)
class History:
    """The commits to scan in the place of a work tree. If it is empty, the work tree itself is scanned."""

    revs: Sequence[str] = ()
    tags: int | None = None

    def __bool__(self) -> bool:
        return bool(self.revs or self.tags)


class Subjects(NamedTuple):
    """What the user asked to scan. Exactly one is given."""

    path: Path | None
    package: str | None
    requirements: Sequence[str]
    each: Path | None
    manifest: Path | None


def plan_scan(subjects: Subjects, history: History, template: ScanRequest, options: Options) -> Plan:
    _check(subjects, history, template, options)
    plan = ScanPlan(template=template)
    if subjects.path is not None:
        plan.add_path(subjects.path, history, options)
    elif subjects.package is not None:
        plan.add_package(subjects.package, options)
    elif subjects.each is not None:
        plan.add_each(subjects.each, history, options)
    elif subjects.manifest is not None:
        plan.add_scan_manifest(subjects.manifest, history, options)
    for requirement in dict.fromkeys(subjects.requirements):
        plan.add_requirement(requirement, options)
    plan.share_checkouts()
    return plan


def _check(subjects: Subjects, history: History, template: ScanRequest, options: Options) -> None:
    check_options(options)
    if sum(subject not in (None, (), []) for subject in subjects) != 1:
        raise InputError("scan needs exactly one of `path=`, `package=`, `install=`, `each=` and `manifest=`.")
    if subjects.package is not None or subjects.requirements:
        for_folders = {
            "`revs=`": history.revs,
            "`tags=`": history.tags,
            "`roots=`": template.roots,
            "`exclude=`": template.exclude,
            "`deps=True`": template.deps,
            "`trust_config=True`": template.trust_config,
            "`requirements=`": template.requirements,
            "`prefer_checkouts=True`": template.prefer_checkouts,
        }
        if given := [name for name, value in for_folders.items() if value]:
            raise InputError(f"{given[0]} goes only with `path=`, `each=` or `manifest=`, and not with a package.")
    for_fetching = {
        "`as_of=`": template.as_of,
        "`any_index=True`": template.any_index,
        "`prefer_checkouts=True`": template.prefer_checkouts,
        "`constraint=`": subjects.package and template.constraints,
    }
    fetches = (template.deps and not template.env) or subjects.requirements or subjects.manifest
    if not fetches and (given := [name for name, value in for_fetching.items() if value]):
        raise InputError(f"{given[0]} is for fetching dependencies. Pass `deps=True`, and no `env=`.")
    if subjects.requirements and template.env:
        raise InputError("`env=` does not go with `install=`, which brings its own dependencies.")
    if options.label and len(history.revs) + (history.tags or 0) > 1:
        raise InputError("one `label=` cannot name several commits. Without it, each gets its tag or its hash.")
    if options.project and len(set(map(_distribution_of, subjects.requirements))) > 1:
        raise InputError("one `project=` cannot name several packages. Without it, each gets its own name.")
    if (history.tags is not None and history.tags < 1) or (template.timeout is not None and not template.timeout > 0):
        raise InputError("`tags=` and `timeout=` must be above 0.")


@dataclass
class ScanPlan(Plan):
    """The jobs of one scan. `template` has what the user chose for all of them."""

    template: ScanRequest = field(default_factory=ScanRequest)

    def add_package(self, package: str, options: Options) -> None:
        self._add_library(replace(self.template, package=package), package, package, options)

    def add_requirement(self, requirement: str, options: Options, template: ScanRequest | None = None) -> None:
        name = _distribution_of(requirement.strip())
        # A text that is no requirement may be a URL with a password, so it is not repeated.
        where = requirement if name else "the requirement"
        # In a manifest, what was chosen for its folders does not apply.
        request = replace(template or self.template, roots=(), exclude=(), env=None, deps=False, trust_config=False)
        self._add_library(replace(request, requirement=requirement), name, where, options)

    def _add_library(self, request: ScanRequest, name: str | None, where: str, options: Options) -> None:
        # A package is the same project wherever it is installed.
        remote = f"package {normalized(name or '')}"
        project = ProjectName(options.project or usable_name(name or where), options.project is None, remote)
        self.jobs.append(Job(ScanInput(request), where, project, replace(options, is_library=True)))

    def add_path(self, path: Path, history: History, options: Options, template: ScanRequest | None = None) -> None:
        absolute = absolute_path(path)  # A link keeps the name that the user knows.
        folder = absolute if absolute.is_dir() else absolute.parent
        self._add_project(
            path, name_project(options.project, folder, folder), history, options, template or self.template
        )

    def _add_project(
        self, path: Path, project: ProjectName, history: History, options: Options, template: ScanRequest
    ) -> None:
        request, project = replace(template, path=path), replace(project, command="scan")
        if not history:
            if head := revisions.head_revision(path):
                options = replace(options, git_commit=head.commit, committed_at=head.time)
            self.jobs.append(Job(ScanInput(request), str(path), project, options))
            return
        searches: list[Callable[[], list[Revision]]] = [partial(_named, path, name) for name in history.revs]
        if history.tags:
            searches.insert(0, partial(revisions.latest_tags, path, history.tags))
        found = []
        for search in searches:
            try:
                found += search()
            except InputError as error:
                self.fail(project.name, str(path), str(error))
        for revision in dict.fromkeys(found):
            own = replace(
                options,
                label=options.label or usable_name(revision.label),
                taken_at=options.taken_at or revision.time,
                make_current=False,
                git_commit=revision.commit,
                committed_at=revision.time,
            )
            dated = replace(request, commit=revision.commit, committed_at=revision.time)
            self.jobs.append(Job(ScanInput(dated), str(path), project, own))

    def add_each(self, top: Path, history: History, options: Options) -> None:
        """Adds a job for each folder in `top`.

        A folder that only groups repositories, as in `owner/repository`, gives a job for each of those.
        """
        found = [project for folder in _subfolders(top) for project in _repositories_in(folder) or [folder]]
        self.each = top
        for folder in found:
            if not _has_python(folder):
                self.warnings.append(Problem(str(folder), None, "warning", "passed_over", "it has no Python file"))
                continue
            absolute, inside = absolute_path(folder), folder.relative_to(top)
            project = name_project(options.project, absolute, absolute)
            if options.project:
                project = subproject(project, inside)
            elif len(inside.parts) > 1:
                project = replace(project, name=usable_name(inside.as_posix()))
            self._add_project(folder, project, history, options, self.template)
        if not self.jobs and not self.failures:
            raise InputError(f"{top}: no folder in it has a Python file. To scan it as one project, use `path=`.")

    def add_scan_manifest(self, file: Path, history: History, options: Options) -> None:
        for line in self.manifest_lines(file, _COLUMNS):
            env, rev, install = (line.further.get(column) for column in ("env", "rev", "install"))
            try:
                own, template = options_of(line, options), _template_of(line, self.template, file.parent)
                if install and (line.path or env or rev):
                    raise InputError("`install` does not go with `path`, `env` or `rev`.")
            except InputError as error:
                self.fail(line.project, str(line.path or line.where), f"{line.where}: {error}")
                continue
            if install:
                wheel = file.parent / install
                self.add_requirement(
                    str(wheel) if install.endswith(".whl") and wheel.is_file() else install, own, template
                )
            elif line.path:
                self.add_path(line.path, History([rev]) if rev else history, own, template)

    def share_checkouts(self) -> None:
        """Tells each scan that fetches dependencies about the batch's work trees, since it may depend on one."""
        requests = {place: job.input.request for place, job in enumerate(self.jobs) if isinstance(job.input, ScanInput)}
        fetching = {place: request for place, request in requests.items() if request.deps and not request.commit}
        folders = {request.path.resolve() for request in requests.values() if request.path and not request.commit}
        if fetching and len(folders) > 1:
            batch = packages_in(sorted(folders))
            for place, request in fetching.items():
                self.jobs[place] = replace(self.jobs[place], input=ScanInput(replace(request, batch=batch)))


def _template_of(line: manifest.Line, template: ScanRequest, folder: Path) -> ScanRequest:
    """Overrides the options for all scans with the cells of a manifest's line. `folder` holds the manifest."""
    cells = line.further

    def files(column: str, default: tuple[Path, ...]) -> tuple[Path, ...]:
        """Finds the file that a cell names: in the project if it is there, and else from the manifest's folder."""
        if column not in cells:
            return default
        if line.path and is_regular(inner := manifest.located(line.path, cells[column])):
            return (inner.absolute(),)
        return (manifest.located(folder, cells[column]).absolute(),)

    def flag(column: str, default: bool) -> bool:
        word = cells.get(column, str(default)).lower()
        if word not in _TRUTHS:
            raise InputError(f"`{column}` is {cells[column]!r}. Write true or false.")
        return _TRUTHS[word]

    return replace(
        template,
        env=manifest.located(folder, cells["env"]) if "env" in cells else template.env,
        requirements=files("requirements", template.requirements),
        constraints=files("constraint", template.constraints),
        as_of=parse_time(cells["as_of"]) if "as_of" in cells else template.as_of,
        prefer_checkouts=flag("prefer_checkouts", template.prefer_checkouts),
        any_index=flag("any_index", template.any_index),
        added_stubs=flag("added_stubs", template.added_stubs),
    )


def _named(path: Path, name: str) -> list[Revision]:
    return [revisions.find_revision(path, name)]


def _distribution_of(requirement: str) -> str | None:
    if requirement.endswith(".whl") and Path(requirement).is_file():
        return normalized(Path(requirement).name.partition("-")[0])
    try:
        parsed = Requirement(requirement)
    except InvalidRequirement:
        return None
    return None if parsed.url else normalized(parsed.name)


def _subfolders(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith(".") and path.is_dir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None


def _repositories_in(folder: Path) -> list[Path]:
    """Lists the subfolders of a folder that only groups repositories.

    The list is empty if the folder is a project, which may hold a few repositories too.
    """
    if is_work_tree_top(folder) or not os.access(folder, os.R_OK | os.X_OK) or any(folder.glob("*.py")):
        return []
    inner = _subfolders(folder)
    others = [subfolder for subfolder in inner if not is_work_tree_top(subfolder)]
    if others and (len(others) == len(inner) or has_project_file(folder)):
        return []
    return inner if len(inner) - len(others) > sum(map(_has_python, others)) else []


def _has_python(folder: Path) -> bool:
    """Whether a folder has Python files. One that cannot be listed counts, so that its scan says why it fails."""
    unlisted: list[OSError] = []
    for _, subfolders, files in os.walk(folder, onerror=unlisted.append):
        if any(name.endswith(PYTHON_SUFFIXES) for name in files) and "pyvenv.cfg" not in files:
            return True
        is_environment = "pyvenv.cfg" in files
        subfolders[:] = [s for s in subfolders if not (is_environment or s.startswith(".") or s in _NEVER_SOURCES)]
    return bool(unlisted)
