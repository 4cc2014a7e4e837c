"""Judges conditions on the platform and on Python, for this platform and the Python that a scan is for."""

import re
import sys
from collections.abc import Collection
from functools import lru_cache
from typing import Any, Final

from packaging.markers import Marker
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from typeindex.source.distributions import normalized

HOST_PYTHON: Final = f"{sys.version_info.major}.{sys.version_info.minor}"
_ON_EXTRA: Final = re.compile(r"""\bextra\s*(==|!=)\s*["']([^"']*)["']""")
_QUOTED: Final = re.compile(r"""["']([\w.-]+)["']""")


def holds(marker: str, python: str, extras: Collection[str] = ()) -> bool:
    """Whether an environment marker is true.

    `extras` are the extras and groups that were asked for. A marker that cannot be read holds.
    """
    return not marker or _holds(marker, python, frozenset(extras))


def can_hold(marker: str, python: str) -> bool:
    """Whether a marker is true for some choice of extras and groups: none, one, or all."""
    names = set(map(normalized, _QUOTED.findall(marker))) if re.search("extra|dependency_groups", marker) else set()
    return any(holds(marker, python, chosen) for chosen in ((), *([name] for name in names), names))


@lru_cache(maxsize=4096)
def _holds(marker: str, python: str, extras: frozenset[str]) -> bool:
    def judged(test: re.Match[str]) -> str:
        """Replaces a test of `extra` by one that has the same result.

        packaging knows one `extra` at a time, and lock files test for several at once.
        """
        is_true = (normalized(test[2]) in extras) == (test[1] == "==")
        return "python_version >= '0'" if is_true else "python_version < '0'"

    values: dict[str, Any] = {"extras": extras, "dependency_groups": extras}
    if python != HOST_PYTHON:
        values |= {"python_version": python, "python_full_version": _latest_patch(python)}
    try:
        parsed = Marker(_ON_EXTRA.sub(judged, marker))
        return any(parsed.evaluate(values | {"extra": extra}) for extra in ("", *extras))
    except (ValueError, KeyError, RecursionError):
        return True


@lru_cache(maxsize=1024)
def admits(required: str, python: str) -> bool:
    """Whether a range such as `>=3.9` has some release of a Python such as `3.12`. One that cannot be read does."""
    try:
        specifier = SpecifierSet(re.sub(r"([<>]=?\s*[\d.]+)\.\*", r"\1", required))
    except InvalidSpecifier:
        return True
    patches = {"0", *re.findall(r"3\.\d+\.(\d+)", required)}
    return _latest_patch(python) in specifier or any(f"{python}.{patch}" in specifier for patch in patches)


def _latest_patch(python: str) -> str:
    """The full version that stands for a Python of which only the minor version is known."""
    return f"{python}.99"
