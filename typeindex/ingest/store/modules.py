"""Gets each selected module into the database: known ones by digest alone, new ones decoded in batches.

Batches are committed as they come. No view shows them until a snapshot links them, and a rerun finds them known.
Ingests that meet the same new modules share the work: each decodes those that it could claim, and waits for the rest.
"""

import hashlib
import itertools
import json
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Final, NamedTuple, TypeVar

from sqlalchemy import Connection, select

from typeindex.analysis.public_names import Nameable
from typeindex.cache import data
from typeindex.cache.faults import Fault
from typeindex.db import tables as t
from typeindex.db.backend import Backend, Row, UnstorableText
from typeindex.db.sql import among
from typeindex.db.writer import MOST_LOCKS, Writer, stored_values
from typeindex.errors import InputError
from typeindex.ingest.draft import SelectedModule, StoredModule
from typeindex.ingest.records import Progress
from typeindex.ingest.rows.decode import Decoded, Decoders, Undecoded
from typeindex.ingest.store.claims import Claims
from typeindex.ingest.store.transactions import Transactions
from typeindex.log import logger
from typeindex.model import rules
from typeindex.model.facts import Problem
from typeindex.model.paths import is_package
from typeindex.model.secrets import NO_HINTS, SourceHints

M = TypeVar("M")

_LOOKUP_BYTES: Final = 16 << 20
_BATCH_BYTES: Final = 2 << 20
_UNSHARED_BYTES: Final = 128 << 10
"""Up to this much new data, decoding it is quicker than sharing it with other ingests."""
_JSON_WEIGHT: Final = 3
"""JSON takes this many times the bytes of the binary format for the same module."""
_NAMEABLE_PART: Final = itemgetter(*map(t.symbol.columns.keys().index, Nameable._fields))


@dataclass
class StoredModules:
    """The modules that are in the database, and why the others are not."""

    modules: list[StoredModule] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    new_count: int = 0
    content_digests: dict[str, str] = field(default_factory=dict)
    """The digest of each entry by module name, also for those that could not be decoded."""
    definitions: dict[int, list[Nameable]] = field(default_factory=dict)
    """The definitions of the modules that this ingest stored, by module id, so that naming need not read them back."""


class _Identified(NamedTuple):
    """A module whose entry has been read, and not decoded."""

    stored: StoredModule
    content: bytes

    @property
    def weight(self) -> int:
        return len(self.content) if data.is_binary(self.content) else len(self.content) // _JSON_WEIGHT

    def undecoded(self, module_id: int) -> Undecoded:
        selected = self.stored.selected
        return Undecoded(
            module_id,
            self.stored.digest,
            is_package(selected.path),
            selected.entry.cache_version,
            self.content,
            selected.hints,
        )


def module_digest(content_digest: str, path: str, row_rules: int, hints: SourceHints = NO_HINTS) -> str:
    """Gives the digest under which a module's rows are stored.

    It covers more than the entry. Being a package changes what a module exports, and only the path tells that. `hints`
    change what is hidden.
    """
    content_digest += json.dumps(hints) if any(hints) else ""
    return hashlib.sha256(f"{row_rules} {is_package(path)} {content_digest}".encode()).hexdigest()[:32]


def store_modules(
    transactions: Transactions, modules: Sequence[SelectedModule], decoders: Decoders, progress: Progress | None
) -> StoredModules:
    done = itertools.count(1)
    with Claims(transactions) as claims:
        loader = _Loader(transactions, claims, decoders, lambda: progress and progress(next(done), len(modules)))
        for group in loader.identified(modules):
            loader.add(group)
        loader.finish()
    logger.info("decoded %d of %d modules", loader.decoded_count, len(modules))
    loader.result.modules.sort(key=lambda stored: stored.name)
    return loader.result


class _Loader:
    """Keeps the decoders busy while it writes what they have finished."""

    def __init__(
        self, transactions: Transactions, claims: Claims, decoders: Decoders, advance: Callable[[], object]
    ) -> None:
        self.transactions = transactions
        self.claims = claims
        self.decoders = decoders
        self.advance = advance
        self.result = StoredModules()
        self.running: deque[tuple[list[StoredModule], Future[Decoded]]] = deque()
        self.left_to_others: list[_Identified] = []
        self.decoded_count = 0

    def identified(self, modules: Sequence[SelectedModule]) -> Iterator[list[_Identified]]:
        group: list[_Identified] = []
        size = 0
        for selected in modules:
            try:
                group.append(self.identify(selected))
            except Fault as fault:
                self.lose(selected, fault)
                continue
            size += len(group[-1].content)
            if size > _LOOKUP_BYTES:
                yield group
                group, size = [], 0
        yield group

    def identify(self, selected: SelectedModule) -> _Identified:
        entry = selected.entry
        assert entry.data
        content = entry.data.read()
        identity = data.identify(content)
        if identity.module != entry.module:
            raise Fault(f"it holds the module {identity.module}, but its meta names {entry.module}")
        self.result.content_digests[entry.module] = identity.digest
        if entry.meta and not entry.meta.describes(content):
            entry.doubt("mismatch", "it is not the data that its meta describes: mypy was writing it, or it is damaged")
        digest = module_digest(identity.digest, selected.path, rules.RULES.rows, selected.hints)
        return _Identified(StoredModule(selected, identity.digest, digest), content)

    def add(self, group: list[_Identified]) -> None:
        """Keeps the known modules of a group, and claims and decodes the new ones.

        It also looks again at the modules that were left to other ingests.
        """
        new = self.unknown([*self.left_to_others, *group])
        self.left_to_others = []
        weight = sum(module.weight for module in new)
        if weight > _UNSHARED_BYTES:
            self.claims.open()
        for batch in batches(new, lambda module: module.weight, _BATCH_BYTES):
            if claimed := self.claim(batch):
                self.submit(claimed, is_worth_a_process=weight > _BATCH_BYTES)

    def unknown(self, modules: list[_Identified]) -> list[_Identified]:
        """Keeps the modules that the database has, and gives the others."""
        if not modules:
            return []
        with self.transactions.reading() as connection:
            known = known_modules(connection, _digests(modules))
        for stored, _ in modules:
            if stored.digest in known:
                self.keep(stored, known[stored.digest])
        return [module for module in modules if module.stored.digest not in known]

    def claim(self, batch: list[_Identified]) -> list[_Identified]:
        """Gives the modules that this ingest is to decode."""
        if not self.claims.is_open:
            return batch
        taken = self.claims.take(_digests(batch))
        self.left_to_others += [module for module in batch if module.stored.digest not in taken]
        # A claim is also free once its holder has stored the module.
        claimed = self.unknown([module for module in batch if module.stored.digest in taken])
        self.claims.release(taken.difference(_digests(claimed)))
        return claimed

    def submit(self, batch: list[_Identified], is_worth_a_process: bool) -> None:
        first_id = self.transactions.reserve("module", len(batch))
        items = [module.undecoded(module_id) for module_id, module in enumerate(batch, first_id)]
        self.running.append(([module.stored for module in batch], self.decoders.submit(items, is_worth_a_process)))
        self.decoded_count += len(batch)
        while len(self.running) > self.decoders.backlog:
            self.store_oldest()

    def finish(self) -> None:
        while self.running or self.left_to_others:
            if self.running:
                self.store_oldest()
            else:
                self.claims.wait()
                self.add([])

    def store_oldest(self) -> None:
        batch, future = self.running.popleft()
        decoded = future.result()
        written = store_batch(self.transactions, decoded)
        self.claims.release([stored.digest for stored in batch])
        self.result.new_count += written.new_count
        for stored in batch:
            if stored.digest in decoded.faults:
                self.lose(stored.selected, decoded.faults[stored.digest])
            else:
                self.keep(stored, written.ids[stored.digest])
                module_id, rows = decoded.modules[stored.digest]
                if module_id == stored.module_id:
                    self.result.definitions[module_id] = _definitions(rows.get(t.symbol.name, ()))

    def keep(self, stored: StoredModule, module_id: int) -> None:
        stored.module_id = module_id
        self.result.modules.append(stored)
        self.result.problems += dict.fromkeys(stored.selected.entry.doubts)
        self.advance()

    def lose(self, selected: SelectedModule, fault: Fault) -> None:
        entry, fault = selected.entry, selected.entry.with_version_hint(fault)
        self.result.problems.append(fault.problem(selected.path if selected.is_scanned else entry.where, entry.module))
        self.advance()


def _definitions(symbols: Iterable[Row]) -> list[Nameable]:
    return sorted(map(Nameable._make, map(_NAMEABLE_PART, symbols)))


def _digests(modules: list[_Identified]) -> list[str]:
    return [module.stored.digest for module in modules]


def batches(modules: Sequence[M], weight: Callable[[M], int], most_weight: int) -> Iterator[list[M]]:
    """Splits modules for `store_batch`. A batch ends once it is over the weight, or takes all of a writer's locks."""
    batch: list[M] = []
    size = 0
    for module in modules:
        batch.append(module)
        size += weight(module)
        if size > most_weight or len(batch) == MOST_LOCKS or module is modules[-1]:
            yield batch
            batch, size = [], 0


class WrittenBatch(NamedTuple):
    """The ids of a batch's modules, whoever stored them, and how many this ingest stored."""

    ids: dict[str, int]
    """The module ids, by digest."""
    new_count: int


def has_modules(connection: Connection) -> bool:
    return connection.scalar(select(t.module.c.id).limit(1)) is not None


def known_modules(connection: Connection, digests: Collection[str]) -> dict[str, int]:
    """Finds the ids of the modules that are stored already, by digest."""
    query = select(t.module.c.digest, t.module.c.id).where(among(t.module.c.digest, digests))
    return {digest: module_id for digest, module_id in connection.execute(query)}  # noqa: C416


def store_batch(transactions: Transactions, decoded: Decoded) -> WrittenBatch:
    """Writes a decoded batch, whole or not at all, while other writers may be adding some of the same modules."""
    try:
        with transactions.writing() as writer:
            return _write_batch(writer, decoded)
    except UnstorableText as error:
        culprit = _first_unstorable(transactions.database.backend, decoded)
        raise InputError(f"the module {culprit} cannot be stored: {error}") from None


def _write_batch(writer: Writer, decoded: Decoded) -> WrittenBatch:
    """Inserts the modules and types that the database lacks.

    Whoever adds a module's own row adds the rest of it, and likewise for a type.
    """
    ids = known_modules(writer.connection, decoded.modules)
    missing = [rows[t.module.name][0] for digest, (_, rows) in decoded.modules.items() if digest not in ids]
    added = writer.insert_missing(t.module.c.digest, missing)
    new = {digest: module for digest, module in decoded.modules.items() if digest in added}
    for table in t.MODULE_TABLES:
        if table is not t.module:
            writer.insert(table, [row for _, rows in new.values() for row in rows.get(table.name, ())])
    if new:
        _insert_types(writer, decoded)  # Last, since a writer with one of the same types waits for the commit.
    ids |= {digest: module_id for digest, (module_id, _) in new.items()}
    if overlooked := decoded.modules.keys() - ids.keys():
        ids |= known_modules(writer.connection, overlooked)
    return WrittenBatch(ids, len(new))


def _insert_types(writer: Writer, decoded: Decoded) -> None:
    missing = sorted(decoded.types.keys() - stored_values(writer.connection, t.type_.c.id, decoded.types))
    edges: list[Row] = []
    mentions: list[Row] = []
    for type_id in sorted(writer.insert_missing(t.type_.c.id, [decoded.types[type_id].row for type_id in missing])):
        type_ = decoded.types[type_id]
        edges += [(type_id, position, arg) for position, arg in enumerate(type_.args)]
        if not type_.is_fragment:
            mentions += [(type_id, name, relation) for name, relation in type_.mentions.items()]
    writer.insert(t.type_arg, edges)
    writer.insert(t.type_mention, mentions)


def _first_unstorable(backend: Backend, decoded: Decoded) -> str:
    """Names the first module with a character that the database's encoding lacks."""
    names = []
    for _, rows in decoded.modules.values():
        names.append(str(rows[t.module.name][0][t.module.columns.keys().index("name")]))
        values = [value for table in rows.values() for row in table for value in row]
        mentioned = [decoded.types[value] for value in values if isinstance(value, int) and value in decoded.types]
        values += [part for type_ in mentioned for part in type_.row]
        if not backend.can_store("".join({char for value in values if isinstance(value, str) for char in value})):
            return names[-1]
    return f"{names[0]}, or one after it,"
