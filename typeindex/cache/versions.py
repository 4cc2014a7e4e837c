"""Which releases of mypy typeindex reads."""

from functools import lru_cache
from typing import Final

from packaging.version import Version

from typeindex.cache.binary import layouts
from typeindex.cache.faults import Fault

OLDEST: Final = (0, 620)
NEWEST: Final = (2, 5)
CACHES_ERRORS: Final = (1, 19)
"""The first release that caches a module with an error. Earlier ones leave out that, and all that import it."""

REFUSED: Final = "unsupported_version"


@lru_cache(maxsize=64)
def release(version: str) -> tuple[int, int]:
    # What development builds add, as in 0.620-dev-1a2b3c-dirty, is not always part of a valid version.
    try:
        major, minor, *_ = Version(version.partition("+")[0].partition("-")[0]).release
    except ValueError:
        raise Fault(f"it names no mypy version: {version[:40]!r}") from None
    return major, minor


def is_unknown(version: str, cache_version: int | None) -> bool:
    """Whether a cache comes from a mypy whose format typeindex may not know.

    A development build can change the binary layout without changing its number.
    """
    is_binary = cache_version is not None
    return release(version) > NEWEST or (is_binary and ("dev" in version or cache_version not in layouts.RELEASES))


def too_old(version: str) -> Fault:
    return Fault(
        f"it was written by mypy {version}, and typeindex reads caches from mypy 0.620 on; "
        "run a newer mypy on the project",
        REFUSED,
    )


def experimental(version: str) -> Fault:
    return Fault(
        f"it is in the experimental binary format of mypy {version}, which typeindex does not read; "
        "run mypy without --fixed-format-cache, or use mypy 1.19 or later",
        REFUSED,
    )


def unknown_hint(version: str) -> str:
    return (
        f"mypy {version} is newer than any that this typeindex knows ({NEWEST[0]}.{NEWEST[1]}), or a development "
        "build; upgrade typeindex, or run mypy with --no-fixed-format-cache"
    )
