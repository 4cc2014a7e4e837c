"""Which installed package each third-party module came from."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Final, NamedTuple

from typeindex.ingest.draft import StoredModule
from typeindex.ingest.enrich.sources import is_what_mypy_read
from typeindex.model.facts import THIRD_PARTY
from typeindex.model.paths import PYTHON_SUFFIXES, import_root
from typeindex.source import distributions
from typeindex.source.distributions import Distribution
from typeindex.source.files import read_regular

_INSIDE_A_SITE: Final = re.compile(r"(.*/(?:site|dist)-packages)/(?!mypy/typeshed/).*")


class Owners(NamedTuple):
    """The packages that list the third-party modules."""

    by_module: dict[int, Distribution]
    """By module id."""
    sites: dict[Path, bool]
    """The folders that they are installed in, each with whether all that mypy read there is as it was."""


def find_owners(modules: Sequence[StoredModule]) -> Owners:
    by_site: dict[str, dict[str, StoredModule]] = defaultdict(dict)
    for stored in modules:
        if stored.selected.origin == THIRD_PARTY and not stored.selected.editable:
            path = stored.selected.file.as_posix()
            # A `.pth` file can make a folder within the site a root.
            root = import_root(stored.name, path)
            site = inside[1] if (inside := _INSIDE_A_SITE.fullmatch(root)) else root
            by_site[site][path[len(site) + 1 :]] = stored
    found = Owners({stored.module_id: stored.selected.editable for stored in modules if stored.selected.editable}, {})
    for site, members in by_site.items():
        folders = {path for path in members if not path.endswith(PYTHON_SUFFIXES)}
        owners = distributions.owners(Path(site), members.keys() - folders, folders)
        # The environment may have been upgraded since mypy ran. A folder has no hash, so it goes by the files in it.
        files = {path: owner for path, owner in owners.items() if path not in folders and _is_unchanged(members[path])}
        confirmed = set(files.values())
        kept = files | {path: owners[path] for path in folders if owners.get(path) in confirmed}
        found.by_module.update({members[path].module_id: owner for path, owner in kept.items()})
        if owners:
            found.sites[Path(site)] = len(files) == len(owners.keys() - folders)
    return found


def _is_unchanged(stored: StoredModule) -> bool:
    meta, file = stored.selected.entry.meta, stored.selected.file
    return bool(meta and meta.is_untouched(file)) or is_what_mypy_read(stored, read_regular(file))
