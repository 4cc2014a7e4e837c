"""Lets a server store some batches while the next is read."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Final

from typeindex.ingest.store.transactions import Transactions

_WRITERS: Final = 2
Write = Callable[[], object]


@contextmanager
def writing_behind(target: Transactions) -> Iterator[Callable[[Write], object]]:
    """Gives a function that starts a write. Writes run in any order, and all are done when the block ends."""
    if target.database.is_local or target.is_exclusive:  # There is no server to wait for, or only one connection.
        yield lambda write: write()
        return
    waiting: deque[Future[object]] = deque()

    def start(write: Write) -> None:
        waiting.append(threads.submit(write))
        if len(waiting) > _WRITERS:
            waiting.popleft().result()

    with ThreadPoolExecutor(_WRITERS) as threads:
        yield start
        for future in waiting:
            future.result()
