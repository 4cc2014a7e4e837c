"""Gets each selected module into the database: known ones by digest alone, new ones decoded in batches.

Batches are committed as they come. No view shows them until a snapshot links them, and a rerun finds them known.
"""

import hashlib
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Final

from sqlalchemy import Connection, select

from typeindex.cache import data, versions
from typeindex.cache.faults import Fault
from typeindex.db import tables as t
from typeindex.db.backend import Row, UnstorableText
from typeindex.db.sql import among
from typeindex.db.writer import Writer
from typeindex.errors import InputError
from typeindex.ingest.draft import SelectedModule, StoredModule
from typeindex.ingest.records import Progress
from typeindex.ingest.rows.decode import Decoded, Undecoded
from typeindex.ingest.rows.pool import Decoders
from typeindex.ingest.store.transactions import Transactions
from typeindex.model import rules
from typeindex.model.facts import Problem
from typeindex.model.paths import is_package

_LOOKUP_BYTES: Final = 16 << 20
_BATCH_BYTES: Final = 2 << 20
_JSON_WEIGHT: Final = 3
"""JSON takes this many times the bytes of the binary format for the same module."""


@dataclass
class Loaded:
    """The modules that are in the database, and why the others are not."""

    modules: list[StoredModule] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    new_count: int = 0
    content_digests: dict[str, str] = field(default_factory=dict)
    """By module, also for those that could not be decoded."""


def module_digest(content_digest: str, path: str, row_rules: int) -> str:
    """Being a package changes what a module exports, and only the path tells."""
    return hashlib.sha256(f"{row_rules} {is_package(path)} {content_digest}".encode()).hexdigest()[:32]


def store_modules(
    transactions: Transactions, modules: Sequence[SelectedModule], decoders: Decoders, progress: Progress | None
) -> Loaded:
    done = itertools.count(1)
    loader = _Loader(transactions, decoders, lambda: progress and progress(next(done), len(modules)))
    for group in loader.identified(modules):
        loader.add(group)
    loader.finish()
    loader.result.modules.sort(key=lambda stored: stored.name)
    return loader.result


class _Loader:
    """Keeps the decoders busy while it writes what they have finished."""

    def __init__(self, transactions: Transactions, decoders: Decoders, advance: Callable[[], object]) -> None:
        self.transactions = transactions
        self.decoders = decoders
        self.advance = advance
        self.result = Loaded()
        self.running: deque[tuple[list[StoredModule], Future[Decoded]]] = deque()

    def identified(self, modules: Sequence[SelectedModule]) -> Iterator[list[tuple[StoredModule, bytes]]]:
        group: list[tuple[StoredModule, bytes]] = []
        size = 0
        for selected in modules:
            try:
                group.append(self.identify(selected))
            except Fault as fault:
                self.lose(selected, fault)
                continue
            size += len(group[-1][1])
            if size > _LOOKUP_BYTES:
                yield group
                group, size = [], 0
        yield group

    def identify(self, selected: SelectedModule) -> tuple[StoredModule, bytes]:
        entry = selected.entry
        assert entry.data
        content = entry.data.read()
        identity = data.identify(content)
        if identity.module != entry.module:
            raise Fault(f"it holds the module {identity.module}, but its meta names {entry.module}")
        self.result.content_digests[entry.module] = identity.digest
        if entry.meta and not entry.meta.describes(content):
            entry.doubt("mismatch", "it is not the data that its meta describes: mypy was writing it, or it is damaged")
        digest = module_digest(identity.digest, selected.path, rules.RULES.rows)
        return StoredModule(selected, identity.digest, digest), content

    def add(self, group: list[tuple[StoredModule, bytes]]) -> None:
        with self.transactions.reading() as connection:
            known = _known(connection, [stored.digest for stored, _ in group])
        for stored, _ in group:
            if stored.digest in known:
                self.keep(stored, known[stored.digest])
        new = [(stored, content) for stored, content in group if stored.digest not in known]
        if not new:
            return
        with self.transactions.writing() as writer:
            first_id = writer.advance("module", len(new))
        batch: list[tuple[StoredModule, Undecoded]] = []
        size = 0
        for module_id, (stored, content) in enumerate(new, first_id):
            meta = stored.selected.entry.meta
            version = meta.cache_version if meta else None
            batch.append(
                (stored, Undecoded(module_id, stored.digest, is_package(stored.selected.path), version, content))
            )
            size += len(content) if data.is_binary(content) else len(content) // _JSON_WEIGHT
            if size > _BATCH_BYTES or stored is new[-1][0]:
                self.submit(batch, is_worth_a_process=size > _BATCH_BYTES)
                batch, size = [], 0

    def submit(self, batch: list[tuple[StoredModule, Undecoded]], is_worth_a_process: bool) -> None:
        future = self.decoders.submit([item for _, item in batch], is_worth_a_process)
        self.running.append(([stored for stored, _ in batch], future))
        while len(self.running) > self.decoders.backlog:
            self.store_oldest()

    def finish(self) -> None:
        while self.running:
            self.store_oldest()

    def store_oldest(self) -> None:
        batch, future = self.running.popleft()
        decoded = future.result()
        try:
            ids = self.store(decoded)
        except UnstorableText as error:
            raise InputError(f"the module {self.unstorable(batch, decoded)} cannot be stored: {error}") from None
        for stored in batch:
            if stored.digest in decoded.faults:
                self.lose(stored.selected, decoded.faults[stored.digest])
            else:
                self.keep(stored, ids[stored.digest])

    def unstorable(self, batch: list[StoredModule], decoded: Decoded) -> str:
        """The first module with a character that the database's encoding lacks."""
        can_store = self.transactions.database.backend.can_store
        for stored in batch:
            _, rows = decoded.modules.get(stored.digest, (0, {}))
            values = [value for table in rows.values() for row in table for value in row]
            mentioned = [decoded.types[value] for value in values if isinstance(value, int) and value in decoded.types]
            values += [part for type_ in mentioned for part in type_.row]
            if not can_store("".join({char for value in values if isinstance(value, str) for char in value})):
                return stored.name
        return f"{batch[0].name}, or one after it,"

    def store(self, decoded: Decoded) -> dict[str, int]:
        """Gives each module's id, by its digest."""
        with self.transactions.writing() as writer:
            # Another ingest may have stored some of them meanwhile.
            ids = _known(writer.connection, list(decoded.modules))
            new = {digest: module for digest, module in decoded.modules.items() if digest not in ids}
            if new:
                _insert_types(writer, decoded)
            for table in t.metadata.tables.values():
                writer.insert(table, [row for _, rows in new.values() for row in rows.get(table.name, ())])
        self.result.new_count += len(new)
        return ids | {digest: module_id for digest, (module_id, _) in new.items()}

    def keep(self, stored: StoredModule, module_id: int) -> None:
        stored.module_id = module_id
        self.result.modules.append(stored)
        self.result.problems += dict.fromkeys(stored.selected.entry.doubts)
        self.advance()

    def lose(self, selected: SelectedModule, fault: Fault) -> None:
        entry, meta = selected.entry, selected.entry.meta
        if meta and versions.is_unknown(meta.mypy_version, meta.cache_version):
            fault = Fault(f"{fault.reason}. {versions.unknown_hint(meta.mypy_version)}", fault.code)
        self.result.problems.append(fault.problem(entry.where, entry.module))
        self.advance()


def _known(connection: Connection, digests: list[str]) -> dict[str, int]:
    query = select(t.module.c.digest, t.module.c.id).where(among(t.module.c.digest, digests))
    return {digest: module_id for digest, module_id in connection.execute(query)}  # noqa: C416


def _insert_types(writer: Writer, decoded: Decoded) -> None:
    new = sorted(decoded.types.keys() - writer.present(t.type_.c.id, list(decoded.types)))
    edges: list[Row] = []
    mentions: list[Row] = []
    for type_id in new:
        type_ = decoded.types[type_id]
        edges += [(type_id, position, arg) for position, arg in enumerate(type_.args)]
        if not type_.is_fragment:
            mentions += [(type_id, name, relation) for name, relation in type_.mentions.items()]
    writer.insert(t.type_, [decoded.types[type_id].row for type_id in new])
    writer.insert(t.type_arg, edges)
    writer.insert(t.type_mention, mentions)
