"""Chooses one version of each package that is needed, with resolvelib.

A resolver gives all or nothing, and a scan wants all that can be had. So a package that cannot be had is a candidate
that needs nothing. And where no versions go together, the requirement that is furthest from the project is dropped,
and the resolver runs again.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from operator import and_
from typing import Final, NamedTuple

from packaging.version import InvalidVersion, Version
from resolvelib import AbstractProvider, BaseReporter, ResolutionImpossible, ResolutionTooDeep, resolvers
from resolvelib.structs import RequirementInformation

from typeindex.model.facts import Problem
from typeindex.model.text import listed
from typeindex.scan.dependencies.checkouts import Checkout
from typeindex.scan.dependencies.choices import Choice, Choices, Missing
from typeindex.scan.dependencies.errors import UnavailableError
from typeindex.scan.dependencies.fetch import Fetcher
from typeindex.scan.dependencies.records import Resolution, ResolutionRequest
from typeindex.scan.dependencies.store import Wheel
from typeindex.source.declared.needs import (
    NOT_FETCHED,
    AtIndex,
    Need,
    Needs,
    Role,
    conflict_warning,
    index_host,
    warning,
)
from typeindex.source.declared.versions import ANY_VERSION, VersionSet
from typeindex.source.packages import Fetched

_MAX_ROUNDS: Final = 5000
_MAX_OLDER_RELEASES: Final = 300
"""How many older releases are read, in all, to settle conflicts."""
_MAX_OF_ONE_PACKAGE: Final = 100
_MAX_REFUSALS: Final = 5000
"""How many requirements may take part in the conflicts of one search."""


class _Key(NamedTuple):
    """A package, or one of its extras, which the resolver takes for a package that needs the plain one."""

    name: str
    extra: str | None = None


class _Requirement(NamedTuple):
    """A requirement, as the resolver has it."""

    key: _Key
    specifier: VersionSet


class _Candidate(NamedTuple):
    key: _Key
    version: Version | None
    """Its version, or None for what meets any requirement: a checkout, or a package that cannot be had."""

    @property
    def specifier(self) -> VersionSet:
        return VersionSet.parse(f"=={self.version}") if self.version else ANY_VERSION


_Cause = RequirementInformation[_Requirement, _Candidate]


def resolve(request: ResolutionRequest, fetcher: Fetcher, last: Mapping[str, Wheel]) -> Resolution:
    """Chooses and fetches a version of each package. `last` has the wheels that the same requirements got last time."""
    choices = Choices(request, fetcher, last)
    provider = _Provider(request, choices, fetcher)
    needs = [need for need in request.needs.found if need.role in (Role.DECLARED, Role.LOCKED)]
    if any(need.is_auxiliary for need in needs):
        choices.admit_auxiliary(
            provider.fetch(provider.choose_versions([need for need in needs if not need.is_auxiliary]))
        )
    candidates = provider.choose_versions(needs)
    chosen = provider.fetch(candidates)

    asked = [need for need in request.needs.found if need.role is not Role.COVERED or need.group is None]
    asked += [need for candidate in candidates for need in provider.needs_of(candidate)]
    problems = [*provider.problems_of(candidates), *_missing(chosen, asked), *_conflicts(request, chosen, asked)]
    problems += _unknown_indexes(request, fetcher, chosen, choices)
    missing = {name: choice for name, choice in chosen.items() if isinstance(choice, Missing)}
    return Resolution(
        wheels={name: choice for name, choice in chosen.items() if isinstance(choice, Wheel)},
        checkouts={name: choice for name, choice in chosen.items() if isinstance(choice, Checkout)},
        problems=list(dict.fromkeys(problems)),
        notes=list(_notes(request, choices, candidates)),
        by_url=[name for name, choice in missing.items() if choice.is_by_url],
        sought_in_batch=sorted(choices.sought_in_batch),
        fetched=Fetched(
            unlisted=[name for name, choice in missing.items() if choice.is_unlisted],
            unmet={name: choice.reason for name, choice in missing.items() if not choice.is_by_url},
            newest=choices.newest_listed(),
        ),
    )


class _Provider(AbstractProvider[_Requirement, _Candidate, _Key], BaseReporter[_Requirement, _Candidate, _Key]):
    """Tells resolvelib about packages, and hears from it of conflicts."""

    def __init__(self, request: ResolutionRequest, choices: Choices, fetcher: Fetcher) -> None:
        self._request, self._choices, self._fetcher = request, choices, fetcher
        self._read: dict[_Candidate, Needs] = {}
        self._keys_read: set[_Key] = set()
        self._first_seen: dict[str, int] = {}
        self._dropped: set[tuple[str, str]] = set()
        """The names of a package and of one that it needs, where any version of the second will do."""
        self._causes: Sequence[_Cause] = ()
        self._refusals = 0

    def choose_versions(self, needs: Sequence[Need]) -> list[_Candidate]:
        for need in needs:
            self._choices.prepare(need)
        # `Choices` applies the project's own specifiers.
        roots = [wanted for need in needs for wanted in _requirements_for(need, ANY_VERSION)]
        while True:
            self._refusals = 0
            try:
                state = resolvers.Resolution(self, self).resolve(roots, _MAX_ROUNDS + 2 * len(roots))
            except ResolutionImpossible as error:
                self._drop_one(list(error.causes))
            except ResolutionTooDeep:
                self._drop_one(self._causes)
            else:
                return self._reached(roots, state.mapping)

    def _reached(self, roots: Sequence[_Requirement], pins: Mapping[_Key, _Candidate]) -> list[_Candidate]:
        """The pinned candidates that the roots lead to, without what only a discarded version needed.

        resolvelib's own walk recurses for ever in a cycle of those.
        """
        reached: dict[_Key, _Candidate] = {}
        pending = [wanted.key for wanted in roots]
        for key in pending:
            if key not in reached:
                reached[key] = pins[key]
                pending += [wanted.key for wanted in self.get_dependencies(pins[key])]
        return list(reached.values())

    def fetch(self, candidates: Sequence[_Candidate]) -> dict[str, Choice]:
        chosen = {c.key.name: self._fixed(c) or c.version for c in candidates}
        for name, version in chosen.items():
            if isinstance(version, Version):
                self._fetcher.prefetch(partial(self._wheel, name, version))
        return {
            name: self._wheel(name, it) if isinstance(it, Version) else it for name, it in sorted(chosen.items()) if it
        }

    def _wheel(self, name: str, version: Version) -> Wheel | Missing:
        try:
            return self._fetcher.wheel(self._choices.query_for(name), version)
        except UnavailableError as error:
            return Missing.of(error)

    def _fixed(self, candidate: _Candidate) -> Choice | None:
        return self._choices.fixed(candidate.key.name, candidate.specifier)

    def needs_of(self, candidate: _Candidate) -> list[Need]:
        return [need for need in self._needs(candidate).found if need.name not in self._request.needs.own]

    def problems_of(self, candidates: Sequence[_Candidate]) -> list[Problem]:
        return [problem for candidate in candidates for problem in self._needs(candidate).problems]

    def _needs(self, candidate: _Candidate) -> Needs:
        if candidate not in self._read:
            self._read[candidate] = needs = self._read_needs(candidate)
            self._keys_read.add(candidate.key)
            for need in needs.found:
                if (place := needs.place_of(need.name)) != AtIndex(None):
                    self._choices.learn_place(need.name, place)
        return self._read[candidate]

    def _read_needs(self, candidate: _Candidate) -> Needs:
        (name, extra), fixed = candidate.key, self._fixed(candidate)
        needs = Needs(self._request.needs.python)
        if isinstance(fixed, Checkout):
            found = [replace(need, source=f"{name}'s {need.source}") for need in fixed.needs_for(extra)]
            return replace(fixed.needs, found=found, problems=[])
        if isinstance(fixed, Missing) or (self._choices.is_locked_at(name, candidate.version) and not extra):
            return needs
        texts = fixed.package.requirements if fixed else ()
        if fixed is None and candidate.version:
            with suppress(UnavailableError):  # It is told when the wheel is fetched.
                texts = self._fetcher.requirements(self._choices.query_for(name), candidate.version)
        for text in texts:
            needs.add(text, f"{name} {candidate.version}", for_extras=[extra] if extra else ())
        return needs

    def _drop_one(self, causes: Sequence[_Cause]) -> None:
        """Drops a conflicting requirement: one that cannot be met even alone, or else the one that was reached last."""
        droppable = [
            (parent.key.name, wanted)
            for wanted, parent in causes
            if parent and wanted.specifier and parent.key.name != wanted.key.name
        ]
        unmet = [pair for pair in droppable if not self._matches(pair[1].key, [pair[1]])]
        furthest = sorted(droppable, key=lambda pair: -self._first_seen[pair[0]])
        pairs = [(parent, wanted.key.name) for parent, wanted in (*unmet, *furthest)]
        # Without a cause to go by, any requirement that is left may be the one.
        pairs = pairs[:1] or [(c.key.name, need.name) for c in self._read for need in self._read[c].found]
        assert not self._dropped.issuperset(pairs), "requirements without versions cannot conflict"
        self._dropped.update(pairs)

    def _matches(self, key: _Key, wanted: Sequence[_Requirement]) -> list[_Candidate]:
        specifier = reduce(and_, (item.specifier for item in wanted), ANY_VERSION)
        fixed = self._choices.fixed(key.name, specifier)
        if fixed is None:
            return [_Candidate(key, version) for version in self._choices.versions(key.name, specifier)]
        version = None
        with suppress(InvalidVersion):
            version = Version(fixed.package.version) if isinstance(fixed, Wheel) else None
        return [_Candidate(key, version)] if version is None or version in specifier else []

    def identify(self, requirement_or_candidate: _Requirement | _Candidate) -> _Key:
        self._first_seen.setdefault(requirement_or_candidate.key.name, len(self._first_seen))
        return requirement_or_candidate.key

    def get_preference(
        self,
        identifier: _Key,
        resolutions: Mapping[_Key, _Candidate],
        candidates: Mapping[_Key, Iterator[_Candidate]],
        information: Mapping[_Key, Iterator[_Cause]],
        backtrack_causes: Sequence[_Cause],
    ) -> tuple[bool, bool, int]:
        """What leaves no choice comes first, then what was in a conflict, then what is nearest to the project."""
        conflicting = {it.key.name for cause in backtrack_causes for it in (cause.requirement, cause.parent) if it}
        name = identifier.name
        return not self._choices.is_fixed(name), name not in conflicting, self._first_seen[name]

    def find_matches(
        self,
        identifier: _Key,
        requirements: Mapping[_Key, Iterator[_Requirement]],
        incompatibilities: Mapping[_Key, Iterator[_Candidate]],
    ) -> Callable[[], Iterator[_Candidate]]:
        wanted = [item for key in {identifier, _Key(identifier.name)} for item in requirements.get(key, ())]
        refused = set(incompatibilities[identifier])
        found = self._matches(identifier, wanted)[:_MAX_OF_ONE_PACKAGE]
        return lambda: (it for it in found if it not in refused and (it == found[0] or self._may_read(it)))

    def _may_read(self, older: _Candidate) -> bool:
        return older in self._read or len(self._read) - len(self._keys_read) < _MAX_OLDER_RELEASES

    def is_satisfied_by(self, requirement: _Requirement, candidate: _Candidate) -> bool:
        return candidate.version is None or candidate.version in requirement.specifier

    def get_dependencies(self, candidate: _Candidate) -> list[_Requirement]:
        name, needs = candidate.key.name, self.needs_of(candidate)
        found = []
        if candidate.key.extra:
            found.append(_Requirement(_Key(name), candidate.specifier))
        for need in needs:
            self._choices.prepare(need)
            is_free = (name, need.name) in self._dropped or need.name in (name, *self._request.needs.overridden)
            found += _requirements_for(need, ANY_VERSION if is_free else need.specifier)
        return found

    def resolving_conflicts(self, causes: Sequence[_Cause]) -> None:  # type: ignore[override]
        """Ends a search that takes too long. One round may try a hundred releases, so rounds alone do not bound it."""
        self._fetcher.require_time()
        self._causes, self._refusals = list(causes), self._refusals + len(causes)
        if self._refusals > _MAX_REFUSALS:
            raise ResolutionTooDeep(self._refusals)


def _requirements_for(need: Need, specifier: VersionSet) -> list[_Requirement]:
    return [_Requirement(_Key(need.name, extra), specifier) for extra in (None, *sorted(need.extras))]


def _missing(chosen: Mapping[str, Choice], asked: Sequence[Need]) -> Iterator[Problem]:
    for name, choice in chosen.items():
        if isinstance(choice, Missing):
            needs = [need for need in asked if need.name == name]
            first = next((need for need in needs if need.pin), needs[0])
            yield warning(first.source, NOT_FETCHED, f"{first}: {choice.reason}")


def _conflicts(request: ResolutionRequest, chosen: Mapping[str, Choice], asked: Sequence[Need]) -> list[Problem]:
    versions = {name: it.package.version for name, it in chosen.items() if isinstance(it, Wheel)}
    versions |= {name: it.version for name, it in chosen.items() if isinstance(it, Checkout)}
    return conflict_warning((need for need in asked if need.name not in request.needs.overridden), versions)


def _unknown_indexes(
    request: ResolutionRequest, fetcher: Fetcher, chosen: Mapping[str, Choice], choices: Choices
) -> list[Problem]:
    """Warns of the extra indexes that the repository names and pip's configuration does not.

    Where the repository does not say which packages an index is for, only a hash can vouch for one.
    """
    unchecked = [name for name, it in chosen.items() if isinstance(it, Wheel) and not choices.query_for(name).hashes]
    reason = "it also takes packages from {}, which pip's configuration does not name. One that is meant to come from "
    reason += "there is missing, or is a public package of that name"
    indexes = request.needs.extra_indexes.items() if unchecked and not request.any_index else ()
    return [
        warning(source, "unknown_index", reason.format(index_host(index)))
        for index, source in indexes
        if not fetcher.is_configured(index)
    ]


def _notes(request: ResolutionRequest, choices: Choices, candidates: Sequence[_Candidate]) -> Iterator[str]:
    if choices.kept:
        yield f"no index lists {listed(sorted(choices.kept))} any more, so the scan uses what was fetched last time"
    if request.as_of is None:
        return
    plain = [(c.key.name, c.version) for c in candidates if c.version and not c.key.extra]
    releases = {name: release for name, version in plain if (release := choices.release(name, version))}
    day = f"{request.as_of:%Y-%m-%d}"
    if undated := sorted(name for name, release in releases.items() if release.uploaded is None):
        yield f"the index has no dates for {listed(undated)}, so the newest releases stand for those of {day}"
    if later := sorted(
        name for name, release in releases.items() if (release.uploaded or 0) > request.as_of.timestamp()
    ):
        yield f"no release of {listed(later)} would do on {day}, so the scan uses the first that does"
