"""The pool of processes that decodes one cache."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Self

from typeindex.db.database import Database
from typeindex.ingest.rows.decode import Decoded, Undecoded, decode_batch
from typeindex.ingest.workers import Workers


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
