"""Stores a scan's modules while mypy is still checking others, on a core that would be idle.

No view shows a stored module until a snapshot links it, so one that turns out not to be needed does no harm. The
ingest proper finds the rest known by their digests. It also meets again, and reports, whatever went wrong here.
"""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final

from typeindex.cache.entries import Listing, list_folder
from typeindex.db.database import Database
from typeindex.errors import TypeIndexError
from typeindex.ingest.draft import SelectedModule
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.records import Ingested
from typeindex.ingest.rows.decode import rare_collections
from typeindex.ingest.rows.pool import Decoders
from typeindex.ingest.select.entries import select_entries
from typeindex.ingest.store.mentions import mend_mentions
from typeindex.ingest.store.modules import store_modules
from typeindex.ingest.store.projects import find_project
from typeindex.ingest.store.transactions import Overtaken, Transactions
from typeindex.log import logger
from typeindex.scan.records import RunningCheck

_GLANCE: Final = 0.002
_LEAST_PAUSE: Final = 0.2
_PAUSE_PER_LOOK: Final = 5
"""Each look reads the whole cache, so the pause grows with the time that takes."""
_STEP_BYTES: Final = 2 << 20
"""No more is begun at once, since all cores can decode what is left when mypy ends."""


class HeadStart:
    """What one scan has stored before its ingest began."""

    def __init__(self, database: Database, project: ProjectName) -> None:
        self._database, self._project = database, project
        self._seen: set[str] = set()
        self._new_count = 0

    def follow(self, check: RunningCheck) -> None:
        """Returns when that run of mypy has ended, or sooner."""
        pause = _LEAST_PAUSE
        try:
            while not check.ends_within(pause):
                started = time.process_time()
                written = _written(check)
                pause = max(_LEAST_PAUSE, _PAUSE_PER_LOOK * (time.process_time() - started))
                # Until mypy has taken one of the project's files the scan may be refused, and must make no index.
                if any(module.entry.module in check.modules for module in written):
                    self._store_unseen(written, check)
        except (TypeIndexError, Overtaken, OSError) as error:
            logger.info("%s: nothing more is stored before mypy ends: %s", self._project.name, error)

    def counted_in(self, result: Ingested) -> Ingested:
        return replace(result, new_modules=min(result.new_modules + self._new_count, result.modules))

    def _store_unseen(self, written: Sequence[SelectedModule], check: RunningCheck) -> None:
        unseen = [module for module in written if module.entry.module not in self._seen]
        while unseen and not check.ends_within(_GLANCE):
            step, size = [], 0
            while unseen and size < _STEP_BYTES:
                step.append(unseen.pop())
                size += blob.size if (blob := step[-1].entry.data) else 0
            self._store(step)
            self._seen.update(module.entry.module for module in step)

    def _store(self, modules: Sequence[SelectedModule]) -> None:
        transactions = Transactions(self._database)
        with rare_collections(), Decoders(1, self._database) as decoders:
            self._database.prepare(create=True)
            with transactions.reading() as connection:
                find_project(connection, self._project)
            mend_mentions(transactions)
            self._new_count += store_modules(transactions, modules, decoders, None).new_count


def _written(check: RunningCheck) -> list[SelectedModule]:
    """mypy writes a module's data and then its meta, before it checks the functions."""
    entries = [entry for folder in check.cache.glob("[0-9]*") for entry in list_folder(folder).entries if entry.meta]
    modules, _ = select_entries(Listing(entries, []), check.top, ())
    return [module for module in modules if Path(os.path.normpath(module.file)) not in check.blanked]
