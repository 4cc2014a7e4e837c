"""Which of a project's packages need which, on this platform and with the extras that are asked of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Final

from typeindex.source.declared.markers import holds
from typeindex.source.distributions import normalized
from typeindex.source.packages import Package, Sites

_REQUIREMENT: Final = re.compile(r"\s*([\w.-]+)\s*(?:\[([^\]]*)\])?([^;]*);?(.*)")
"""A name, its extras, its versions and its marker. Every scan reads thousands, for which packaging is too slow."""

Wanted = tuple[str, frozenset[str]]
"""A package's name, with extras."""


class PackageGraph:
    """Follows the requirements of installed packages. `packages` are those that the project has, by name."""

    def __init__(self, packages: Mapping[str, Package] | Sites, python: str) -> None:
        self._packages, self._python = packages, python
        self.needed_by: dict[str, set[str]] = defaultdict(set)
        """The packages that need each package, by name, as far as `reached_from` has gone."""
        self.requires: dict[str, set[str]] = defaultdict(set)
        """What each package requires, such as `werkzeug>=3.0`, likewise. A URL is left out."""

    def reached_from(self, roots: Iterable[Wanted]) -> set[str]:
        """The names of the roots, and of all that they need, directly or through each other."""
        seen: set[Wanted] = set()
        pending = list(roots)
        for name, extras in pending:
            if (name, extras) not in seen:
                seen.add((name, extras))
                for needed in self._needs(name, extras):
                    pending.append(needed)
                    if needed[0] != name:
                        self.needed_by[needed[0]].add(name)
        return {name for name, _ in seen}

    def _needs(self, name: str, extras: frozenset[str]) -> Iterator[Wanted]:
        texts = package.requirements if (package := self._packages.get(name)) else ()
        for needed, asked, versions, marker in (match.groups("") for match in map(_REQUIREMENT.match, texts) if match):
            if (extras or "extra" not in marker) and holds(marker.strip(), self._python, extras):
                self.requires[name].add(
                    normalized(needed) + ("" if "@" in versions else re.sub(r"[\s()]", "", versions))
                )
                yield normalized(needed), frozenset(normalized(extra.strip()) for extra in asked.split(",") if extra)
