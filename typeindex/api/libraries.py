"""Scans the libraries that `reach(scan_libraries=True)` needs."""

from collections import defaultdict

from typeindex.db.database import Database
from typeindex.errors import InputError
from typeindex.ingest import run
from typeindex.ingest.inputs.scans import History, Subjects, plan_scan
from typeindex.ingest.records import Options
from typeindex.model.text import listed
from typeindex.query.gaps import GapFinder
from typeindex.query.reach.answer import missing_libraries
from typeindex.query.records import Gap, Scope, Snapshot
from typeindex.query.scope.selection import Selection
from typeindex.scan.records import ScanRequest


def scan_missing(database: Database, scope: Scope, name: str) -> tuple[list[str], list[Gap]]:
    """Adds, as history, the releases that may lead to a name. Gives notes, and a gap for each scan that failed."""
    users: dict[tuple[str, str | None], list[Snapshot]] = defaultdict(list)
    with database.reading() as connection:
        for snapshot, library in missing_libraries(Selection(connection, scope, finds_gaps=False), name):
            users[library.name, library.version].append(snapshot)
    scanned, gaps = [], []
    for (library_name, version), snapshots in users.items():
        requirement = f"{library_name}=={version}" if version else library_name
        if fault := _scan(database, requirement, snapshots[0]) if version else "its version is unknown.":
            with database.reading() as connection:
                gaps += GapFinder(connection, snapshots, scope).unscanned_library(requirement, fault)
        else:
            scanned.append(requirement)
    return [f"Scanned {listed(sorted(scanned))}, which the index keeps as history."] if scanned else [], gaps


def _scan(database: Database, requirement: str, user: Snapshot) -> str | None:
    """Scans one release for a project's Python. Gives the cause if that fails."""
    subjects, request = Subjects(None, None, [requirement], None, None), ScanRequest(python=user.python_version)
    try:
        plan = plan_scan(subjects, History(), request, Options(python=user.python_version, make_current=False))
        run.run_plan(database, plan, None, None, None)
    except InputError as error:
        return str(error).rstrip(".") + "."
    return None
