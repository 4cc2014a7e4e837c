"""Which installed package each third-party module came from."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from typeindex.ingest.draft import StoredModule
from typeindex.ingest.enrich.sources import is_what_mypy_read
from typeindex.model.facts import THIRD_PARTY
from typeindex.model.paths import import_root
from typeindex.source import distributions
from typeindex.source.distributions import Distribution
from typeindex.source.files import read_regular


def find_distributions(modules: Sequence[StoredModule]) -> dict[int, Distribution]:
    """By module id."""
    by_site: dict[str, dict[str, StoredModule]] = defaultdict(dict)
    for stored in modules:
        if stored.selected.origin == THIRD_PARTY and not stored.selected.editable:
            path = stored.selected.file.as_posix()
            site = import_root(stored.name, path)
            by_site[site][path[len(site) + 1 :]] = stored
    editable = {stored.module_id: stored.selected.editable for stored in modules if stored.selected.editable}
    return editable | {
        members[path].module_id: owner
        for site, members in by_site.items()
        for path, owner in _confirmed_owners(Path(site), members).items()
    }


def _confirmed_owners(site: Path, members: dict[str, StoredModule]) -> dict[str, Distribution]:
    """By path within the site. The environment may have been upgraded since mypy ran, so the files must be the same."""
    folders = {path for path in members if not path.endswith((".py", ".pyi"))}
    owners = distributions.owners(site, members.keys() - folders, folders)
    of_files = {path: owner for path, owner in owners.items() if path not in folders and _is_unchanged(members[path])}
    # A folder has no hash, so it goes by the files in it.
    confirmed = set(of_files.values())
    return of_files | {path: owners[path] for path in folders if owners.get(path) in confirmed}


def _is_unchanged(stored: StoredModule) -> bool:
    meta, file = stored.selected.entry.meta, stored.selected.file
    return bool(meta and meta.is_untouched(file)) or is_what_mypy_read(stored, read_regular(file))
