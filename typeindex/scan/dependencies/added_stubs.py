"""Adds the well-known stubs of the fetched libraries that have no types.

They are chosen after all else, and what they require is not fetched. So they change nothing about what runs.
"""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial, reduce
from operator import and_
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from packaging.version import InvalidVersion, Version

from typeindex.model.paths import top_package
from typeindex.model.text import listed
from typeindex.scan.dependencies.configuration import PipSettings
from typeindex.scan.dependencies.errors import NotListedError, OutageError, UnavailableError
from typeindex.scan.dependencies.store import DAY, Store, Wheel
from typeindex.scan.records import Environment
from typeindex.source.declared.needs import AtIndex, Needs, Role
from typeindex.source.declared.versions import ANY_VERSION, VersionSet
from typeindex.source.files import names_in
from typeindex.source.known_stubs import KNOWN_STUBS, lacking_stubs, series_of
from typeindex.source.packages import HeldPackage, Package

if TYPE_CHECKING:
    from typeindex.scan.dependencies.fetch import Fetcher


@dataclass(frozen=True)
class StubsRequest:
    """What decides which stubs a project gets, other than its libraries."""

    needs: Sequence[Needs]
    """The project's needs, and then all others that may limit a version or tie a package to a place."""
    as_of: datetime | None
    settings: PipSettings
    use_cache: bool
    deadline: float | None

    @property
    def python(self) -> str:
        return self.needs[0].python

    def is_public(self, name: str) -> bool:
        return all(needs.place_of(name) == AtIndex(None) for needs in self.needs)

    def is_declared(self, name: str) -> bool:
        needs = self.needs[0]
        return name in needs.own or any(it.name == name and it.role is not Role.CONSTRAINT for it in needs.found)

    def allowed_versions(self, name: str) -> VersionSet:
        found = (need for needs in self.needs for need in needs.found if need.role is Role.CONSTRAINT)
        return reduce(and_, (need.specifier for need in found if need.name == name), ANY_VERSION)


class _Choice(NamedTuple):
    """The stubs that a library gets, or why it gets none."""

    wheel: Wheel | None
    reason: str = ""
    is_unlisted: bool = False
    """No index has any release of the stubs."""


def with_added_stubs(environment: Environment, request: StubsRequest) -> Environment:
    """Adds stubs to an environment that was fetched. Raises an outage that the store cannot bridge."""
    held = environment.packages.held
    libraries = [
        library
        for library in lacking_stubs(it.package for it in held.values())
        if held[library.name].source != "checkout" and not request.is_declared(KNOWN_STUBS[library.name].name)
    ]
    direct = {need.name for need in request.needs[0].declared}
    libraries.sort(key=lambda library: library.name not in direct)  # A note names only the first few.
    tied = [it.name for it in libraries if not all(map(request.is_public, (it.name, KNOWN_STUBS[it.name].name)))]
    libraries = [library for library in libraries if library.name not in tied]
    choices, outage = _Chooser(request).choose(libraries) if libraries else ({}, None)

    added, sites, masked = dict[str, HeldPackage](), list[Path](), set[Path]()
    for library, (wheel, _, _) in choices.items():
        if wheel and wheel.package.name not in added:
            described = _described(wheel.package, library)
            added[wheel.package.name] = HeldPackage(Package(*wheel.package[:2], stubs_for=described), "added")
            sites.append(wheel.site)
            shown = {f"{top_package(module)}-stubs" for module in described}
            masked.update(wheel.site / name for name in names_in(wheel.site) if name not in shown)
    fetched = environment.packages.fetched
    assert fetched
    unlisted = [KNOWN_STUBS[library.name].name for library, choice in choices.items() if choice.is_unlisted]
    packages = replace(
        environment.packages, held={**held, **added}, fetched=fetched._replace(unlisted=[*fetched.unlisted, *unlisted])
    )
    return replace(
        environment,
        sites=(*environment.sites, *sites),
        added_sites=tuple(sites),
        masked=environment.masked | masked,
        packages=packages,
        notes=(*environment.notes, *_notes(added, choices, tied, outage)),
    )


def _described(stubs: Package, library: Package) -> tuple[str, ...]:
    """The modules of the library that the stubs describe. They may describe others, which the project does not have."""
    tops = set(map(top_package, library.modules))
    return tuple(module for module in stubs.stubs_for if top_package(module) in tops)


def _notes(
    added: Mapping[str, HeldPackage], choices: Mapping[Package, _Choice], tied: Sequence[str], outage: str | None
) -> list[str]:
    notes = [f"added stubs: {listed(list(added))}"] if added else []
    lacking = {"the repository names another source than the public index": list(tied)} if tied else {}
    for library, choice in choices.items():
        if choice.wheel is None:
            lacking.setdefault(choice.reason, []).append(library.name)
    notes += [f"no stubs were added for {listed(names)}: {reason}" for reason, names in lacking.items()]
    return [*notes, f"{outage}. The scan uses the stubs that were added last time"] if outage else notes


class _Chooser:
    """Chooses the stubs for versions of libraries, and remembers its choices for all projects.

    Stubs of the library's own series are kept for good, so that a locked project needs no network and does not change
    with each release of the stubs. Any other choice is kept for a day.
    """

    def __init__(self, request: StubsRequest) -> None:
        self._request, self._store = request, Store()

    def choose(self, libraries: Sequence[Package]) -> tuple[dict[Package, _Choice], str | None]:
        """The choice for each library, and the outage that earlier choices had to bridge, if there was one."""
        recalled = {library: found for library in libraries if (found := self._recall(library))}
        choices = {library: choice for library, (choice, _) in recalled.items()}
        due = [it for it in libraries if not (it in recalled and recalled[it][1] and self._request.use_cache)]
        outage = self._choose_anew(due, choices) if due else None
        return {library: choices[library] for library in libraries}, outage

    def _choose_anew(self, libraries: Sequence[Package], choices: dict[Package, _Choice]) -> str | None:
        """Updates `choices`, and gives the outage that kept it from doing so for some, if there was one."""
        from typeindex.scan.dependencies.fetch import Fetcher  # It is slow to import.

        request, outage = self._request, None
        fetcher = Fetcher(self._store, request.settings, request.python, request.deadline, not request.use_cache)
        fetcher.accepts_old_listings = True
        with closing(fetcher):
            for library in libraries:
                fetcher.prefetch(partial(self._fetch, fetcher, library))
            for library in libraries:
                last = choices.get(library)
                try:
                    choice = self._fetch(fetcher, library)
                except OutageError as error:
                    if last is None:
                        remedy = f"To scan without {KNOWN_STUBS[library.name].name}, pass `added_stubs=False`"
                        raise OutageError(f"{error}. {remedy}") from None
                    outage = str(error)
                    continue
                choices[library] = last if last and last.wheel and not choice.wheel else choice
                self._remember(library, choices[library])
        with suppress(OSError):
            self._store.trim()
        return outage or fetcher.bridged

    def _fetch(self, fetcher: "Fetcher", library: Package) -> _Choice:
        from typeindex.scan.dependencies.fetch import PackageQuery
        from typeindex.scan.dependencies.releases import acceptable

        known, python = KNOWN_STUBS[library.name], self._request.python
        query, allowed = PackageQuery(known.name), self._request.allowed_versions(known.name)
        if not (releases := fetcher.releases(query)):
            return _Choice(None, "no index has them", is_unlisted=True)
        usable = [it for it in acceptable(releases, allowed, python, None, prereleases=False) if it.has_wheel]
        try:
            series = known.fitting_series(Version(library.version), (release.version for release in usable))
        except InvalidVersion:
            series = None
        if series is None:
            return _Choice(None, f"none fit the version that the project has, on Python {python}")
        in_series = VersionSet.parse(f"=={series[0]}.{series[1]}.*")
        best = acceptable(usable, in_series & allowed, python, self._request.as_of, prereleases=False)[0]
        try:
            wheel = fetcher.wheel(query, best.version)
        except UnavailableError as error:
            is_unlisted = isinstance(error, NotListedError) and error.is_unknown
            return _Choice(None, f"{known.name} {best.version} cannot be had, since {error}", is_unlisted)
        if not _described(wheel.package, library):
            return _Choice(None, f"{known.name} {best.version} describes none of its modules")
        return _Choice(wheel)

    def _key(self, library: Package) -> tuple[object, ...]:
        request = self._request
        allowed = str(request.allowed_versions(KNOWN_STUBS[library.name].name))
        return "stubs", library.name, library.version, allowed, request.python, request.as_of, request.settings.identity

    def _recall(self, library: Package) -> tuple[_Choice, bool] | None:
        """Last time's choice, and whether it still holds. None if there was none, or its wheel is gone."""
        answer = self._store.recall(self._key(library))
        with suppress(TypeError, ValueError):
            if answer is None:
                return None
            key, reason, is_unlisted, stamp = answer.value
            wheel = self._store.use([key])[0] if key else None
            if key and wheel is None:
                return None
            is_exact = wheel is not None and _has_series_of(library, wheel.package)
            is_fresh = stamp == self._request.settings.stamp and (is_exact or answer.age < DAY)
            return _Choice(wheel, reason, is_unlisted), is_fresh
        return None

    def _remember(self, library: Package, choice: _Choice) -> None:
        answer = (choice.wheel and choice.wheel.key, choice.reason, choice.is_unlisted, self._request.settings.stamp)
        with suppress(OSError):  # The choice holds, even if it cannot be kept.
            self._store.remember(self._key(library), answer)


def _has_series_of(library: Package, stubs: Package) -> bool:
    wanted = max(series_of(Version(library.version)), KNOWN_STUBS[library.name].first_series)
    return series_of(Version(stubs.version)) == wanted
