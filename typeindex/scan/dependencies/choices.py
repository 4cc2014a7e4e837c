"""Decides what a project may get for each package, before versions are weighed against each other.

Most packages have a list of releases. Others have one thing or nothing: a pinned version, a checkout, an archive in
the repository, or a reason why they cannot be had.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_
from pathlib import Path
from typing import Final, Self

from packaging.version import Version

from typeindex.errors import InputError
from typeindex.model.text import listed
from typeindex.scan.dependencies.checkouts import Checkout
from typeindex.scan.dependencies.errors import NotListedError, UnavailableError
from typeindex.scan.dependencies.fetch import Fetcher, PackageQuery
from typeindex.scan.dependencies.records import ResolutionRequest
from typeindex.scan.dependencies.releases import Release, acceptable
from typeindex.scan.dependencies.store import Wheel
from typeindex.source.declared.needs import AtIndex, AtPath, Need, Place, Role, index_host, is_described
from typeindex.source.declared.requirements import release_in
from typeindex.source.declared.versions import ANY_VERSION, VersionSet
from typeindex.source.files import is_folder, names_in

_RULED_OUT: Final = "the constraints in pip's configuration rule it out"


@dataclass(frozen=True)
class Missing:
    """Why a package cannot be had."""

    reason: str
    is_by_url: bool = False
    is_unlisted: bool = False
    """No index has any release of it."""

    @classmethod
    def of(cls, error: UnavailableError) -> Self:
        return cls(str(error), is_unlisted=isinstance(error, NotListedError) and error.is_unknown)


Choice = Wheel | Checkout | Missing


class Choices:
    """The options for each package in one resolution.

    `last` has the wheels that the same requirements got last time.
    """

    def __init__(self, request: ResolutionRequest, fetcher: Fetcher, last: Mapping[str, Wheel]) -> None:
        self._request, self._fetcher, self._last = request, fetcher, last
        self._places: dict[str, Place] = dict(request.needs.places)
        self._asked = _by_name(n for n in request.needs.found if n.role is not Role.COVERED and not n.is_auxiliary)
        self._extra_indexes = [it for it in request.needs.extra_indexes if it not in request.needs.auxiliary_indexes]
        self._pip_constraints = _by_name(request.pip_constraints.found)
        self._fixed: dict[str, Choice | None] = {request.given.package.name: request.given} if request.given else {}
        self._limits: dict[str, VersionSet] = {}
        self._listed: dict[str, Sequence[Release]] = {}
        self.sought_in_batch: set[str] = set()
        """The names for which a checkout would have served."""
        self.kept: set[str] = set()
        """The names that have last time's wheel, since no index lists them any more."""

    def asked_of(self, name: str) -> Sequence[Need]:
        """The project's own requirements on a package, the most important first."""
        return self._asked.get(name, ())

    def is_locked_at(self, name: str, version: Version | None) -> bool:
        """Whether a lock has the package in that version, and so lists what it needs."""
        return any(need.role is Role.LOCKED and need.allows(version or "") for need in self.asked_of(name))

    def learn_place(self, name: str, place: Place) -> None:
        """Notes where a dependency says that a package comes from, unless the project itself asks for the package."""
        if name not in self._asked and name not in self._fixed:
            self._places.setdefault(name, place)

    def admit_auxiliary(self, chosen: Mapping[str, Choice]) -> None:
        """Lets the needs of examples and docs count from now on. They cannot change what is `chosen`."""
        self._asked = _by_name(need for need in self._request.needs.found if need.role is not Role.COVERED)
        self._extra_indexes = list(self._request.needs.extra_indexes)
        self._fixed, self._limits = dict(chosen), {}

    def is_fixed(self, name: str) -> bool:
        return self._fixed.get(name) is not None

    def prepare(self, need: Need) -> None:
        """Starts to fetch what `fixed` and `releases` will need."""
        name = need.name
        if name in self._fixed or (self._request.prefers_checkouts and name in self._request.batch):
            return
        if isinstance(self._place(name), AtIndex) and not self._refusal(name):
            if pin := self._pin(name):
                self._fetcher.prefetch(partial(self._pinned, name, pin))
            else:
                self._fetcher.prefetch(partial(self._prefetch_requirements, name, need.specifier))

    def fixed(self, name: str, specifier: VersionSet) -> Choice | None:
        """The one thing that a package can be, or None if there are releases to choose from.

        `specifier` is that of the requirement that leads here.
        """
        if name not in self._fixed:
            if (pin := specifier.pin) and self._is_indirect_from_index(name) and self._stored(name, pin):
                return None  # A pin that is in the store needs no list of releases.
            self._fixed[name] = self._decide(name)
        return self._fixed[name]

    def versions(self, name: str, specifier: VersionSet) -> list[Version]:
        """The versions of a package that the project and `specifier` allow, the best first."""
        if (pin := specifier.pin) and not self.asked_of(name) and self._stored(name, pin):
            return [pin] if pin in specifier and self._is_permitted(name, pin) else []
        return [release.version for release in self._releases(name, specifier & self._limit(name))]

    def release(self, name: str, version: Version) -> Release | None:
        """What the indexes say of a version that was chosen among others."""
        return next((release for release in self._listed.get(name, ()) if release.version == version), None)

    def newest_listed(self) -> dict[str, str]:
        """The newest version that the indexes have of each package that was chosen among the releases of all."""
        untied = (name for name in sorted(self._listed) if self.query_for(name).tied_to is None)
        return {name: str(self._listed[name][0].version) for name in untied}

    def query_for(self, name: str) -> PackageQuery:
        place, request = self._place(name), self._request
        index = place.index if isinstance(place, AtIndex) else None
        if index and request.any_index and not self._fetcher.is_configured(index):
            index = None
        pin = self._pin(name)
        hashed = (need.hashes for need in self.asked_of(name) if need.hashes and need.pin == pin)
        preferred = tuple(filter(self._fetcher.is_configured, self._extra_indexes)) if index is None else ()
        return PackageQuery(name, index, next(hashed, frozenset()), preferred)

    def _place(self, name: str) -> Place:
        return (
            self._places.get(name)
            or self._request.pip_constraints.places.get(name)
            or self._request.needs.place_of(name)
        )

    def _is_indirect_from_index(self, name: str) -> bool:
        is_replaced = self._request.prefers_checkouts and name in self._request.batch
        return not (self.asked_of(name) or is_replaced) and isinstance(self._place(name), AtIndex)

    def _stored(self, name: str, pin: Version) -> bool:
        return self._fetcher.stored(self.query_for(name), pin) is not None

    def _decide(self, name: str) -> Choice | None:
        place = self._place(name)
        if self._request.prefers_checkouts and isinstance(checkout := self._from_batch(name), Checkout):
            return checkout
        try:
            if isinstance(place, AtIndex):
                return self._from_index(name)
            if isinstance(place, AtPath) and place.is_allowed:
                return self._from_disk(name, place.path)
            how = "a path outside the repository" if isinstance(place, AtPath) else "URL or path"
            missing = Missing(f"it is given by {how}, which is not followed, and typeindex builds nothing", True)
        except UnavailableError as error:
            if isinstance(error, NotListedError) and name in self._last:
                self.kept.add(name)
                return self._last[name]
            missing = Missing.of(error)
        found = self._from_batch(name)
        return Missing(f"{missing.reason}; {found.reason}") if isinstance(found, Missing) else found or missing

    def _from_batch(self, name: str) -> Checkout | Missing | None:
        self.sought_in_batch.add(name)
        folders = self._request.batch.get(name, ())
        if len(folders) > 1:
            return Missing(f"{len(folders)} checkouts have its name: {', '.join(map(str, folders[:3]))}")
        with suppress(UnavailableError):
            return self._checkout(name, folders[0]) if folders else None
        return None

    def _checkout(self, name: str, folder: Path) -> Checkout:
        checkout = Checkout(name, folder, self._request.needs.python)
        with suppress(InputError):
            if checkout.files:
                return checkout
        raise UnavailableError("its folder has no Python files to import")

    def _from_disk(self, name: str, path: Path) -> Wheel | Checkout:
        if not is_folder(path):
            return self._fetcher.local(path, self.query_for(name))
        archives = {file: found[1] for file in names_in(path) if (found := release_in(file)) and found[0] == name}
        if not archives or {"pyproject.toml", "setup.py"} & set(names_in(path)):
            return self._checkout(name, path)
        allowed = [file for file in archives if all(need.allows(archives[file]) for need in self.asked_of(name))]
        if not allowed:
            raise UnavailableError(f"the folder of links has only {listed(sorted(archives))}")
        best = max(allowed, key=lambda file: (archives[file], file.endswith(".whl")))
        if (path / best).is_symlink():
            raise UnavailableError(f"{best} is a link, which is not followed")
        return self._fetcher.local(path / best, self.query_for(name))

    def _from_index(self, name: str) -> Wheel | None:
        if refusal := self._refusal(name):
            raise UnavailableError(refusal)
        if pin := self._pin(name):
            return self._pinned(name, pin)
        query = self.query_for(name)
        releases = self._fetcher.releases(query)
        if not releases:
            raise NotListedError(query.tied_to, is_unknown=True)
        specifier = self.asked_of(name)[0].specifier if self.asked_of(name) else ANY_VERSION
        if self._releases(name, specifier):
            self._listed[name] = releases
            return None
        if not (matching := [r for r in releases if r.version in specifier]):
            raise UnavailableError(f"no release matches. The newest is {releases[0].version}")
        if not any(release.runs_on([self._request.needs.python]) for release in matching):
            raise UnavailableError(f"no release that matches runs on Python {self._request.needs.python}")
        is_ruled_out = not any(self._is_permitted(name, release.version) for release in matching)
        raise UnavailableError(_RULED_OUT if is_ruled_out else "the releases that match were yanked")

    def _refusal(self, name: str) -> str | None:
        query = self.query_for(name)
        if query.tied_to is None or query.hashes or self._fetcher.is_configured(query.tied_to):
            return None
        remedy = "Pass" if is_described(query.tied_to) else "Add that index to pip's, or pass"
        return (
            f"the repository takes it from {index_host(query.tied_to)}, which pip's configuration does not name, and "
            f"elsewhere a stranger may hold the name. {remedy} `any_index=True`"
        )

    def _pinned(self, name: str, pin: Version) -> Wheel:
        if not self._is_permitted(name, pin):
            raise UnavailableError(_RULED_OUT)
        return self._fetcher.wheel(self.query_for(name), pin)

    def _pin(self, name: str) -> Version | None:
        """The project's first pin that all its more important requirements allow."""
        asked = self.asked_of(name)
        pins = ((place, need.pin) for place, need in enumerate(asked))
        return next((pin for place, pin in pins if pin and all(need.allows(pin) for need in asked[:place])), None)

    def _limit(self, name: str) -> VersionSet:
        """The versions that the project's requirements allow, ignoring each that conflicts with more important ones."""
        if name not in self._limits:
            limit = ANY_VERSION
            for need in self.asked_of(name):
                limit = narrower if self._releases(name, narrower := limit & need.specifier) else limit
            self._limits[name] = limit
        return self._limits[name]

    def _releases(self, name: str, specifier: VersionSet) -> list[Release]:
        permitted = reduce(and_, (need.specifier for need in self._pip_constraints.get(name, ())), specifier)
        return acceptable(
            self._fetcher.releases(self.query_for(name)),
            permitted,
            self._request.needs.python,
            self._request.as_of,
            prereleases=self._fetcher.settings.allows_prereleases,
        )

    def _is_permitted(self, name: str, version: Version) -> bool:
        return all(need.allows(version) for need in self._pip_constraints.get(name, ()))

    def _prefetch_requirements(self, name: str, specifier: VersionSet) -> None:
        for version in self.versions(name, specifier)[:1]:
            self._fetcher.requirements(self.query_for(name), version)


def _by_name(needs: Iterable[Need]) -> dict[str, list[Need]]:
    """Groups needs by their package. An auxiliary project's needs come last."""
    found = defaultdict(list)
    for need in sorted(needs, key=lambda need: need.is_auxiliary):
        found[need.name].append(need)
    return dict(found)
