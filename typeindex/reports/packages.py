"""The lists of packages, and of one package's versions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from typeindex.api.index import Index
from typeindex.query.dashboard.records import Record, Release, version_order
from typeindex.reports.listings import RecordListing


def most_used_packages(index: Index) -> RecordListing:
    """Lists the packages that our projects import, then those that libraries import, and last the indirect ones."""
    versions: dict[str, list[Record]] = defaultdict(list)
    for row in index.internal.package_versions():
        versions[row["library"]].append(row)
    rows = [_package(name, found) for name, found in versions.items()]
    rows.sort(key=lambda row: (-row["own_importers"], -row["importers"], -row["projects"], row["distribution"]))
    return RecordListing(["distribution", "projects", "importers", "own_importers", "indirect"], rows)


def _package(name: str, versions: list[Record]) -> Record:
    known = [row for row in versions if row["version"]]
    commonest = sorted(known, key=lambda row: (row["projects"], row["version"]), reverse=True)
    projects, importers, own = (sum(row[key] for row in versions) for key in ("projects", "importers", "own_importers"))
    return {
        "distribution": name,
        "projects": projects,
        "versions": [f"{row['version']} ({row['projects']})" for row in commonest],
        "importers": importers,
        "own_importers": own,
        "indirect": projects - importers,
        "projects_by_version": {row["version"]: row["projects"] for row in commonest},
        "unknown_version": projects - sum(row["projects"] for row in known),
    }


def version_list(releases: Sequence[Release], projects: Sequence[Record]) -> RecordListing:
    """Lists a package's versions, newest first, and counts the `projects` on each. Those are its dependents.

    A version that some snapshot shows has that snapshot, and the release before it.
    """
    counts = Counter((version_order(row["version"]), row["relation"]) for row in projects if row["version"])
    # A label such as `v1.0` stands for the version as its dependents spell it.
    spellings = {version_order(row["version"]): row["version"] for row in projects if row["version"]}
    shown = {version_order(release.version): release for release in releases}
    before = {version_order(later.version): earlier._asdict() for earlier, later in pairwise(releases)}
    rows = []
    for order in sorted(shown.keys() | spellings.keys(), reverse=True):
        release = shown.get(order)
        version = spellings[order] if order in spellings else shown[order].version
        rows.append(
            {
                "version": version,
                "name": version or "current",
                "direct": counts[order, "direct"],
                "indirect": counts[order, "indirect"],
                "snapshot_id": release.snapshot_id if release else None,
                "packages": release.packages if release else (),
                "previous": before.get(order),
            }
        )
    return RecordListing(["direct", "indirect"], rows)
