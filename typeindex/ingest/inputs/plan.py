"""Turns paths and manifests into jobs. An input that cannot be used becomes a failed result, and stops no other."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from typeindex.cache import archives, find
from typeindex.errors import InputError
from typeindex.ingest.inputs.kinds import ArchiveInput, CacheInput, Job, LooseInput
from typeindex.ingest.inputs.manifest import COLUMNS, Line, read_manifest
from typeindex.ingest.inputs.projects import ProjectName, check_name, name_project, usable_name
from typeindex.ingest.inputs.source_root import source_root
from typeindex.ingest.records import Ingested, Options
from typeindex.model.facts import Problem
from typeindex.model.text import storable
from typeindex.model.times import parse_time


def check_options(options: Options) -> None:
    if options.project is not None:
        check_name("project name", options.project)
    if options.label is not None:
        check_name("label", options.label)
    if options.python not in (None, "all") and not find.PYTHON_VERSION.fullmatch(options.python or ""):
        raise InputError(f"{options.python!r} is not a Python version. Write it as 3.12, or `all`.")


def subproject(project: ProjectName, inner: Path) -> ProjectName:
    """Names the project in a subfolder.

    Several caches under one name would replace each other as its current snapshot, so each gets its own.
    """
    return replace(project, name=usable_name("/".join((project.name, *inner.parts))))


@dataclass
class Plan:
    """The jobs of one ingest, beside the inputs that gave none."""

    jobs: list[Job] = field(default_factory=list)
    failures: list[Ingested] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    each: Path | None = None
    """The folder whose projects are all being scanned, if `each=` gave one."""

    def add_paths(self, paths: Sequence[Path], options: Options, where: str = "") -> None:
        """Adds a job for each cache and archive in the paths, and one for all their loose files together."""
        loose: dict[Path, None] = {}
        seen: set[Path] = set()
        for path in paths:
            try:
                found = find.find(path)
            except InputError as error:
                self.fail(options.project, str(path), f"{where}{error}")
                continue
            self.warnings += found.warnings
            loose |= dict.fromkeys(found.loose)
            is_one = len(found.caches) + len(found.archives) == 1
            for cache in found.caches:
                # Paths may overlap.
                if not seen.issuperset(cache.folders.values()):
                    seen.update(cache.folders.values())
                    self._add_cache(cache, options, is_one)
            for archive in found.archives:
                name = options.project or usable_name(archives.stem(archive))
                project = ProjectName(name, options.project is None, None, storable(str(archive.resolve())))
                project = (
                    subproject(project, Path(archives.stem(archive))) if options.project and not is_one else project
                )
                self.jobs.append(Job(ArchiveInput(archive), str(archive), project, options))
        if loose:
            folder = Path(os.path.commonpath([path.parent for path in loose]))
            shown = next(iter(loose)) if len(loose) == 1 else folder
            project = name_project(options.project, folder, folder)
            self.jobs.append(Job(LooseInput(tuple(loose)), str(shown), project, options))

    def _add_cache(self, cache: find.Cache, options: Options, is_one: bool) -> None:
        folder = source_root(cache)
        top = cache.found_from if folder.is_relative_to(cache.found_from) else folder
        project = name_project(options.project, folder, top)
        if options.project and not is_one:
            project = subproject(project, folder.relative_to(top))
        self.jobs.append(Job(CacheInput(cache.folders, folder), str(cache.root), project, options))

    def manifest_lines(self, file: Path, columns: Sequence[str] = COLUMNS) -> list[Line]:
        lines, unknown, comments = read_manifest(file, columns)
        if unknown:
            reason = f"these columns are not used: {', '.join(name or '(unnamed)' for name in unknown)}"
            self.warnings.append(Problem(str(file), None, "warning", "passed_over", reason))
        for where, comment in comments.items():
            reason = f"{comment!r} starts with `#`, so it is a comment. If it is a row, put `path` first"
            self.warnings.append(Problem(where, None, "warning", "passed_over", reason))
        return lines

    def add_manifest(self, file: Path, options: Options) -> None:
        for line in self.manifest_lines(file):
            try:
                own = options_of(line, options)
            except InputError as error:
                self.fail(line.project, str(line.path or line.where), f"{line.where}: {error}")
            else:
                self.add_paths([line.path] if line.path else [], own, f"{line.where}: ")

    def fail(self, project: str | None, path: str, message: str) -> None:
        self.failures.append(Ingested(project, "failed", path, message=message))


def options_of(line: Line, defaults: Options) -> Options:
    if line.fault:
        raise InputError(f"{line.fault}.")
    taken_at = parse_time(line.time) if line.time else defaults.taken_at
    options = replace(
        defaults, project=line.project or defaults.project, label=line.label or defaults.label, taken_at=taken_at
    )
    check_options(options)
    return options
