"""The file system as mypy sees it in a scan. Files are set aside here, so the project needs no copy."""

import os
import random
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Final

import mypy
from mypy.fscache import FileSystemCache
from mypy.util import hash_digest

from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.scan.observed import stamp_of
from typeindex.source.bounds import Bounds, why_not_followed

_TYPESHED: Final = f"{os.path.dirname(mypy.__file__)}/typeshed"  # noqa: PTH120
"""mypy's own stubs. They are never masked, though the package `mypy` is for a project that pins another release."""


class ScanFiles(FileSystemCache):
    """Shows some files as empty and hides others; and lets no edit pass for an unchanged file."""

    def __init__(
        self,
        blanked: Collection[str],
        hidden: Collection[str],
        masked: Collection[str],
        bounds: Iterable[tuple[str, Bounds | None]],
        copies: Mapping[str, str],
    ) -> None:
        """`copies` has the real file of each one that exists only for mypy."""
        super().__init__()
        self._copies = copies
        self.started_ns = time.time_ns()
        self._blanked, self._hidden = blanked, hidden
        self._masked = masked
        self._masked_in = tuple({f"{os.path.dirname(path)}/" for path in masked})  # noqa: PTH120
        self._sources: dict[str, os.stat_result | None] = {}
        self._bounds = dict(bounds) | dict.fromkeys(mypy.__path__)
        self._verdicts: dict[str, tuple[Bounds | None, bool]] = {}
        self._above: dict[tuple[str, Bounds], bool] = {}
        self.refused_links: dict[str, str] = {}
        """The links that were not followed, by absolute path, with the reason."""

    def stat_or_none(self, path: str) -> os.stat_result | None:
        path = self._copies.get(path, path)
        if path.startswith(self._masked_in) and not path.startswith(_TYPESHED) and self._is_masked(path):
            return None
        status = super().stat_or_none(path)
        if status is None or self._verdict(absolute(path))[1]:
            return None
        if not path.endswith(PYTHON_SUFFIXES):
            return status
        if path not in self._sources:
            self._sources[path] = None if _is_among(path, self._hidden) else self._restamped(path, status)
        return self._sources[path]

    def _verdict(self, path: str) -> tuple[Bounds | None, bool]:
        """The bounds that hold at a path, and whether it is, or lies behind, a link that is not followed."""
        if path not in self._verdicts:
            parent = os.path.dirname(path)  # noqa: PTH120
            if path in self._bounds or parent == path:
                bounds, is_refused = self._bounds.get(path), False
            else:
                bounds, is_refused = self._verdict(parent)
                is_link = bounds and not is_refused and os.path.islink(path)  # noqa: PTH114
                if bounds and is_link and (reason := why_not_followed(path, bounds)):
                    self.refused_links[path], is_refused = reason, True
                elif bounds and not is_refused and self._is_above(parent, bounds):
                    is_refused = not self._is_above(path, bounds) and why_not_followed(path, bounds) is not None
            self._verdicts[path] = bounds, is_refused
        return self._verdicts[path]

    def _is_above(self, folder: str, bounds: Bounds) -> bool:
        """Whether it holds the repository, as the folder in which mypy runs does if the repository is a package."""
        if (folder, bounds) not in self._above:
            self._above[folder, bounds] = bounds[0].startswith(f"{os.path.realpath(folder).rstrip('/')}/")
        return self._above[folder, bounds]

    def exists_case(self, path: str, prefix: str) -> bool:
        # mypy finds a namespace package in its parent's listing, without asking for its status.
        return super().exists_case(path, prefix) and not self._verdict(absolute(path))[1]

    def _is_masked(self, path: str) -> bool:
        """Whether a path is in a masked entry of a site folder.

        Only the nearest site folder counts, since one may lie within what is masked in another.
        """
        site = max((site for site in self._masked_in if path.startswith(site)), key=len)
        return site + path[len(site) :].partition("/")[0] in self._masked

    def _restamped(self, path: str, status: os.stat_result) -> os.stat_result:
        """A file's status, with a stamp that changes with every edit in the place of its time.

        mypy compares a file's hash only if its size or its time, in whole seconds, differs.
        """
        fields = list(status)
        if _is_among(path, self._blanked):
            fields[stat.ST_SIZE] = 0
        fields[stat.ST_MTIME] = stamp_of(status, self.started_ns) or random.getrandbits(48)
        return os.stat_result(fields)

    def exists(self, path: str, real_only: bool = False) -> bool:
        # The native parser reads a real file by itself, and any other through this class.
        if path in self._copies:
            return not real_only
        return not (real_only and _is_among(path, self._blanked)) and super().exists(path, real_only)

    def read(self, path: str) -> bytes:
        return b"" if _is_among(path, self._blanked) else super().read(self._copies.get(path, path))

    def hash_digest(self, path: str) -> str:
        return hash_digest(b"") if _is_among(path, self._blanked) else super().hash_digest(self._copies.get(path, path))


@cache
def absolute(path: str) -> str:
    """Makes a path absolute without following its links, as mypy does."""
    return os.path.abspath(path)  # noqa: PTH100


def _is_among(path: str, files: Collection[str]) -> bool:
    return bool(files) and absolute(path) in files
