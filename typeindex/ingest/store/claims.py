"""Claims on new modules, by which ingests that meet the same library each decode a part of it.

A claim only saves work. Two ingests that decode the same module still store it once.
"""

import time
from collections.abc import Collection
from contextlib import ExitStack
from typing import Final, Self

from typeindex.db.process_locks import ProcessLocks, process_locks
from typeindex.db.sql import content_id
from typeindex.ingest.store.transactions import Transactions

PATIENCE_SECONDS: Final = 30.0
"""How long an ingest waits for any claim to end. A process that was suspended keeps its claims."""
_SHORTEST_PAUSE: Final = 0.05
_LONGEST_PAUSE: Final = 0.5


class Claims:
    """One ingest's claims, by the modules' digests. They end with its process, however that ends."""

    def __init__(self, transactions: Transactions) -> None:
        self._database = transactions.database
        # Those who wait for an ingest that runs alone keep their claims, so it must not wait for them.
        self._patience = 0.0 if transactions.is_exclusive else PATIENCE_SECONDS
        self._waited = 0.0
        self._stack = ExitStack()
        self._locks: ProcessLocks | None = None

    @property
    def is_open(self) -> bool:
        return self._locks is not None

    def open(self) -> None:
        """Starts to share claims with other ingests.

        Until then, every claim is granted, and nobody else knows of it.
        """
        if self._locks is None and self._waited < self._patience:
            self._locks = self._stack.enter_context(process_locks(self._database))

    def take(self, digests: Collection[str]) -> set[str]:
        """Claims the modules that nobody else has claimed, and gives their digests."""
        if self._locks is None:
            return set(digests)
        by_key = {content_id(digest): digest for digest in digests}
        taken = {by_key[key] for key in self._locks.take(by_key)}
        if taken:
            self._waited = 0.0
        return taken

    def release(self, digests: Collection[str]) -> None:
        if self._locks and digests:
            self._locks.release([content_id(digest) for digest in digests])

    def wait(self) -> None:
        """Pauses, so that other ingests can finish what they claimed.

        After too long a wait, their claims are ignored.
        """
        pause = min(max(self._waited / 4, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        time.sleep(pause)
        self._waited += pause
        if self._waited >= self._patience:
            self._locks = None
            self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
