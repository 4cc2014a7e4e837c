"""Stores a scan's modules and their sets while mypy is still at work, on a core that would be idle.

No view shows either until a snapshot links it, so one that turns out not to be needed does no harm. The ingest proper
finds the rest known by their digests. It also meets again, and reports, whatever went wrong here.
"""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final

from typeindex.cache.entries import Listing, list_folder
from typeindex.db.database import Database
from typeindex.db.facts import CODE, USES
from typeindex.errors import TypeIndexError
from typeindex.garbage import rare_garbage_collection
from typeindex.ingest.draft import Draft, SelectedModule, StoredModule
from typeindex.ingest.enrich.code import read_code
from typeindex.ingest.enrich.public_names import Naming
from typeindex.ingest.enrich.secrets import Secrets, give_hints, may_gain_secrets
from typeindex.ingest.enrich.sources import read_sources
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.records import Ingested
from typeindex.ingest.rows.decode import Decoders
from typeindex.ingest.select.entries import select_entries
from typeindex.ingest.store.mentions import rebuild_outdated_mentions
from typeindex.ingest.store.modules import has_modules, store_modules
from typeindex.ingest.store.projects import find_project
from typeindex.ingest.store.sets import store_names, store_sets
from typeindex.ingest.store.transactions import PrunedMeanwhile, Transactions
from typeindex.log import logger
from typeindex.model.code import ModuleCode
from typeindex.model.facts import FIRST_PARTY
from typeindex.scan.messages import STAND_IN
from typeindex.scan.records import RunningCheck
from typeindex.source.secrets import SourceSecrets

_FEW_FILES: Final = 10
_MANY_FILES: Final = 100
_PAUSE_BETWEEN_STEPS: Final = 0.002
_POLL_SECONDS: Final = 0.1
_LISTING_INTERVAL_FACTOR: Final = 6
"""Each listing reads the whole cache, so the pause between two is this many times as long as one takes."""
_STEP_BYTES: Final = 2 << 20
"""The most data that is stored in one step. It is small, since all cores can decode what is left when mypy ends."""


class HeadStart:
    """Stores what it can of one scan before the ingest begins, and remembers what that was."""

    def __init__(self, database: Database, project: ProjectName) -> None:
        self._database, self._project = database, project
        self._transactions = Transactions(database)
        self._stored: dict[str, StoredModule] = {}
        self._walked: dict[str, ModuleCode] = {}
        """The code that waits for its module to be stored."""
        self._new_count = 0
        self._next_listing = 0.0
        self._is_named = False
        self._source_secrets = SourceSecrets({})

    def follow(self, check: RunningCheck) -> None:
        """Stores what a run of mypy finishes, until that run ends or something goes wrong."""
        try:
            with rare_garbage_collection():
                if not self._wait_for_enough_work(check):
                    return
                self._source_secrets = SourceSecrets(check.modules)
                while not check.ends_within(_POLL_SECONDS):
                    for _ in self._steps(check):
                        if check.ends_within(_PAUSE_BETWEEN_STEPS):
                            return
        except (TypeIndexError, PrunedMeanwhile, OSError) as error:
            logger.info("%s: nothing more is stored before mypy ends: %s", self._project.name, error)

    def _wait_for_enough_work(self, check: RunningCheck) -> bool:
        """Waits until there is reason to begin, and gives False if mypy ends before that.

        A head start reads every entry once more. That does not pay for a small project whose libraries were all
        checked before, since an index that is in use most likely has those.
        """
        if len(check.modules) >= _MANY_FILES or not self._index_has_modules():
            return True
        while not check.has_new_libraries():
            if check.ends_within(_POLL_SECONDS):
                return False
        return True

    def _index_has_modules(self) -> bool:
        if self._database.stored_revision() is None:
            return False
        with self._database.reading() as connection:
            return has_modules(connection)

    def add_new_modules(self, result: Ingested) -> Ingested:
        """Adds the modules that were stored ahead to a result's count of new ones."""
        return replace(result, new_modules=min(result.new_modules + self._new_count, result.modules))

    def forget(self) -> None:
        """Frees the entries, which the ingest reads for itself."""
        self._stored, self._walked = {}, {}

    def _steps(self, check: RunningCheck) -> Iterator[None]:
        """Stores what mypy has finished so far, and yields wherever the work may be left off."""
        self._walked |= check.newly_walked()
        # A scan is refused if mypy stops at every file, and must then make no index. mypy writes nothing before it has
        # parsed all files, so from then on that can happen only to a project of very few.
        if not self._stored and len(check.modules) < _FEW_FILES and check.modules.keys().isdisjoint(self._walked):
            return
        if not self._is_named:
            if time.monotonic() < self._next_listing:
                return  # Code may pass the secret of a module that only the next look finds.
            for modules in _in_steps(self._unstored(check)):
                self._store_modules(modules)
                yield
            # mypy writes a module after all that it imports, so no more will come.
            if self._stored.keys() >= check.modules.keys():
                self._store_names()
                yield
        self._store_code()

    def _unstored(self, check: RunningCheck) -> list[SelectedModule]:
        """Lists the modules that mypy has written and that are not stored yet.

        mypy writes a module's data and then its meta, before it checks the functions.
        """
        started = time.process_time()
        listed = (entry for folder in check.cache.glob("[0-9]*") for entry in list_folder(folder, self._stored).entries)
        entries = [entry for entry in listed if entry.meta and entry.module not in self._stored]
        entries = [entry for entry in entries if not entry.module.endswith(STAND_IN)]
        self._next_listing = time.monotonic() + _LISTING_INTERVAL_FACTOR * (time.process_time() - started)
        modules, _ = select_entries(Listing(entries, []), check.top, ())
        return [module for module in modules if Path(os.path.normpath(module.file)) not in check.blanked]

    def _store_modules(self, modules: Sequence[SelectedModule]) -> None:
        if not self._stored:
            self._database.prepare(create=True)
            with self._transactions.reading() as connection:
                find_project(connection, self._project)
            rebuild_outdated_mentions(self._transactions)
        give_hints(modules, self._source_secrets)
        with Decoders(1, self._database) as decoders:
            loaded = store_modules(self._transactions, modules, decoders, None)
        self._new_count += loaded.new_count
        self._stored |= {stored.name: stored for stored in loaded.modules}

    def _store_names(self) -> None:
        with self._transactions.reading() as connection:
            naming = Naming(connection, [stored.module_id for stored in self._stored.values()], loaded_definitions={})
        store_names(self._transactions, naming.name_sets())
        self._is_named = True

    def _store_code(self) -> None:
        codes = {name: self._walked.pop(name) for name in self._walked.keys() & self._stored.keys()}
        # What is stored stays in the file's bytes, so a module waits if a later one may yet show it to have a secret.
        # It also waits for inference, which needs the whole project.
        codes = {name: code for name, code in codes.items() if not (may_gain_secrets(code) or code.has_open_members)}
        if not codes:
            return
        own = [self._stored[name] for name in sorted(codes)]
        for stored in own:
            stored.selected.origin = FIRST_PARTY  # Whatever its path suggests: only the project's code is walked.
        with self._transactions.reading() as connection:
            secrets = Secrets(connection, list(self._stored.values()), codes, self._source_secrets)
            codes = {name: secrets.hidden_code(name, code) for name, code in codes.items()}
            decorated = [stored for stored in own if codes[stored.name].decorations]  # Only they need their lines.
            sources = read_sources(connection, Draft(None, "", [], [], reads_sources=True), decorated, codes, secrets)
            found = read_code(connection, own, codes, sources)
        for kind in (CODE, USES):
            store_sets(self._transactions, kind, {kind.set_id(facts): facts for facts in found.facts[kind].values()})


def _in_steps(modules: Sequence[SelectedModule]) -> Iterator[Sequence[SelectedModule]]:
    start = size = 0
    for end, module in enumerate(modules, 1):
        size += module.entry.data.size if module.entry.data else 0
        if size >= _STEP_BYTES or end == len(modules):
            yield modules[start:end]
            start, size = end, 0
