"""The two ways in which fetching a package fails: it is unavailable, or there is an outage that may pass."""

import errno

from typeindex.scan.folders import NO_SPACE, cache_folder
from typeindex.source.declared.needs import index_host


class UnavailableError(Exception):
    """The package cannot be had, and asking again soon would not help. The message says why."""


class NotListedError(UnavailableError):
    """No index has a file of that version. If it `is_unknown`, none has a file of any version."""

    def __init__(self, tied_to: str | None, *, is_unknown: bool) -> None:
        lacked = "it" if is_unknown else "that version"
        super().__init__(
            f"the index {index_host(tied_to)} does not have {lacked}" if tied_to else f"no index has {lacked}"
        )
        self.is_unknown = is_unknown


class OutageError(Exception):
    """Something failed that may work tomorrow, such as an index or the disk. The message names it and the cause."""


def disk_outage(error: OSError) -> OutageError:
    if error.errno in (*NO_SPACE, errno.EFBIG):
        cause = f"no space is left in {cache_folder()}"
    else:
        cause = f"{error.filename or cache_folder()}: {error.strerror}"
    return OutageError(f"{cause}. Wheels are kept in the cache folder, and TYPEINDEX_CACHE_DIR names another")
