"""What the last run of mypy saw on disk. While all of that stays the same, mypy need not even start."""

import os
import stat
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from typeindex.scan.messages import CheckRequest, Finished, read_record, write_record

_SETTLED_NS: Final = 2 * 10**9
"""The age from which a file's time can be trusted.

Some file systems record times this coarsely, so a file that is younger can change again and keep its time.
"""
_FILE: Final = "observed"


class Observed(NamedTuple):
    """A finished run, with each path that it asked about and each folder that it listed."""

    request: CheckRequest
    result: Finished
    stamps: dict[str, int | None]
    listings: dict[str, frozenset[str]]


def stamp_of(status: os.stat_result | None, now_ns: int) -> int | None:
    """A number that changes whenever a file does, or None if the file is too young to tell."""
    if status is None or stat.S_ISDIR(status.st_mode):
        return 0 if status is None else 1
    if now_ns - status.st_ctime_ns < _SETTLED_NS:
        return None
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino, status.st_dev)) % 2**48


def remember(
    request: CheckRequest,
    result: Finished,
    started_ns: int,
    statuses: Mapping[str, os.stat_result | None],
    listings: Mapping[str, Sequence[str]],
) -> None:
    stamps = {path: stamp_of(status, started_ns) for path, status in statuses.items()}
    # A configuration's plugins may read anything, and a folder's stamp does not tell where its link leads.
    if request.config is None and not result.refused_links and None not in stamps.values():
        names = {path: frozenset(listing) for path, listing in listings.items()}
        write_record(Path(request.folder) / _FILE, Observed(request, result._replace(rechecked=0), stamps, names))


def unchanged_result(request: CheckRequest, top: Path) -> Finished | None:
    """The last result, if mypy would give it again. Otherwise that is forgotten, as the cache is about to change."""
    file = Path(request.folder) / _FILE
    if not file.exists():
        return None
    observed: Observed = read_record(file.read_bytes())
    # A further check starts from a copy of a scan's folder, and needs nothing that the scan has not found.
    same = observed.request._replace(folder=request.folder, purpose=request.purpose, may_yield=request.may_yield)
    if same == request and _is_as_it_was(observed, top):
        return observed.result
    file.unlink()
    return None


def _is_as_it_was(observed: Observed, top: Path) -> bool:
    now_ns = time.time_ns()
    for path, stamp in observed.stamps.items():
        try:
            status = os.stat(os.path.join(top, path))  # noqa: PTH116, PTH118 (there are thousands)
        except OSError:
            status = None
        if stamp_of(status, now_ns) != stamp:
            return False
    try:
        return all(names == set(os.listdir(top / path)) for path, names in observed.listings.items())  # noqa: PTH208
    except OSError:
        return False
