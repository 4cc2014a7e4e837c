"""The facts that a module's meta entry has: its imports, and mypy's errors in it."""

from collections.abc import Sequence

from typeindex.cache.silenced import known_diagnostics
from typeindex.db import tables as t
from typeindex.db.facts import DIAGNOSTICS, IMPORTS
from typeindex.ingest.draft import Findings, StoredModule
from typeindex.ingest.enrich.secrets import Secrets
from typeindex.model.secrets import hidden_diagnostic


def read_metas(modules: Sequence[StoredModule], secrets: Secrets) -> Findings:
    findings = Findings({IMPORTS: {}, DIAGNOSTICS: {}})
    for stored in modules:
        if meta := stored.selected.entry.meta:
            findings.facts[IMPORTS][stored.module_id] = {t.import_: stored.selected.imports or ()}
            diagnostics = known_diagnostics(meta, stored.selected.file)
            if diagnostics is not None:
                known = secrets.in_types(stored.name) if diagnostics else ()
                hidden = (found._replace(message=hidden_diagnostic(found.message, known)) for found in diagnostics)
                numbered = [(position, *found) for position, found in enumerate(hidden)]
                findings.facts[DIAGNOSTICS][stored.module_id] = {t.diagnostic: numbered}
    return findings
