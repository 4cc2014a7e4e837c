"""Decodes a batch of new modules into rows. It touches no database, so any process can do it."""

import gc
import marshal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from typeindex.cache import data
from typeindex.cache.faults import Fault, strange_content
from typeindex.db.backend import Row
from typeindex.ingest.rows.modules import module_rows
from typeindex.ingest.rows.secrets import hide_secrets
from typeindex.ingest.rows.types import TypeRow, TypeRows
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
    """By digest: the module's id, and its rows by table."""
    types: dict[int, TypeRow]
    faults: dict[str, Fault]
    """By digest."""

    def __reduce__(self) -> tuple[Callable[..., "Decoded"], tuple[bytes, dict[str, Fault]]]:
        """Rows are plain values, which `marshal` packs in a fraction of the time that `pickle` takes."""
        return _unpacked, (marshal.dumps((self.modules, list(map(tuple, self.types.values())))), self.faults)


def _unpacked(packed: bytes, faults: dict[str, Fault]) -> Decoded:
    modules, types = marshal.loads(packed)
    return Decoded(modules, {parts[0][0]: TypeRow._make(parts) for parts in types}, faults)


def decode_batch(batch: Sequence[Undecoded]) -> Decoded:
    decoder, types = data.Decoder(), TypeRows()
    result = Decoded({}, types.by_id, {})
    with rare_collections():
        for item in batch:
            known = len(types.by_id)
            try:
                module = decoder.decode(item.data, item.cache_version)
                with strange_content():
                    hide_secrets(module, item.hints)
                    rows = module_rows(module, item.module_id, item.digest, item.is_package, types)
                result.modules[item.digest] = (item.module_id, rows)
            except Fault as fault:
                # A new exception, since the traceback of this one holds all that was decoded.
                result.faults[item.digest] = Fault(fault.reason, fault.code)
                types.keep_first(known)
    return result


@contextmanager
def rare_collections() -> Iterator[None]:
    """An ingest makes millions of objects and few cycles; the collector's default pace costs a third of the time."""
    before = gc.get_threshold()
    gc.set_threshold(max(before[0], 200_000), 5, 5)
    try:
        yield
    finally:
        gc.set_threshold(*before)
