"""Links stored modules into a snapshot, in the one transaction that makes it appear."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, Row, func, insert, select, update

from typeindex.db import tables as t
from typeindex.db.backend import Row as Values
from typeindex.db.sql import among, content_id
from typeindex.db.writer import Writer
from typeindex.errors import InputError
from typeindex.ingest.enrich.public_names import Naming
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.store.modules import Stored
from typeindex.model.facts import Problem
from typeindex.model.text import storable
from typeindex.model.uses import Use
from typeindex.source.distributions import Distribution
from typeindex.source.facts import Facts

_snapshot = t.snapshot.c


@dataclass(frozen=True)
class Placement:
    """Where a snapshot goes."""

    project: ProjectName
    label: str | None
    python_version: str | None
    taken_at: datetime
    make_current: bool
    replace: bool
    is_dated: bool
    """The user gave the time."""


@dataclass
class Content:
    """What a snapshot holds."""

    modules: Sequence[Stored]
    problems: Sequence[Problem]
    distributions: Mapping[int, Distribution]
    facts: Mapping[int, Facts]
    uses: Mapping[int, Sequence[Use]]
    """All three by module id."""
    unreached: Sequence[str]
    use_sets: dict[int, Sequence[Values]] = field(init=False, default_factory=dict)
    sources: dict[int, Facts] = field(init=False, default_factory=dict)
    imports: dict[int, Sequence[Values]] = field(init=False, default_factory=dict)
    diagnostics: dict[int, Sequence[Values]] = field(init=False, default_factory=dict)
    details: list[Values] = field(init=False, default_factory=list)
    """For each module, the end of its link's row."""
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        digest = hashlib.sha256()
        for stored in self.modules:
            meta = stored.chosen.entry.meta
            imports = _add_set(self.imports, [tuple(item) for item in meta.imports]) if meta else None
            diagnostics = None
            if meta and meta.diagnostics is not None:
                diagnostics = _add_set(self.diagnostics, [(n, *item) for n, item in enumerate(meta.diagnostics)])
            source = None
            if facts := self.facts.get(stored.module_id):
                source = content_id(repr(facts)) if facts.symbols else t.EMPTY_SET
                self.sources[source] = facts
            origin = stored.chosen.origin
            known_uses = self.uses.get(stored.module_id)
            uses = None if known_uses is None else _add_set(self.use_sets, [tuple(use) for use in known_uses])
            extras = (imports, diagnostics, source, *self.distributions.get(stored.module_id, (None, None)), uses)
            self.details.append((origin, stored.path, meta and meta.mypy_version, *extras))
            digest.update(f"{stored.digest} {origin} {extras}\n".encode())
        losses = sorted(
            (problem.module or "", problem.code) for problem in self.problems if problem.severity == "error"
        )
        digest.update(repr(losses).encode())
        self.fingerprint = digest.hexdigest()[:32]


def _add_set(sets: dict[int, Sequence[Values]], rows: Sequence[Values]) -> int:
    set_id = content_id(repr(rows)) if rows else t.EMPTY_SET
    sets[set_id] = rows
    return set_id


def find_project(connection: Connection, wanted: ProjectName) -> int | None:
    row = connection.execute(select(t.project).where(t.project.c.name == wanted.name)).first()
    if row and wanted.is_default and not wanted.is_same_repository(row.remote, row.folder):
        raise InputError(
            f"the project name {wanted.name!r} belongs to another repository ({row.remote or row.folder}). "
            f"Pass `project=` with a new name, or with {wanted.name!r} if it is the same project."
        )
    return None if row is None else int(row.id)


def find_equal(connection: Connection, placement: Placement, fingerprint: str) -> int | None:
    """The snapshot that makes a new one needless. Refuses a label that is taken by other content."""
    project_id = find_project(connection, placement.project)
    peers = select(_snapshot.id, _snapshot.fingerprint).where(
        _snapshot.project_id == project_id, _snapshot.python_version == placement.python_version
    )
    if placement.label is not None:
        peers = peers.where(_snapshot.label == placement.label)
    # The current one counts as well as the latest, which may be history that was loaded after it.
    rows: list[Row[int, str]] = [
        # So does one of the same time, so that a list of dated history can be run again.
        *(connection.execute(peers.where(_snapshot.taken_at == placement.taken_at)) if placement.is_dated else ()),
        *connection.execute(peers.order_by(_snapshot.id.desc()).limit(1)),
        *connection.execute(peers.where(_snapshot.is_current)),
    ]
    equal = [row.id for row in rows if row.fingerprint == fingerprint]
    if rows and not equal and placement.label is not None and not placement.replace:
        raise InputError(
            f"{placement.project.name}@{placement.label} exists, with other content. "
            "Pass `replace=True` to move the label, or choose another."
        )
    return int(equal[-1]) if equal else None


def add_snapshot(writer: Writer, placement: Placement, content: Content, naming: Naming) -> int:
    connection, name = writer.connection, placement.project
    project_id = find_project(connection, name)
    if project_id is None:
        project_id = writer.advance("project")
        writer.insert(t.project, [(project_id, name.name, name.remote, name.folder)])
    if placement.label is not None:
        # The snapshot that had the label stays, as unlabelled history.
        holder = (_snapshot.project_id == project_id) & (_snapshot.python_version == placement.python_version)
        connection.execute(update(t.snapshot).where(holder, _snapshot.label == placement.label).values(label=None))
    snapshot_id = writer.advance("snapshot")
    connection.execute(
        insert(t.snapshot).values(
            id=snapshot_id,
            project_id=project_id,
            label=placement.label,
            python_version=placement.python_version,
            taken_at=placement.taken_at,
            is_current=False,
            is_complete=not any(problem.severity == "error" for problem in content.problems),
            module_count=len(content.modules),
            fingerprint=content.fingerprint,
        )
    )
    naming.store(writer)
    _count_public_slots(writer, set(naming.set_ids.values()))
    writer.insert_sets(t.use, content.use_sets)
    writer.insert_sets(t.import_, content.imports)
    writer.insert_sets(t.diagnostic, content.diagnostics)
    sources = content.sources.items()
    writer.insert_sets(t.source_symbol, {set_id: facts.symbols for set_id, facts in sources})
    writer.insert_sets(t.source_signature, {set_id: facts.signatures for set_id, facts in sources})
    writer.insert_sets(t.source_argument, {set_id: facts.arguments for set_id, facts in sources})
    writer.insert_sets(t.source_missing, {set_id: facts.missing for set_id, facts in sources})
    links: list[Values] = [
        (snapshot_id, stored.module_id, naming.set_ids[stored.module_id], *details)
        for stored, details in zip(content.modules, content.details, strict=True)
    ]
    writer.insert(t.snapshot_module, sorted(links, key=lambda link: link[:2]))
    writer.insert(
        t.problem,
        [
            (snapshot_id, position, storable(p.path), p.module, p.severity, p.code, storable(p.reason))
            for position, p in enumerate(content.problems)
        ],
    )
    writer.insert(t.unreached, [(snapshot_id, name) for name in content.unreached])
    writer.advance("links", len(links))
    return snapshot_id


def _count_public_slots(writer: Writer, set_ids: set[int]) -> None:
    named = t.public_name.c
    new = set_ids - writer.present(t.public_slots.c.set_id, list(set_ids))
    sums = select(named.set_id, *(func.sum(t.symbol.c[name]) for name in t.SLOT_COUNTS))
    sums = sums.join(t.symbol, t.symbol.c.id == named.symbol_id).where(among(named.set_id, new)).group_by(named.set_id)
    writer.connection.execute(insert(t.public_slots).from_select(t.public_slots.c.keys(), sums))
