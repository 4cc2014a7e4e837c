"""Ingests one cache, or one set of loose files."""

import itertools
from collections.abc import Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from typeindex.cache import data, entries, versions
from typeindex.cache.faults import Fault
from typeindex.db import statistics
from typeindex.db.current import make_current
from typeindex.db.database import Database
from typeindex.db.writer import writing
from typeindex.errors import InputError
from typeindex.ingest.enrich.public_names import name_modules
from typeindex.ingest.enrich.sources import Sources, find_distributions, read_sources
from typeindex.ingest.enrich.uses import Uses, read_uses
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.records import Ingested, Options, Progress
from typeindex.ingest.rows.decode import rare_collections
from typeindex.ingest.rows.pool import Decoders
from typeindex.ingest.select.entries import Chosen, choose, doubts
from typeindex.ingest.select.entries import unreached as unreached_modules
from typeindex.ingest.select.scanned import choose_scanned
from typeindex.ingest.store import snapshots
from typeindex.ingest.store.modules import load_modules
from typeindex.ingest.store.transactions import Overtaken, Session
from typeindex.model.facts import Problem
from typeindex.model.text import counted, python_order
from typeindex.source.workspace import Workspace


@dataclass(frozen=True)
class Job:
    path: str
    """For messages."""
    project: ProjectName
    options: Options
    folders: dict[str, Path]
    """A cache's Python folders, by version."""
    loose: tuple[Path, ...] = ()
    source_root: Path | None = None
    """Where mypy presumably ran."""
    workspace: Workspace | None = None
    """If a scan made the cache."""
    archive: Path | None = None
    """If the caches have yet to be unpacked."""
    shown_as: tuple[str, str] | None = None
    """A temporary folder, and what messages call it."""

    def scrubbed(self, text: str) -> str:
        """Without the names of temporary folders."""
        if self.workspace:
            return self.workspace.places.scrubbed(text)
        return text.replace(*self.shown_as) if self.shown_as else text

    def failed(self, message: str) -> Ingested:
        return Ingested(
            self.project.name, "failed", self.path, label=self.options.label, message=self.scrubbed(message)
        )


@dataclass
class _Candidate:
    """A snapshot to be."""

    python_version: str | None
    where: str
    chosen: list[Chosen]
    problems: list[Problem]


def run_job(database: Database, job: Job, jobs: int = 1, progress: Progress | None = None) -> list[Ingested]:
    """A failure that is this input's own is a result; one of the database is an error."""
    results = []
    try:
        with rare_collections(), Decoders(jobs, database) as decoders:
            candidates, note = _candidates(job)
            database.prepare(create=True)
            for candidate in candidates:
                # The highest Python version comes last, and only it becomes current.
                placement = snapshots.Placement(
                    job.project,
                    job.options.label,
                    candidate.python_version,
                    (job.options.taken_at or datetime.now(UTC)).replace(microsecond=0),
                    job.options.make_current and candidate is candidates[-1],
                    job.options.replace,
                    job.options.taken_at is not None,
                )
                results.append(_SnapshotIngest(job, candidate, placement, note, progress).run(database, decoders))
    except BrokenProcessPool:
        results.append(job.failed(f"{job.path}: a process that read it died, perhaps for lack of memory."))
    except InputError as error:
        results.append(job.failed(str(error)))
    return results


def _candidates(job: Job) -> tuple[list[_Candidate], str | None]:
    available = sorted(job.folders, key=python_order)
    python, note = job.options.python, None
    listings: dict[str | None, entries.Listing]
    if job.loose:
        listings = {None if python == "all" else python: entries.list_loose(job.loose)}
    elif python in (None, "all"):
        listings = {version: entries.list_folder(job.folders[version]) for version in available}
    elif python in job.folders:
        listings = {python: entries.list_folder(job.folders[python])}
    else:
        raise InputError(f"{job.path}: it has no folder for Python {python}, only for {', '.join(available)}.")
    if python is None and len(listings) > 1:
        latest = max(reversed(listings), key=lambda version: listings[version].written)
        others = ", ".join(version for version in available if version != latest)
        note = f"Passed over Python {others}, which mypy wrote earlier than {latest}; choose with `python=`."
        listings = {latest: listings[latest]}

    usable, refusals = [], []
    for version, listing in listings.items():
        if job.workspace:
            candidate = _Candidate(version, job.path, *choose_scanned(listing, job.workspace, job.options.first_party))
        else:
            where = str(job.folders.get(version or "", job.path))
            candidate = _Candidate(version, where, *choose(listing, job.source_root, job.options.first_party))
        if refusal := _refusal(candidate):
            refusals.append(refusal)
        else:
            usable.append(candidate)
    if not usable:
        raise InputError(
            " ".join([*(f"{refusal.path}: {refusal.reason}." for refusal in refusals), note or ""]).strip()
        )
    for candidate in usable:
        candidate.problems += refusals
    return usable, note


def _refusal(candidate: _Candidate) -> Problem | None:
    """Why not one module can be read. Asked before the database is opened, so that a failure leaves no file."""
    errors = [problem for problem in candidate.problems if problem.severity == "error"]
    blobs = [(item.entry.data, item.entry.meta) for item in candidate.chosen if item.entry.data]
    for blob, meta in sorted(blobs, key=lambda pair: pair[0].size):
        try:
            content = blob.read()
            data.identify(content)
            data.decode(content, meta.cache_version if meta else None)
        except Fault as fault:
            is_unknown = meta and versions.is_unknown(meta.mypy_version, meta.cache_version)
            hint = f". {versions.unknown_hint(meta.mypy_version)}" if meta and is_unknown else ""
            errors.append(Fault(fault.reason + hint, fault.code).problem(blob.where))
        else:
            return None
    if not errors:
        return Fault("it holds no module; run mypy on the project to fill it", "empty").problem(candidate.where)
    first = errors[0]
    if len(errors) == 1:
        return first
    if all(error.reason == first.reason for error in errors):
        return Fault(first.reason, first.code).problem(candidate.where)
    reason = f"none of its {counted(len(errors), 'module')} can be read. The first is {first.path}: {first.reason}"
    return Fault(reason, first.code).problem(candidate.where)


@dataclass
class _SnapshotIngest:
    job: Job
    candidate: _Candidate
    placement: snapshots.Placement
    note: str | None
    progress: Progress | None

    def run(self, database: Database, decoders: Decoders) -> Ingested:
        try:
            return self._attempt(Session(database), decoders)
        except Overtaken:
            with writing(database) as held:
                return self._attempt(Session(database, held), Decoders(1, database))

    def _attempt(self, session: Session, decoders: Decoders) -> Ingested:
        candidate, placement = self.candidate, self.placement
        with session.reading() as connection:
            snapshots.find_project(connection, placement.project)  # Fail before the work, not after.
        done = itertools.count(1)
        total = len(candidate.chosen)
        loaded = load_modules(
            session, candidate.chosen, decoders, lambda: self.progress and self.progress(next(done), total)
        )
        problems = [*candidate.problems, *loaded.problems]
        lost = {problem.module for problem in problems if problem.severity == "error" or problem.code == "stale"}
        problems += doubts([stored.chosen for stored in loaded.modules], lost, candidate.where)
        root = self.job.source_root or Path()
        sources = Sources()
        if self.job.options.read_sources:
            with session.reading() as connection:
                sources = read_sources(connection, loaded.modules, root, placement.python_version)
        uses = Uses()
        # Only a scan is sure to have run mypy cold, and only then are its dependency entries true.
        if self.job.workspace and placement.python_version:
            folder = self.job.folders[placement.python_version]
            with session.reading() as connection:
                uses = read_uses(connection, loaded.modules, folder, self.job.workspace)
        problems += [*sources.problems, *uses.problems]
        scrubbed = self.job.scrubbed
        problems = [replace(item, path=scrubbed(item.path), reason=scrubbed(item.reason)) for item in problems]
        problems.sort(key=lambda problem: (problem.severity, problem.code, problem.path))
        is_beside_sources = self.job.source_root and not self.job.workspace
        unreached = unreached_modules(candidate.chosen, root) if is_beside_sources else []
        content = snapshots.Content(
            loaded.modules,
            problems,
            find_distributions(loaded.modules, root),
            sources.facts,
            uses.by_module,
            unreached,
        )
        snapshot_id, is_new = self._link(session, content)
        errors = sum(problem.severity == "error" for problem in problems)
        # A batch keeps every result, so a result must stay small.
        kinds = itertools.groupby(problems, key=lambda problem: (problem.severity, problem.code))
        return Ingested(
            placement.project.name,
            "added" if is_new else "unchanged",
            scrubbed(candidate.where),
            snapshot_id,
            placement.label,
            placement.python_version,
            len(loaded.modules),
            loaded.new_count,
            errors,
            len(problems) - errors,
            tuple(problem for _, kind in kinds for problem in itertools.islice(kind, 10)),
            self.note,
        )

    def _link(self, session: Session, content: snapshots.Content) -> tuple[int, bool]:
        module_ids: Sequence[int] = [stored.module_id for stored in content.modules]
        with session.reading() as connection:
            is_known = snapshots.find_equal(connection, self.placement, content.fingerprint)
            naming = None if is_known else name_modules(connection, module_ids)
        with session.writing() as writer:
            # Asked again under the lock: another writer may have added or removed an equal snapshot.
            equal = snapshots.find_equal(writer.connection, self.placement, content.fingerprint)
            snapshot_id = equal or snapshots.add_snapshot(
                writer, self.placement, content, naming or name_modules(writer.connection, module_ids)
            )
            if self.placement.make_current:
                make_current(writer.connection, snapshot_id)
            statistics.refresh(writer)
        return snapshot_id, equal is None
