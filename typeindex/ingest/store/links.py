"""A snapshot's links to its modules, with the sets of facts that hang off them."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Table, delete, func, insert, select

from typeindex.db import tables as t
from typeindex.db.backend import Row
from typeindex.db.facts import CODE, FACT_KINDS, NAMES, SNAPSHOT_TABLES, FactKind, FactSet
from typeindex.db.sql import among
from typeindex.db.writer import Writer
from typeindex.ingest.draft import Content, NameSets
from typeindex.model.text import storable


class LinkRows:
    """The rows that a snapshot's content becomes, worked out before any lock is taken."""

    def __init__(self, content: Content) -> None:
        self.content = content
        self.set_ids = {
            kind: {module_id: kind.set_id(facts) for module_id, facts in content.facts.get(kind, {}).items()}
            for kind in FACT_KINDS
        }
        """By kind, and then by the id of each module for which that kind is known."""
        self.fingerprint = self._fingerprint()

    def _fingerprint(self) -> str:
        """Paths and warnings are left out: they differ between two checkouts of one commit."""
        digest = hashlib.sha256()
        for stored in self.content.modules:
            sets = [by_module.get(stored.module_id) for by_module in self.set_ids.values()]
            distribution = tuple(self.content.distributions.get(stored.module_id, ()))
            digest.update(f"{stored.digest} {stored.selected.origin} {distribution} {sets}\n".encode())
        losses = [(p.module or "", p.code) for p in self.content.problems if p.severity == "error"]
        digest.update(repr(sorted(losses)).encode())
        digest.update(" ".join(self.content.entry_points).encode())
        return digest.hexdigest()[:32]

    def store(self, writer: Writer, snapshot_id: int, names: NameSets) -> None:
        """In the place of any that the snapshot has."""
        for table in SNAPSHOT_TABLES:
            writer.connection.execute(delete(table).where(table.c.snapshot_id == snapshot_id))
        _store_names(writer, names)
        for kind, by_module in self.content.facts.items():
            sets = {self.set_ids[kind][module]: facts for module, facts in by_module.items()}
            if kind is CODE:
                _store_code(writer, sets)
            else:
                _store_sets(writer, kind, sets)
        set_ids = {**self.set_ids, NAMES: names.set_ids}
        links = []
        for stored in sorted(self.content.modules, key=lambda stored: stored.module_id):
            meta = stored.selected.entry.meta
            distribution, version = self.content.distributions.get(stored.module_id, (None, None))
            values = {
                "snapshot_id": snapshot_id,
                "module_id": stored.module_id,
                "origin": stored.selected.origin,
                "is_test": stored.selected.is_test,
                "path": stored.selected.path,
                "mypy_version": meta and meta.mypy_version,
                "distribution": distribution,
                "distribution_version": version,
                **{kind.link.name: by_module.get(stored.module_id) for kind, by_module in set_ids.items()},
            }
            links.append(tuple(values[name] for name in t.snapshot_module.columns.keys()))  # noqa: SIM118
        writer.insert(t.snapshot_module, links)
        writer.advance("links", len(links))
        problems = [
            (snapshot_id, position, storable(p.path), p.module, p.severity, p.code, storable(p.reason))
            for position, p in enumerate(self.content.problems)
        ]
        writer.insert(t.problem, problems)
        writer.insert(t.unreached, [(snapshot_id, name) for name in self.content.unreached])
        writer.insert(t.entry_point, [(snapshot_id, path) for path in self.content.entry_points])


def _store_sets(writer: Writer, kind: FactKind, sets: Mapping[int, FactSet]) -> None:
    for table in kind.tables:
        writer.insert_sets(table, {set_id: facts[table] for set_id, facts in sets.items() if facts.get(table)})


def _store_code(writer: Writer, sets: Mapping[int, FactSet]) -> None:
    """Gives the occurrences of each new set the next ids, and puts those in the place of their positions."""
    present = {set_id for table in CODE.tables for set_id in writer.present(table.c.set_id, list(sets))}
    new = {set_id: facts for set_id, facts in sets.items() if set_id not in present and set_id != t.EMPTY_SET}
    first = writer.advance("occurrence", sum(len(facts[t.occurrence]) for facts in new.values()))
    for set_id, facts in new.items():
        for table, rows in _numbered_code(set_id, first, facts).items():
            writer.insert(table, rows)
        first += len(facts[t.occurrence])


def _numbered_code(set_id: int, first: int, facts: Mapping[Table, Sequence[Any]]) -> dict[Table, list[Row]]:
    occurrences = facts[t.occurrence]
    return {
        t.occurrence: [(first + number, set_id, *row) for number, row in enumerate(occurrences)],
        t.call: [(first + number, set_id, occurrences[number].line, *rest) for number, *rest in facts[t.call]],
        t.call_argument: [
            (first + occurrence, number, *rest) for number, (occurrence, *rest) in enumerate(facts[t.call_argument])
        ],
        t.decorator: [
            (set_id, number, None if occurrence is None else first + occurrence, *rest)
            for number, (occurrence, *rest) in enumerate(facts[t.decorator])
        ],
    }


def _store_names(writer: Writer, names: NameSets) -> None:
    _store_sets(writer, NAMES, names.new_sets)
    remembered = writer.present(t.naming.c.inputs, list(names.memo))
    writer.insert(t.naming, [row for inputs, rows in names.memo.items() if inputs not in remembered for row in rows])

    named, set_ids = t.public_name.c, set(names.set_ids.values())
    uncounted = set_ids - writer.present(t.public_slots.c.set_id, list(set_ids))
    sums = select(named.set_id, *(func.sum(t.symbol.c[name]) for name in t.SLOT_COUNTS))
    sums = sums.join(t.symbol, t.symbol.c.id == named.symbol_id).where(among(named.set_id, uncounted))
    writer.connection.execute(insert(t.public_slots).from_select(t.public_slots.c.keys(), sums.group_by(named.set_id)))
