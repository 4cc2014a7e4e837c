"""The stages that make snapshots of one input, in their order."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from sqlalchemy import Connection

from typeindex.db.database import Database
from typeindex.errors import InputError
from typeindex.garbage import rare_garbage_collection
from typeindex.ingest.draft import Content, Derived, Draft, NameSets, Placement
from typeindex.ingest.enrich.aliased_slots import find_aliased_slots
from typeindex.ingest.enrich.code import read_code
from typeindex.ingest.enrich.dependencies import find_packages
from typeindex.ingest.enrich.entry_points import find_entry_points
from typeindex.ingest.enrich.indirect_calls import with_calls_through_aliases
from typeindex.ingest.enrich.inferred import infer_targets, with_findings
from typeindex.ingest.enrich.metas import read_metas
from typeindex.ingest.enrich.permalinks import find_permalinks
from typeindex.ingest.enrich.provenance import inputs_of, rules_for
from typeindex.ingest.enrich.public_names import Naming
from typeindex.ingest.enrich.runtime_names import find_runtime_names
from typeindex.ingest.enrich.secrets import Secrets, read_source_secrets
from typeindex.ingest.enrich.sources import read_sources
from typeindex.ingest.inputs.kinds import Job
from typeindex.ingest.records import Ingested, Progress
from typeindex.ingest.rows.decode import Decoders
from typeindex.ingest.select.doubts import doubts
from typeindex.ingest.select.drafts import select_drafts
from typeindex.ingest.store.first_load import FirstLoad
from typeindex.ingest.store.mentions import rebuild_outdated_mentions
from typeindex.ingest.store.modules import StoredModules, store_modules
from typeindex.ingest.store.projects import find_project
from typeindex.ingest.store.resolved_members import stored_members
from typeindex.ingest.store.snapshots import store_snapshot
from typeindex.ingest.store.transactions import Transactions, retry_if_pruned
from typeindex.log import stage
from typeindex.model.code import ModuleCode
from typeindex.model.facts import Problem
from typeindex.model.secrets import hidden_message


def run_job(database: Database, job: Job, processes: int, progress: Progress | None) -> list[Ingested]:
    """Makes the snapshots of one job, whose input must have been opened."""
    results: list[Ingested] = []
    with rare_garbage_collection(), Decoders(processes, database) as decoders:
        with stage(f"{job.project.name}: select entries"):
            drafts, note = select_drafts(job)
        with stage(f"{job.project.name}: prepare the database"):
            database.prepare(create=True)
        for draft in drafts:
            # Of several Python versions, only the highest becomes current.
            placement = _placement(job, draft, make_current=job.options.make_current and draft is drafts[-1])
            attempt = partial(_ingest, job=job, draft=draft, placement=placement, decoders=decoders, progress=progress)
            try:
                result = retry_if_pruned(database, attempt)
            except InputError as error:
                return [*results, job.failed(str(error))]
            results.append(replace(result, message=note))
    return results


def _ingest(
    transactions: Transactions,
    job: Job,
    draft: Draft,
    placement: Placement,
    decoders: Decoders,
    progress: Progress | None,
) -> Ingested:
    project = job.project.name
    if transactions.is_exclusive:  # Other processes cannot be started within a transaction.
        decoders = Decoders(1, transactions.database)
    with transactions.reading() as connection:
        find_project(connection, job.project)  # A name that is taken fails before the work, not after.
    rebuild_outdated_mentions(transactions)
    source_secrets = read_source_secrets(draft)
    first_load = FirstLoad(transactions, decoders)
    with stage(f"{project}: decode and store new modules"), first_load.storing(draft.modules) as loading:
        loaded = store_modules(loading, draft.modules, decoders, progress)
        modules = loaded.modules
        get_names = _names_getter(first_load, loading, loaded)
        get_packages = first_load.beside_indexing(partial(find_packages, draft, modules))
    transactions.analyze_refilled()
    codes: dict[str, ModuleCode] = {}
    of_inference: list[Problem] = []
    if draft.workspace:
        with stage(f"{project}: infer what mypy left open"), transactions.reading() as connection:
            inferred, of_inference = infer_targets(connection, modules, draft.workspace)
        with stage(f"{project}: unpack the code"):  # Only now, into the memory that inference has freed.
            codes = with_findings(with_calls_through_aliases(dict(draft.workspace.code)), inferred)
    with stage(f"{project}: read imports, diagnostics, sources and code"), transactions.reading() as connection:
        secrets = Secrets(connection, modules, codes, source_secrets)
        codes = {m.name: secrets.hidden_code(m.name, codes[m.name]) for m in modules if m.name in codes}
        sources = read_sources(connection, draft, modules, codes, secrets)
        findings = [read_metas(modules, secrets), sources, read_code(connection, modules, codes, sources)]
        findings.append(find_runtime_names(draft, modules, codes, secrets))
    entry_points = draft.workspace.entry_points if draft.workspace else ()
    if codes:
        with stage(f"{project}: find entry points"), transactions.reading() as connection:
            findings.append(find_entry_points(connection, modules, codes, entry_points, secrets, sources))
    with stage(f"{project}: find package versions"):
        packages, unreadable = get_packages()

    problems = [*draft.problems, *loaded.problems, *unreadable, *of_inference]
    problems += doubts([stored.selected for stored in modules], problems, draft)
    problems += [problem for found in findings for problem in found.problems]
    problems = _presentable(problems, job.scrubbed)
    facts = {kind: by_module for found in findings for kind, by_module in found.facts.items()}
    inputs = inputs_of(draft, loaded.content_digests, problems)
    content = Content(modules, facts, packages, problems, draft.unreached, inputs, rules_for(draft), entry_points)
    if draft.workspace:
        content = replace(content, source_digest=draft.workspace.source_digest, recipe=draft.workspace.recipe)
    with stage(f"{project}: name and link the snapshot"), first_load.flushing():
        derive = partial(_derive, get_names)
        snapshot_id, is_new = store_snapshot(transactions, job.project, placement, content, derive)

    with transactions.reading() as connection:
        members, resolved_members, advice = stored_members(connection, snapshot_id)
    errors = sum(problem.severity == "error" for problem in problems)
    return Ingested(
        project,
        "added" if is_new else "unchanged",
        job.scrubbed(draft.where),
        snapshot_id,
        placement.label,
        placement.python_version,
        modules=len(modules),
        new_modules=loaded.new_count,
        errors=errors,
        warnings=len(problems) - errors,
        problems=_first_of_each_kind(problems),
        members=members,
        resolved_members=resolved_members,
        advice=advice,
    )


def _names_getter(
    first_load: FirstLoad, loading: Transactions, loaded: StoredModules
) -> Callable[[Connection], NameSets]:
    """Gives the function that finds the public names. Only a first load is sure to need them, and so starts now."""

    def read(connection: Connection) -> Naming:
        return Naming(connection, [stored.module_id for stored in loaded.modules], loaded.definitions)

    if not first_load.is_under_way:
        return lambda connection: read(connection).name_sets()
    with loading.reading() as connection:
        get_result = first_load.beside_indexing(read(connection).name_sets)
    return lambda _: get_result()


def _derive(get_names: Callable[[Connection], NameSets], connection: Connection) -> Derived:
    names = get_names(connection)
    return Derived(names, find_aliased_slots(connection, names))


def _placement(job: Job, draft: Draft, make_current: bool) -> Placement:
    options = job.options
    return Placement(
        options.label,
        draft.python_version,
        taken_at=(options.taken_at or datetime.now(UTC)).replace(microsecond=0),
        is_dated=options.taken_at is not None,
        make_current=make_current,
        replace=options.replace,
        git_commit=options.git_commit,
        committed_at=options.committed_at,
        has_edits=options.has_edits,
        is_library=options.is_library,
        permalinks=find_permalinks(job, draft),
    )


def _presentable(problems: list[Problem], scrubbed: Callable[[str], str]) -> list[Problem]:
    cleaned = (
        replace(problem, path=scrubbed(problem.path), reason=hidden_message(scrubbed(problem.reason)))
        for problem in problems
    )
    return sorted(cleaned, key=lambda problem: (problem.severity, problem.code, problem.path))


def _first_of_each_kind(problems: list[Problem]) -> tuple[Problem, ...]:
    """Keeps the first ten problems of each kind. A batch keeps every result, so a result must stay small."""
    kinds = itertools.groupby(problems, key=lambda problem: (problem.severity, problem.code))
    return tuple(problem for _, kind in kinds for problem in itertools.islice(kind, 10))
