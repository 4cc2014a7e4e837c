"""The versions of a package that a requirement allows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final, Self

from packaging.specifiers import SpecifierSet
from packaging.version import Version


@dataclass(frozen=True)
class VersionSet:
    """The versions that meet at least one of some specifiers. Only Poetry's `||` gives more than one."""

    alternatives: tuple[SpecifierSet, ...]

    @classmethod
    def parse(cls, *alternatives: str) -> Self:
        return cls(tuple(map(SpecifierSet, alternatives)))

    def __str__(self) -> str:
        return " || ".join(map(str, self.alternatives))

    def __bool__(self) -> bool:
        """Whether the set rules out any version."""
        return all(self.alternatives)

    def __contains__(self, version: Version) -> bool:
        return any(specifier.contains(version, prereleases=True) for specifier in self.alternatives)

    def __and__(self, other: "VersionSet") -> "VersionSet":
        both = (mine & theirs for mine in self.alternatives for theirs in other.alternatives)
        return VersionSet(tuple(dict.fromkeys(both)))

    @property
    def pin(self) -> Version | None:
        """The version after `==`, if that leaves no choice."""
        specifier, *others = self.alternatives
        exact = [Version(part.version) for part in specifier if part.operator == "==" and "*" not in part.version]
        return None if others else max(exact, default=None)

    def installable(self, versions: Iterable[Version], *, prereleases: bool) -> set[Version]:
        """The `versions` that are in the set. A pre-release counts only if it is asked for, or if nothing else fits."""
        fitting = {version for version in versions if version in self}
        if prereleases or any(specifier.prereleases for specifier in self.alternatives):
            return fitting
        return {version for version in fitting if not version.is_prerelease} or fitting


ANY_VERSION: Final = VersionSet.parse("")
