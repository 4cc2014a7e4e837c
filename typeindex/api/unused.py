"""`Index.unused`: the unused definitions, less those that a baseline accepts."""

import os
from dataclasses import replace
from typing import Final

import typeindex
from typeindex.db.database import Database
from typeindex.errors import InputError
from typeindex.model.choices import CONFIDENCES, Confidence
from typeindex.model.paths import with_parents
from typeindex.quality.records import Unused
from typeindex.quality.unused.codebases import read_codebases
from typeindex.quality.unused.report import unused
from typeindex.query.baseline import AcceptedViolation, BaselineFile
from typeindex.query.records import Answer, Scope, Violation, check_limit
from typeindex.query.scope.selection import Selection

_RULE: Final = "unused"
"""The rule under which a baseline has its entries."""


def find_unused(
    database: Database,
    confidence: Confidence,
    scope: Scope,
    baseline: str | os.PathLike[str] | None,
    update_baseline: bool,
    allow_incomplete: bool,
    limit: int | None,
) -> Answer[Unused]:
    check_limit(limit)
    file = BaselineFile(baseline, update_baseline, allow_incomplete)
    with database.reading() as connection:
        selection = Selection(connection, scope)
        found = unused(selection, confidence)
        if baseline is None:
            return found.first(limit)
        judged = _JudgedEntries(selection, found, confidence)
    accepted = {_key(entry): entry.row.get("confidence") for entry in file.entries if entry.rule == _RULE}

    def entries(row: Unused) -> list[Violation]:
        # An entry also accepts its definition with less confidence. With more, the definition is a new finding.
        for surer in () if update_baseline else CONFIDENCES[: CONFIDENCES.index(row.confidence)]:
            if accepted.get((row.project, row.fullname)) == surer:
                row = replace(row, confidence=surer)
        return [Violation(_RULE, "", {"project": row.project, "fullname": row.fullname, "confidence": row.confidence})]

    kept, notes = file.new_entries(found, entries, judged.includes, "definition")
    return Answer((row for row, new in kept if new), notes, gaps=found.gaps).first(limit)


def _key(entry: AcceptedViolation) -> tuple[str, str]:
    return str(entry.row.get("project")), str(entry.row.get("fullname"))


class _JudgedEntries:
    """Tells which entries of a baseline a run would have found, had they still been unused."""

    def __init__(self, selection: Selection, found: Answer[Unused], least: Confidence) -> None:
        self._scope, self._wanted = selection.scope, selection.wanted_modules
        self._found = {(row.project, row.fullname) for row in found}
        self._levels = CONFIDENCES[: CONFIDENCES.index(least) + 1]
        codebases = read_codebases(selection, selection.snapshots).values()
        self._modules = {codebase.snapshot.project: codebase.modules for codebase in codebases}

    def includes(self, entry: AcceptedViolation) -> bool:
        project, fullname = _key(entry)
        if entry.rule != _RULE or project not in self._modules:
            return False
        if (project, fullname) in self._found:
            return True
        if self._scope.public or entry.row.get("confidence") not in self._levels:
            return False
        if self._wanted is None:
            return True
        modules = self._modules[project]
        holders = [modules[name] for name in with_parents(fullname) if name in modules]
        return bool(holders) and holders[-1].module_id in self._wanted


def require_code(index: "typeindex.Index", scope: Scope) -> None:
    """Refuses a scope without first-party code, on which a gate would pass for no reason."""
    with index._database.reading() as connection:
        selection = Selection(connection, scope, finds_gaps=False)
        wanted = selection.wanted_modules
        codebases = read_codebases(selection, selection.snapshots).values()
        modules = (module for codebase in codebases for module in codebase.modules.values())
        if not any(not each.is_test and (wanted is None or each.module_id in wanted) for each in modules):
            raise InputError("there is no first-party module in scope, apart from tests, so there is nothing to judge.")
