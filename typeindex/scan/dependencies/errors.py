"""The two ways in which a package is not had. Only the first is an answer."""

import errno

from typeindex.scan.folders import cache_folder
from typeindex.scan.space import NO_SPACE


class UnavailableError(Exception):
    """The package cannot be had, and asking again soon would not help. The message says why."""


class NotListedError(UnavailableError):
    """No index has a file of it."""


class OutageError(Exception):
    """Something failed that may work tomorrow, such as an index or the disk. The message names it and the cause."""


def disk_outage(error: OSError) -> OutageError:
    if error.errno in (*NO_SPACE, errno.EFBIG):
        cause = f"no space is left in {cache_folder()}"
    else:
        cause = f"{error.filename or cache_folder()}: {error.strerror}"
    return OutageError(f"{cause}. Wheels are kept in the cache folder, and TYPEINDEX_CACHE_DIR names another")
