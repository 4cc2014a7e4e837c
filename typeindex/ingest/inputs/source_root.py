"""Finds where mypy ran. With `cache_dir`, that is not the folder that holds the cache."""

import itertools
import os
from pathlib import Path
from typing import Final

from typeindex.cache.entries import Entry, list_folder
from typeindex.cache.find import Cache
from typeindex.cache.meta import source_matches
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.paths import origin_of
from typeindex.source.files import read_regular
from typeindex.source.git import work_tree_of

_MOST_LEVELS: Final = 6
_MOST_FILES: Final = 200


def source_root(cache: Cache) -> Path:
    """Finds the folder above the cache in which the most recorded paths lead to the files that mypy read."""
    holder = cache.root.parent
    candidates = _at_and_above(holder)
    # Reading a cache twice would slow a batch, so the usual place is taken on trust.
    if len(candidates) == 1 or (cache.root.name == ".mypy_cache" and _holds_python(holder)):
        return holder
    entries = (entry for folder in cache.folders.values() for entry in list_folder(folder).entries)
    own = (entry for entry in entries if origin_of(entry.module, entry.source_path) == FIRST_PARTY)
    sample = list(itertools.islice(own, _MOST_FILES))
    return max(candidates, key=lambda folder: sum(_has_source(folder, entry) for entry in sample))


def _at_and_above(folder: Path) -> list[Path]:
    """Lists a folder and its parents, nearest first, and not past the top of a work tree."""
    top = work_tree_of(folder)
    return [above for above in (folder, *folder.parents)[:_MOST_LEVELS] if top is None or above.is_relative_to(top)]


def _holds_python(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in ("*.py", "[!.]*/*.py", "src/*/*.py"))


def _has_source(folder: Path, entry: Entry) -> bool:
    """Whether the folder has the very file that mypy read for an entry.

    The name alone is no proof: every other project has a `setup.py`, and an empty `__init__.py`.
    """
    file = Path(os.path.normpath(folder / entry.source_path.replace("\\", "/")))
    content = read_regular(file) if file.is_relative_to(folder) else None
    return bool(content and entry.meta and source_matches(entry.meta.source_hash, content))
