"""Makes an input readable, for as long as its job runs."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from typeindex.cache import archives, find
from typeindex.errors import InputError
from typeindex.ingest.inputs.kinds import (
    ArchiveInput,
    DetachedInput,
    Job,
    LooseInput,
    RepositoryPlace,
    ScanInput,
    ScannedInput,
)
from typeindex.ingest.inputs.plan import subproject
from typeindex.ingest.inputs.projects import usable_name
from typeindex.log import stage
from typeindex.scan.commits import checked_out
from typeindex.scan.edits import has_edits
from typeindex.scan.records import Meanwhile
from typeindex.source.git import work_tree_of


@contextmanager
def opened(job: Job, scratch: Path | None, meanwhile: Meanwhile | None) -> Iterator[list[Job]]:
    """Unpacks or scans a job's input, and gives the jobs that the pipeline can run in its place.

    Temporary folders are made in `scratch`.
    """
    match job.input:
        case ArchiveInput(file):
            with tempfile.TemporaryDirectory(prefix="typeindex-", dir=scratch) as folder:
                yield _unpacked(job, file, Path(folder, "unpacked"))
        case ScanInput():
            with _scanned(job, job.input, scratch, meanwhile) as scanned:
                yield [scanned]
        case _:
            yield [job]


def _unpacked(job: Job, archive: Path, top: Path) -> list[Job]:
    top.mkdir()
    with stage(f"{job.project.name}: unpack"):
        archives.unpack(archive, top)
    try:
        found = find.find(top)
    except InputError:
        raise InputError(f"{archive}: it holds no mypy cache.") from None
    job = replace(job, scrubbed=lambda text: text.replace(str(top), f"{archive}!"))
    jobs = [replace(job, input=LooseInput(tuple(found.loose)))] if found.loose else []
    for cache in found.caches:
        place = cache.root.relative_to(top).parent if len(found.caches) > 1 else Path()
        jobs.append(replace(job, input=DetachedInput(cache.folders), project=subproject(job.project, place)))
    return jobs


@contextmanager
def _scanned(job: Job, scan: ScanInput, scratch: Path | None, meanwhile: Meanwhile | None) -> Iterator[Job]:
    from typeindex.scan import run  # It needs the `scan` extra.

    with ExitStack() as stack:
        request, original = scan.request, scan.request.path
        with stage(f"{job.project.name}: export the commit") if request.commit else nullcontext():
            request, problems = stack.enter_context(checked_out(request, scratch))

        def with_original_path(text: str) -> str:
            return text.replace(str(request.path), str(original)) if request.original else text

        try:
            key = job.project.folder or job.project.remote or ""
            workspace = stack.enter_context(run.scanning(request, key, scratch, meanwhile, scan.may_be_put_off))
        except InputError as error:
            raise InputError(with_original_path(str(error))) from None
        workspace = replace(workspace, problems=(*workspace.problems, *problems))
        options = replace(
            job.options, label=job.options.label or (workspace.version and usable_name(workspace.version))
        )
        place = _repository_place(original, request.path, workspace.places.top) if original and request.path else None
        if original and options.git_commit:
            is_edited = not request.commit and has_edits(original, options.git_commit, workspace.read_files)
            options = replace(options, has_edits=is_edited)
        scanned = ScannedInput(workspace, place)
        yield Job(scanned, job.where, job.project, options, lambda text: with_original_path(workspace.scrubbed(text)))


def _repository_place(original: Path, scanned: Path, top: Path) -> RepositoryPlace | None:
    """Finds where a scan's paths start in its repository.

    `scanned` is `original`, or its copy from a commit. mypy ran in `top`, at or above that.
    """
    if (work_tree := work_tree_of(original)) is None:
        return None
    start, tree = (
        (original.resolve() / os.path.relpath(top.resolve(), scanned.resolve())).resolve(),
        work_tree.resolve(),
    )
    return RepositoryPlace(work_tree, "/".join(start.relative_to(tree).parts)) if start.is_relative_to(tree) else None
