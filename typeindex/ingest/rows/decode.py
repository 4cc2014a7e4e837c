"""Decodes batches of new modules into rows, in this process or in a pool of others. Decoding needs no database."""

import marshal
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple, Self

from typeindex.cache import data
from typeindex.cache.faults import Fault, errors_as_faults
from typeindex.db.backend import Row
from typeindex.db.database import Database
from typeindex.garbage import rare_garbage_collection
from typeindex.ingest.rows.modules import module_rows
from typeindex.ingest.rows.secrets import hide_secrets
from typeindex.ingest.rows.types import TypeRow, TypeRows
from typeindex.ingest.workers import Workers
from typeindex.model.secrets import NO_HINTS, SourceHints


class Undecoded(NamedTuple):
    """A new module's entry, with the id that its rows are to have."""

    module_id: int
    digest: str
    is_package: bool
    cache_version: int | None
    data: bytes
    hints: SourceHints = NO_HINTS


@dataclass
class Decoded:
    """The rows of a batch, and the faults of the modules that gave none."""

    modules: dict[str, tuple[int, dict[str, list[Row]]]]
    """Each module's id and its rows by table name, keyed by the module's digest."""
    types: dict[int, TypeRow]
    faults: dict[str, Fault]
    """Why a module gave no rows, keyed by its digest."""

    def __reduce__(self) -> tuple[Callable[..., "Decoded"], tuple[bytes, dict[str, Fault]]]:
        """Packs the rows for another process with `marshal`, which takes a fraction of the time of `pickle`."""
        return _unpacked, (marshal.dumps((self.modules, list(map(tuple, self.types.values())))), self.faults)


def _unpacked(packed: bytes, faults: dict[str, Fault]) -> Decoded:
    modules, types = marshal.loads(packed)
    return Decoded(modules, {parts[0][0]: TypeRow._make(parts) for parts in types}, faults)


def decode_batch(batch: Sequence[Undecoded]) -> Decoded:
    decoder, types = data.Decoder(), TypeRows()
    result = Decoded({}, types.by_id, {})
    with rare_garbage_collection():
        for item in batch:
            known = len(types.by_id)
            try:
                module = decoder.decode(item.data, item.cache_version)
                with errors_as_faults():
                    hide_secrets(module, item.hints)
                    rows = module_rows(module, item.module_id, item.digest, item.is_package, types)
                result.modules[item.digest] = (item.module_id, rows)
            except Fault as fault:
                # A new exception, since the traceback of this one holds all that was decoded.
                result.faults[item.digest] = Fault(fault.reason, fault.code)
                types.keep_first(known)
    return result


class Decoders:
    """Decodes batches in this process until one is large enough to pay for starting others."""

    def __init__(self, processes: int, database: Database) -> None:
        self._database = database
        self._processes = processes
        self._workers: Workers | None = None

    @property
    def backlog(self) -> int:
        """How many batches may be under way. It bounds memory."""
        return self._processes + 1 if self._workers else 0

    @property
    def is_parallel(self) -> bool:
        return self._processes > 1

    def start(self) -> None:
        """Start the processes, if there are to be any. Call it outside any transaction."""
        if self._workers is None and self.is_parallel:
            self._workers = Workers(self._processes, self._database)

    def submit(self, batch: Sequence[Undecoded], is_worth_a_process: bool) -> Future[Decoded]:
        if is_worth_a_process:
            self.start()
        if self._workers:
            return self._workers.pool.submit(decode_batch, batch)
        done: Future[Decoded] = Future()
        done.set_result(decode_batch(batch))
        return done

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._workers:
            self._workers.stop(at_once=False)
