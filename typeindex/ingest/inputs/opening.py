"""Makes an input readable, for as long as its job runs."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from typeindex.cache import archives, find
from typeindex.errors import InputError
from typeindex.ingest.inputs.kinds import ArchiveInput, DetachedInput, Job, LooseInput
from typeindex.ingest.inputs.plan import below
from typeindex.log import stage


@contextmanager
def opened(job: Job, scratch: Path | None) -> Iterator[list[Job]]:
    """The jobs that the pipeline can run in the place of this one. Temporary folders are made in `scratch`."""
    match job.input:
        case ArchiveInput(file):
            with tempfile.TemporaryDirectory(prefix="typeindex-", dir=scratch) as folder:
                yield _unpacked(job, file, Path(folder, "unpacked"))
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
        jobs.append(replace(job, input=DetachedInput(cache.folders), project=below(job.project, place)))
    return jobs
