"""From a user's paths to jobs, and their results."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from typeindex.cache import find
from typeindex.db.database import Database
from typeindex.errors import InputError
from typeindex.ingest.job import Job, run_job
from typeindex.ingest.projects import ProjectName, check_name, name_project, usable_name
from typeindex.ingest.records import IngestReport, Options, Progress
from typeindex.ingest.workers import core_count
from typeindex.source.distributions import normalized
from typeindex.source.workspace import Workspace


def ingest(
    database: Database, paths: Sequence[Path], options: Options, jobs: int | None, progress: Progress | None
) -> IngestReport:
    check_options(options)
    found = find.find(paths)
    planned = plan(found, options)
    results = [result for job in planned for result in run_job(database, job, jobs or core_count(), progress)]
    if all(result.status == "failed" for result in results):
        raise InputError("\n".join(result.message or "" for result in results))
    return IngestReport(tuple(results), tuple(found.warnings))


def ingest_scanned(
    database: Database, workspace: Workspace, options: Options, jobs: int | None, progress: Progress | None
) -> IngestReport:
    places = workspace.places
    if workspace.package is None:
        given = Path(os.path.abspath(workspace.subject))  # noqa: PTH100
        folder = given if given.is_dir() else given.parent
        project = name_project(options.project, folder, folder)
    else:
        # A package is the same project wherever it is installed.
        name = options.project or usable_name(workspace.package)
        project = ProjectName(name, options.project is None, f"package {normalized(workspace.package)}")
    label = options.label or (workspace.version and usable_name(workspace.version))
    folders = {path.name: path for path in places.cache.iterdir() if find.PYTHON_VERSION.fullmatch(path.name)}
    options = replace(options, label=label, read_sources=True)
    job = Job(workspace.subject, project, options, folders, source_root=places.copy, workspace=workspace)
    (result,) = run_job(database, job, jobs or core_count(), progress)
    if result.status == "failed":
        raise InputError(places.scrubbed(result.message or ""))
    return IngestReport((result,))


def check_options(options: Options) -> None:
    if options.project is not None:
        check_name("project name", options.project)
    if options.label is not None:
        check_name("label", options.label)
    if options.python not in (None, "all") and not find.PYTHON_VERSION.fullmatch(options.python or ""):
        raise InputError(f"{options.python!r} is not a Python version. Write it as 3.12, or `all`.")


def plan(found: find.Found, options: Options) -> list[Job]:
    planned = []
    for cache in found.caches:
        folder = cache.root.parent
        project = name_project(options.project, folder, cache.found_from)
        planned.append(Job(str(cache.root), project, options, cache.folders, source_root=folder))
    if found.loose:
        folder = Path(os.path.commonpath([path.parent for path in found.loose]))
        where = found.loose[0] if len(found.loose) == 1 else folder
        planned.append(Job(str(where), name_project(options.project, folder, folder), options, {}, tuple(found.loose)))
    return planned
