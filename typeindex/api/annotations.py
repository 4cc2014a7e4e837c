"""Changes, affected places, violations and unused definitions, as annotations of a checkout."""

import importlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final

from sqlalchemy import select

from typeindex.api.checkout import Checkout, ProjectHome
from typeindex.api.index import Index
from typeindex.change.records import Change, Impact, Severity, Verdict
from typeindex.change.rules.registry import PAGES
from typeindex.db import tables as t
from typeindex.model.choices import Confidence
from typeindex.output.annotations import Annotation, FilePosition, Level, row_text
from typeindex.quality.locations import locate_violations
from typeindex.quality.records import Unused
from typeindex.query.records import Violation

_LEVELS: Final[dict[Severity | Verdict | Confidence, Level]] = {
    "breaking": "error",
    "unknown": "warning",
    "compatible": "notice",
    "breaks": "error",
    "may_break": "warning",
    "deprecated": "notice",
    "high": "error",
    "medium": "warning",
    "low": "notice",
}


def project_homes(index: Index) -> dict[str, ProjectHome]:
    with index._database.reading() as connection:
        return {row.name: ProjectHome(row.remote, row.folder) for row in connection.execute(select(t.project))}


def home_at(path: Path) -> ProjectHome:
    """The home of a project that is scanned from this folder or file."""
    return ProjectHome(None, str((path if path.is_dir() else path.parent).resolve()))


def annotate_changes(changes: Iterable[Change], home: ProjectHome, checkout: Checkout) -> Iterator[Annotation]:
    """Makes an annotation of each change. `home` is that of the new snapshot's project."""
    for change in changes:
        position = _position(checkout, home, change.location)
        words = change.rule.replace("_", " ")
        lines = [f"{change.path}: {words} ({change.severity})."]
        lines += [f"{side}: {text}" for side, text in (("Old", change.old), ("New", change.new)) if text]
        lines += [f"At {change.location}."] if change.location and not position else []
        yield Annotation(
            level=_LEVELS[change.severity],
            rule=change.rule,
            rule_description=_description(change.rule),
            title=f"{change.path}: {words}",
            message="\n".join(lines),
            position=position,
            identity=(change.path, change.old, change.new),
        )


def annotate_impacts(index: Index, rows: Iterable[Impact], checkout: Checkout) -> Iterator[Annotation]:
    """Makes an annotation for each project of each row, since each has a file of its own."""
    homes = project_homes(index)
    for row in rows:
        for project in row.projects:
            position = _position(checkout, homes[project], row.location)
            where = f", at {row.location}" if row.location and not position else ""
            reason = "\n".join(filter(None, (row.reason, row.hint)))
            title = f"A change of {row.path} {row.verdict.replace('_', ' ')} {project}"
            title = f"{project} uses {row.path}, which is deprecated" if row.verdict == "deprecated" else title
            yield Annotation(
                level=_LEVELS[row.verdict],
                rule=row.rule,
                rule_description=_description(row.rule),
                title=title,
                message=f"{reason}\nIn {row.dependent} of {project}{where}.",
                position=position,
                identity=(project, row.dependent, row.path, row.old, row.new),
            )


def annotate_violations(index: Index, violations: Sequence[Violation], checkout: Checkout) -> Iterator[Annotation]:
    homes = project_homes(index)
    with index._database.reading() as connection:
        places = locate_violations(connection, violations)
    for violation, place in zip(violations, places, strict=True):
        name = checkout.name_of(homes[place.project], place.path) if place else None
        yield Annotation(
            level="error",
            rule=violation.rule,
            rule_description=violation.message,
            title=violation.rule,
            message=f"{violation.message}\n{row_text(violation.row)}".strip(),
            position=FilePosition(name, place.line, place.column) if name and place else None,
            # Numbers are ids, lines and counts, which change while the violation stays.
            identity=tuple(value for value in violation.row.values() if isinstance(value, str)),
        )


def annotate_unused(index: Index, rows: Iterable[Unused], checkout: Checkout) -> Iterator[Annotation]:
    homes = project_homes(index)
    for row in rows:
        # A definition whose line is unknown has only its file as its location.
        has_line = row.location.rpartition(":")[2].isdecimal()
        position = _position(checkout, homes[row.project], row.location if has_line else f"{row.location}:1")
        where = "" if position else f"\nIn {row.project}, at {row.location}."
        yield Annotation(
            level=_LEVELS[row.confidence],
            rule="unused",
            rule_description="No indexed code uses the definition, but for tests and other unused code.",
            title=f"{row.fullname}: unused ({row.confidence} confidence)",
            message=f"{row.fullname}: {row.reason}.{where}",
            position=position,
            identity=(row.project, row.fullname),
        )


def _position(checkout: Checkout, home: ProjectHome, location: str | None) -> FilePosition | None:
    path, _, line = (location or "").rpartition(":")
    name = checkout.name_of(home, path) if path else None
    return FilePosition(name, int(line)) if name else None


def _description(rule: str) -> str:
    importlib.import_module("typeindex.change.diff")  # The rules list themselves as they are defined.
    return PAGES[rule].description if rule in PAGES else "A dependency does not run on the new version of Python."
