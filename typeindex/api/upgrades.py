"""Finds the snapshot that `impact(to=...)` means, and makes it if need be."""

from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement

from typeindex.db.database import Database
from typeindex.errors import InputError, UnknownNameError
from typeindex.ingest.records import Options
from typeindex.query.records import Snapshot
from typeindex.query.scope import inventory
from typeindex.source.distributions import normalized


def snapshot_for(database: Database, to: str) -> tuple[str, list[str]]:
    """Gives the snapshot's name, and notes on how it was found."""
    requirement = _requirement(to)
    with database.reading() as connection:
        try:
            inventory.find_snapshot(connection, to)
        except UnknownNameError:
            if requirement is None and not to.endswith(".whl"):
                raise
        else:
            return to, []
        known = [each for each in inventory.snapshots(connection) if requirement and _is_pinned(requirement, each)]
    if known:
        return f"@{known[-1].snapshot_id}", []
    return _scanned(database, to)


def scan_releases(database: Database, requirements: Iterable[str]) -> list[str]:
    """Scans releases as history, and gives a note on each. One that cannot be scanned does not stop the rest."""
    notes = []
    for requirement in requirements:
        try:
            notes += _scanned(database, requirement)[1]
        except InputError as error:
            notes.append(f"{requirement}: {str(error).removeprefix(f'{requirement}: ')}")
    return notes


def _requirement(text: str) -> Requirement | None:
    """Parses a requirement. One with a URL is refused, since `PROJECT@LABEL` reads as that."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    return None if requirement.url else requirement


def _is_pinned(requirement: Requirement, snapshot: Snapshot) -> bool:
    """Whether the requirement names exactly the snapshot's version. A range may have a newer release by now."""
    is_same = normalized(snapshot.project) == normalized(requirement.name) and not requirement.extras
    return is_same and str(requirement.specifier) == f"=={snapshot.label}"


def _scanned(database: Database, requirement: str) -> tuple[str, list[str]]:
    from typeindex.ingest import run
    from typeindex.ingest.inputs.scans import History, Subjects, plan_scan
    from typeindex.scan.records import ScanRequest

    plan = plan_scan(
        Subjects(None, None, [requirement], None, None), History(), ScanRequest(), Options(make_current=False)
    )
    scanned = run.run_plan(database, plan, None, None, None).snapshots[0]
    return f"@{scanned.snapshot_id}", [f"Scanned {scanned.project}@{scanned.label}, which the index keeps as history."]
