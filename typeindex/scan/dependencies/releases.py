"""Which of a package's releases a project would get, and which of a release's files serves a scan best."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from packaging import tags
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from typeindex.model.text import python_order
from typeindex.source.declared.markers import HOST_PYTHON, admits
from typeindex.source.declared.versions import VersionSet

if TYPE_CHECKING:
    from typeindex.scan.dependencies.indexes import File


class Release(NamedTuple):
    """A version that the indexes list, as one Python on this platform sees it."""

    version: Version
    uploaded: float | None
    """When its first file was uploaded, in seconds since 1970. None if no index tells."""
    required_pythons: Sequence[str]
    """The range that each of its files tells. A mirror may tell none."""
    is_yanked: bool
    has_wheel: bool
    """It has a wheel for some platform."""
    has_fitting_wheel: bool
    has_sdist: bool

    def runs_on(self, pythons: Iterable[str]) -> bool:
        """Whether it runs on any of these Python versions."""
        return not self.required_pythons or any(admits(r, python) for python in pythons for r in self.required_pythons)


def pythons_at(python: str, as_of: datetime | None) -> list[str]:
    """The Python versions of which a release has to admit one.

    Before `python` existed, libraries ruled it out, so the newest Python at `as_of` counts too.
    """
    # Since 3.8, a new one has come each October.
    newest = as_of and f"3.{max(as_of.year - 2011 - (as_of.month <= 10), 6)}"
    return [python, newest] if newest and python_order(newest) < python_order(python) else [python]


def releases_of(files: Iterable["File"], python: str) -> list[Release]:
    """Groups an index's files into releases, the newest first."""
    by_version: dict[Version, list[File]] = defaultdict(list)
    times: dict[str, list[float]] = defaultdict(list)
    for file in files:
        by_version[file.version].append(file)
        if time := file.link.upload_time:
            times[file.version.public].append(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
    return [
        Release(
            version,
            uploaded=min(times[version.public], default=None),
            required_pythons=sorted({file.link.requires_python for file in own if file.link.requires_python}),
            is_yanked=all(file.link.is_yanked for file in own if file.listed_by == own[0].listed_by),
            has_wheel=any(file.link.is_wheel for file in own),
            has_fitting_wheel=any(_fits(file, python) for file in own),
            has_sdist=not all(file.link.is_wheel for file in own),
        )
        for version, own in sorted(by_version.items(), reverse=True)
    ]


def acceptable(
    releases: Sequence[Release], specifier: VersionSet, python: str, as_of: datetime | None, *, prereleases: bool
) -> list[Release]:
    """The releases that an installer would try for a requirement, in its order. A pin always gets its version."""
    is_pin, pythons = specifier.pin is not None, pythons_at(python, as_of)
    usable = [release for release in releases if is_pin or (release.runs_on(pythons) and not release.is_yanked)]
    limit = as_of.timestamp() if as_of and not is_pin else None
    in_time = [release for release in usable if limit is None or (release.uploaded or 0) <= limit]
    # A requirement that nothing met at the time gets the first release that did.
    found = _allowed(in_time, specifier, prereleases) or _allowed(usable, specifier, prereleases)[-1:]
    # Where no wheel fits at all, another platform's serves, since only its Python files are read.
    if as_of is None and any(release.has_fitting_wheel for release in found):
        found = [release for release in found if release.has_fitting_wheel or release.has_sdist]
    # An old sdist often seems to need nothing, and so would settle any conflict.
    return [release for release in found if release.has_wheel or not found[0].has_wheel]


def _allowed(releases: Sequence[Release], specifier: VersionSet, prereleases: bool) -> list[Release]:
    versions = specifier.installable((release.version for release in releases), prereleases=prereleases)
    return [release for release in releases if release.version in versions]


def best_first(files: Iterable["File"], python: str) -> list["File"]:
    """Sorts a release's files by how well they serve a scan.

    A wheel for the running Python comes first, since a plugin can import its compiled parts.
    """
    system = {"darwin": "macosx", "win32": "win"}.get(sys.platform, sys.platform)

    def preference(file: "File") -> tuple[object, ...]:
        own = _tags(file)
        is_for_python_3 = any(tag.interpreter.startswith(("py3", "cp3", "pp3")) for tag in own)
        kind = 2 if is_for_python_3 else 0 if own else 1
        is_near = any(tag.platform == "any" or system in tag.platform for tag in own)
        fits = _fits(file, HOST_PYTHON), _fits(file, python)
        return *fits, kind, is_near, file.version, file.link.is_file

    return sorted(sorted(files, key=lambda file: file.link.filename, reverse=True), key=preference, reverse=True)


def _tags(file: "File") -> frozenset[tags.Tag]:
    return parse_wheel_filename(file.link.filename)[3] if file.link.is_wheel else frozenset()


def _fits(file: "File", python: str) -> bool:
    return not _supported(python).isdisjoint(_tags(file))


@cache
def _supported(python: str) -> frozenset[tags.Tag]:
    version = python_order(python)
    return frozenset((*tags.cpython_tags(version), *tags.compatible_tags(version, f"cp{python.replace('.', '')}")))
