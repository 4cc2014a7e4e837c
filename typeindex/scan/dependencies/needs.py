"""What a project or a wheel asks for, cut down to names, versions and markers."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Final

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from typeindex.model.facts import Problem
from typeindex.model.text import storable
from typeindex.source.distributions import normalized

HOST_PYTHON: Final = f"{sys.version_info.major}.{sys.version_info.minor}"
NOT_FETCHED: Final = "dependency_not_fetched"


@dataclass(frozen=True)
class Need:
    """One requirement whose marker holds."""

    name: str
    specifier: SpecifierSet
    source: str
    """The file or the distribution that asks for it."""
    extras: frozenset[str] = frozenset()
    is_locked: bool = False
    """A lock file lists its dependencies too, so the wheel's own list is not followed."""
    is_constraint: bool = False
    """It limits the version, but only if something else needs the package."""

    def __str__(self) -> str:
        return f"{self.name}{self.specifier}"


@dataclass
class Needs:
    """Collects requirements for one Python version, the most important first."""

    python: str
    found: list[Need] = field(default_factory=list)
    local: set[str] = field(default_factory=set)
    """The names of workspace members and path dependencies, which no index is asked for."""
    by_url: dict[str, str] = field(default_factory=dict)
    """The names that are given by URL, each with its source. An index may have other code under such a name."""
    problems: list[Problem] = field(default_factory=list)

    def add(
        self,
        text: str,
        source: str,
        *,
        extras: Collection[str] = (),
        is_locked: bool = False,
        is_constraint: bool = False,
    ) -> None:
        """`extras` are those that were asked of the distribution that has this requirement."""
        try:
            parsed = Requirement(text)
            # `===` may be followed by any text, which must not reach pip.
            specifier = SpecifierSet(str(parsed.specifier).replace("===", "=="))
        except (InvalidRequirement, ValueError, RecursionError):
            self.warn(source, "dependency_unreadable", f"{without_secrets(text)[:100]!r} is not a requirement")
            return
        if parsed.marker and not holds(str(parsed.marker), self.python, extras):
            return
        name = normalized(parsed.name)
        if parsed.url is None:
            asked = frozenset(map(normalized, parsed.extras))
            self.found.append(Need(name, specifier, source, asked, is_locked, is_constraint))
        elif parsed.url.startswith(("file:", ".", "{root:")):
            self.local.add(name)
        else:
            self.by_url.setdefault(name, source)

    def warn(self, source: str, code: str, reason: str) -> None:
        self.problems.append(warning(source, code, reason))


def warning(source: str, code: str, reason: str) -> Problem:
    return Problem(storable(source), None, "warning", code, storable(reason))


def holds(marker: str, python: str, extras: Collection[str] | None = None) -> bool:
    """On this platform. With `extras=None`, every extra and group counts. So does a marker that cannot be read."""
    chosen = set(re.findall(r"""["']([\w.-]+)["']""", marker) if extras is None else extras)
    values: dict[str, Any] = {"extras": chosen, "dependency_groups": chosen}
    if python != HOST_PYTHON:
        values |= {"python_version": python, "python_full_version": latest_patch(python)}
    try:
        parsed = Marker(marker)
        return any(parsed.evaluate(values | {"extra": extra}) for extra in ("", *chosen))
    except (ValueError, KeyError, RecursionError):
        return True


def latest_patch(python: str) -> str:
    """Stands for a Python of which only the minor version is known."""
    return f"{python}.99"


def pinned_version(specifier: SpecifierSet) -> Version | None:
    exact = [Version(part.version) for part in specifier if part.operator == "==" and "*" not in part.version]
    return max(exact, default=None)


def without_secrets(text: str) -> str:
    """A URL can hold a password before its host, and a token in its query."""
    return re.sub(r"(://\S*?|url: \S*?)\?\S+", r"\1?****", re.sub(r"://\S*@", "://****@", text))
