"""Chooses one wheel for each package that is needed, directly or through other wheels.

pip's resolver gives all or nothing. Here the earlier of two requirements wins a conflict, and the rest go on.
"""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from typeindex.model.facts import Problem
from typeindex.scan.dependencies.fetch import Fetcher
from typeindex.scan.dependencies.needs import NOT_FETCHED, Need, Needs, pinned_version, warning
from typeindex.scan.dependencies.store import NoWheel, Wheel

_MAX_ROUNDS: Final = 60
_MAX_OLDER_RELEASES: Final = 8
"""How many are tried, in all, to settle conflicts."""
_BY_URL: Final = "it is given by URL or path, which is not followed, and typeindex builds nothing"


@dataclass(frozen=True)
class Resolution:
    """The chosen wheels by name, and what is missing or at odds."""

    wheels: dict[str, Wheel]
    problems: list[Problem]
    conflicts: list[Need]
    by_url: dict[str, str]
    """The packages that were left out since they are given by URL, each with what asks for it."""
    pinned: frozenset[str]


def resolve(needs: Needs, fetcher: Fetcher, given: Wheel | None = None) -> Resolution:
    """`given` is taken for its package, whatever is asked."""
    resolver = _Resolver(needs, fetcher, given)
    best = latest = resolver.settle([])
    limits: list[Need] = []
    # The newest release of a package may need more than the project allows, where an older one does not.
    for _ in range(_MAX_OLDER_RELEASES):
        movable = {_label(wheel): wheel for name, wheel in latest.wheels.items() if name not in latest.pinned}
        culprit = next((movable[need.source] for need in latest.conflicts if need.source in movable), None)
        if culprit is None or (version := _version(culprit)) is None:
            break
        name = culprit.distribution.name
        limits.append(Need(name, SpecifierSet(f"<{version.public}"), "", is_constraint=True))
        latest = resolver.settle(limits)
        if latest.wheels.get(name) in (None, culprit):
            break
        if len(latest.conflicts) < len(best.conflicts) and len(latest.problems) <= len(best.problems):
            best = latest
    return best


class _Resolver:
    """Fetches in rounds, since a wheel's own requirements are known only when it is there."""

    def __init__(self, needs: Needs, fetcher: Fetcher, given: Wheel | None) -> None:
        self._needs = needs
        self._fetcher = fetcher
        self._given = {given.distribution.name: given} if given else {}
        self._answers: dict[tuple[str, SpecifierSet], Wheel | NoWheel] = {}
        self._requirements: dict[tuple[Wheel, frozenset[str]], Needs] = {}

    def settle(self, limits: Sequence[Need]) -> Resolution:
        chosen: dict[str, Wheel | NoWheel] = dict(self._given)
        for _ in range(_MAX_ROUNDS):
            wanted, lists = self._walk(chosen, limits)
            before, questions = dict(chosen), {}
            for name in wanted.keys() - self._given.keys():
                specifier = self._specifier(name, wanted[name])
                if not _satisfies(chosen.get(name), specifier):
                    questions[name] = specifier
            new = {name: asked for name, asked in sorted(questions.items()) if (name, asked) not in self._answers}
            self._answers |= {(name, new[name]): answer for name, answer in self._fetcher.fetch(new).items()}
            chosen |= {name: self._answers[name, specifier] for name, specifier in questions.items()}
            if not new and chosen == before:
                break
        return self._judge(chosen, wanted, lists)

    def _walk(
        self, chosen: Mapping[str, Wheel | NoWheel], limits: Sequence[Need]
    ) -> tuple[dict[str, list[Need]], list[Needs]]:
        """What is asked of each package, the nearest to the project first, and the lists that ask it."""
        wanted: dict[str, list[Need]] = defaultdict(list)
        lists = {id(self._needs): self._needs}
        queue = deque([*self._needs.found, *limits])
        while queue:
            need = queue.popleft()
            if need.name in self._needs.local or need.name in self._needs.by_url:
                continue
            wanted[need.name].append(need)
            wheel = chosen.get(need.name)
            if isinstance(wheel, Wheel) and not need.is_locked and not need.is_constraint:
                further = self._requirements_of(wheel, need.extras)
                if id(further) not in lists:
                    lists[id(further)] = further
                    queue.extend(further.found)
        needed = {name: asked for name, asked in wanted.items() if not all(need.is_constraint for need in asked)}
        return needed, list(lists.values())

    def _requirements_of(self, wheel: Wheel, extras: frozenset[str]) -> Needs:
        if (wheel, extras) not in self._requirements:
            needs = self._requirements[wheel, extras] = Needs(self._needs.python)
            for text in wheel.requirements:
                needs.add(text, _label(wheel), extras=extras)
            # A path in a wheel's metadata is none of the project's.
            needs.by_url |= dict.fromkeys(sorted(needs.local), _label(wheel))
        return self._requirements[wheel, extras]

    def _specifier(self, name: str, needs: Sequence[Need]) -> SpecifierSet:
        """Joins the requirements, but for those that are known not to go with earlier ones."""
        joined = SpecifierSet()
        for need in needs:
            if (pin := pinned_version(need.specifier)) and joined.contains(pin, prereleases=True):
                return SpecifierSet(f"=={pin}")
            if not pin:
                narrower = joined & need.specifier
                if not (joined and isinstance(self._answers.get((name, narrower)), NoWheel)):
                    joined = narrower
        return joined

    def _judge(
        self, chosen: Mapping[str, Wheel | NoWheel], wanted: Mapping[str, list[Need]], lists: Sequence[Needs]
    ) -> Resolution:
        wheels, conflicts = {}, []
        problems = [problem for needs in lists for problem in needs.problems]
        for name, needs in sorted(wanted.items()):
            answer = chosen.get(name, NoWheel("its requirements did not settle"))
            if isinstance(answer, NoWheel):
                asked = f"{name}{self._specifier(name, needs)}"
                problems.append(warning(needs[0].source, NOT_FETCHED, f"{asked}: {answer.reason}"))
                continue
            wheels[name] = answer
            conflicts += [need for need in needs if not _satisfies(answer, need.specifier)]
        problems += _conflict_warning(conflicts, wheels)
        present = wheels.keys() | self._needs.local
        by_url = {name: source for needs in lists[::-1] for name, source in needs.by_url.items() if name not in present}
        problems += [warning(source, NOT_FETCHED, f"{name}: {_BY_URL}") for name, source in by_url.items()]
        pinned = {name for name, needs in wanted.items() if pinned_version(self._specifier(name, needs))}
        return Resolution(wheels, list(dict.fromkeys(problems)), conflicts, by_url, frozenset({*pinned, *self._given}))


def _conflict_warning(conflicts: Sequence[Need], wheels: Mapping[str, Wheel]) -> list[Problem]:
    """At most one, since the projects of a monorepo can differ in dozens of pins. Ranges matter more than pins."""
    unmet: dict[str, Need] = {}
    for need in sorted(conflicts, key=lambda need: pinned_version(need.specifier) is not None):
        unmet.setdefault(need.name, need)
    if not unmet:
        return []
    first = next(iter(unmet.values()))
    used = [f"{_label(wheels[name])} for {need.specifier}" for name, need in unmet.items()]
    return [warning(first.source, "dependency_conflict", f"requirements conflict, so the scan uses {'; '.join(used)}")]


def _label(wheel: Wheel) -> str:
    return " ".join(wheel.distribution)


def _version(wheel: Wheel) -> Version | None:
    try:
        return Version(wheel.distribution.version)
    except InvalidVersion:
        return None


def _satisfies(answer: Wheel | NoWheel | None, specifier: SpecifierSet) -> bool:
    if not isinstance(answer, Wheel):
        return False
    version = _version(answer)
    return version is None or specifier.contains(version, prereleases=True)
