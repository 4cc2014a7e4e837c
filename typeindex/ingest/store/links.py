"""A snapshot's links to its modules, which name the sets of facts that hang off them."""

import hashlib

from sqlalchemy import delete, select

from typeindex.db import tables as t
from typeindex.db.facts import ALIASED, FACT_KINDS, NAMES, SNAPSHOT_TABLES
from typeindex.db.writer import Writer
from typeindex.ingest.draft import Content, Derived
from typeindex.ingest.store.sets import store_names, store_sets
from typeindex.ingest.store.transactions import Transactions
from typeindex.model.text import storable


class LinkRows:
    """The rows that a snapshot's content becomes, worked out before any lock is taken."""

    def __init__(self, content: Content) -> None:
        self.content = content
        self.set_ids = {
            kind: {module_id: kind.set_id(facts) for module_id, facts in content.facts.get(kind, {}).items()}
            for kind in FACT_KINDS
        }
        """The ids of the sets, by kind and then by module id. A module is left out where that kind is unknown."""
        self.fingerprint = self._fingerprint()

    def _fingerprint(self) -> str:
        """Digests the snapshot's content.

        Paths and warnings are left out: they differ between two checkouts of one commit.
        """
        digest, packages = hashlib.sha256(), self.content.packages
        for stored in self.content.modules:
            sets = [by_module.get(stored.module_id) for by_module in self.set_ids.values()]
            owners = [*packages.distributions.get(stored.module_id, ()), *packages.libraries.get(stored.module_id, ())]
            digest.update(f"{stored.digest} {stored.selected.origin} {owners} {sets}\n".encode())
        if self.content.is_scan:  # What lies beside a cache may have changed since mypy wrote it.
            digest.update(repr(list(map(tuple, packages.dependencies))).encode())
        losses = [(p.module or "", p.code) for p in self.content.problems if p.severity == "error"]
        digest.update(repr(sorted(losses)).encode())
        digest.update(" ".join(self.content.entry_points).encode())
        return digest.hexdigest()[:32]

    def store_sets(self, transactions: Transactions, derived: Derived) -> None:
        """Store all that the links will refer to."""
        store_names(transactions, derived.names)
        store_sets(transactions, ALIASED, derived.aliased_slots.new_sets)
        for kind, by_module in self.content.facts.items():
            store_sets(transactions, kind, {self.set_ids[kind][module]: facts for module, facts in by_module.items()})

    def _problems(self, snapshot_id: int) -> list[tuple[object, ...]]:
        return [
            (snapshot_id, position, storable(p.path), p.module, p.severity, p.code, storable(p.reason))
            for position, p in enumerate(self.content.problems)
        ]

    def renew_problems(self, writer: Writer, snapshot_id: int) -> None:
        """Rewrites the problems of a snapshot that is otherwise unchanged.

        The fingerprint leaves out warnings, and the words of errors.
        """
        is_own, problems = t.problem.c.snapshot_id == snapshot_id, self._problems(snapshot_id)
        if set(map(tuple, writer.connection.execute(select(t.problem).where(is_own)))) != set(problems):
            writer.connection.execute(delete(t.problem).where(is_own))
            writer.insert(t.problem, problems)

    def store(self, writer: Writer, snapshot_id: int, derived: Derived) -> None:
        """Writes a snapshot's links and its other rows, in the place of any that it has."""
        for table in SNAPSHOT_TABLES:
            writer.connection.execute(delete(table).where(table.c.snapshot_id == snapshot_id))
        set_ids = {**self.set_ids, NAMES: derived.names.set_ids, ALIASED: derived.aliased_slots.set_ids}
        links = []
        for stored in sorted(self.content.modules, key=lambda stored: stored.module_id):
            meta = stored.selected.entry.meta
            distribution, version = self.content.packages.distributions.get(stored.module_id, (None, None))
            library = self.content.packages.libraries.get(stored.module_id)
            values = {
                "snapshot_id": snapshot_id,
                "module_id": stored.module_id,
                "origin": stored.selected.origin,
                "is_test": stored.selected.is_test,
                "path": stored.selected.path,
                "mypy_version": meta and meta.mypy_version,
                "distribution": distribution,
                "distribution_version": version,
                "library": library and library.name,
                "library_version": library and library.version,
                "is_lent": library is not None and library.is_lent,
                **{kind.link.name: by_module.get(stored.module_id) for kind, by_module in set_ids.items()},
            }
            links.append(tuple(values[name] for name in t.snapshot_module.columns.keys()))  # noqa: SIM118
        writer.insert(t.snapshot_module, links)
        writer.insert(t.problem, self._problems(snapshot_id))
        writer.insert(t.unreached, [(snapshot_id, name) for name in self.content.unreached])
        writer.insert(t.dependency, [(snapshot_id, *row) for row in self.content.packages.dependencies])
        writer.insert(t.entry_point, [(snapshot_id, path) for path in self.content.entry_points])
