"""Environments that may not be the project's: typeindex's own, and an active one. They lend what the project lacks.

A lender's packages count as the project's, with their versions, only where they are what the project declares.
"""

from collections.abc import Sequence
from dataclasses import replace

from typeindex.model.text import listed
from typeindex.scan.records import Environment
from typeindex.source.declared.needs import AtIndex, Need, Needs, Role
from typeindex.source.files import names_in
from typeindex.source.package_graph import PackageGraph
from typeindex.source.packages import HeldPackage, Package, Sites


class EnvironmentFit:
    """How well an environment's packages meet a project's needs."""

    def __init__(self, needs: Needs, sites: Sites) -> None:
        locked = {need.name for need in needs.found if need.role is Role.LOCKED}
        # Where a lock has a package, what the project declares of it is already accounted for.
        self._deciding = [
            need
            for need in needs.found
            if not need.is_auxiliary and (need.name not in locked or need.role in (Role.LOCKED, Role.CONSTRAINT))
        ]
        self._sites = sites
        self.forbidden = {
            need.name: package
            for need in self._deciding
            if (package := sites.get(need.name)) and not need.allows(package.version)
        }
        """The packages that it has in a version that the project rules out."""
        declared = [need for need in needs.declared if not need.is_auxiliary]
        self.required = sorted({need.name for need in [n for n in declared if n.group is None] or declared})
        self.lacking = [name for name in self.required if not sites.get(name)]

    @property
    def is_exact(self) -> bool:
        """Whether the environment has all that the project requires, and nothing that the project rules out."""
        return not self.forbidden and not self.lacking

    @property
    def is_plausible(self) -> bool:
        """Whether the environment may be the project's, though a little out of date.

        It has nothing that the project rules out, and some of what it requires.
        """
        return not self.forbidden and (not self.required or self.lacking != self.required)

    def pinned(self) -> list[Package]:
        """The packages that it has in the very version that the project pins."""
        packages = (self._sites.get(need.name) for need in self._deciding if need.pin)
        return [package for package in packages if package and package.name not in self.forbidden]


def with_lender(base: Environment, lender: Environment, title: str) -> Environment:
    """Adds to `base` what it lacks and the project does not rule out. `title` is what the summary calls the lender."""
    needs, sites = base.packages.needs, Sites(lender.sites)
    assert needs
    fit = EnvironmentFit(needs, sites)
    belongs_to_project = fit.is_exact and not base.sites
    # What the project takes from a URL, a path or a private index is not the public package of that name.
    elsewhere = {need.name for need in needs.found if needs.place_of(need.name) != AtIndex(None)}
    refused = fit.forbidden | {name: it for name in elsewhere if not belongs_to_project and (it := sites.get(name))}
    taken = {_top_level(name) for site in base.sites for name in names_in(site) if site / name not in base.masked}
    taken |= {_top_level(module) for package in refused.values() for module in (*package.modules, *package.stubs_for)}
    added = tuple(site for site in lender.sites if site not in base.sites)
    masked = {site / name for site in added for name in names_in(site) if _top_level(name) in taken}
    accepted = packages_needed(needs.declared, sites, needs.python) if belongs_to_project else fit.pinned()
    held = {
        package.name: HeldPackage(package, "environment")
        for package in accepted
        if package.name not in refused and taken.isdisjoint(map(_top_level, package.modules))
    }
    note = f"{base.notes[0]}, then {title}" if base.notes else f"environment: {title}"
    if not base.sites and not belongs_to_project:
        causes = [f"has {name} {package.version}" for name, package in list(fit.forbidden.items())[:1]]
        causes += [f"lacks {listed(fit.lacking)}"] if fit.lacking else []
        note += f", which {' and '.join(causes)}. It is not the project's, and only lends types: pass `deps=True`"
    return replace(
        base,
        sites=base.sites + added,
        identity=base.identity or lender.identity,
        editable={**lender.editable, **base.editable},
        masked=base.masked | masked,
        packages=replace(base.packages, held=held | {**base.packages.held}, lenders=base.packages.lenders + added),
        notes=(note, *base.notes[1:]),
    )


def _top_level(name: str) -> str:
    """The module that an entry of a site folder gives, or that a dotted name starts with."""
    return name.partition(".")[0].removesuffix("-stubs")


def packages_needed(needs: Sequence[Need], sites: Sites, python: str) -> list[Package]:
    """The installed packages that the needs lead to, directly or through each other."""
    names = PackageGraph(sites, python).reached_from((need.name, need.extras) for need in needs)
    return list(filter(None, map(sites.get, sorted(names))))
