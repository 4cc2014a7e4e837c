"""A rule is a small function, named as its changes are, described by its docstring and shown by an example."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from typeindex.change.records import Severity

S = TypeVar("S")
Verdict = tuple[Severity, str | None, str | None]
"""The severity, the old text and the new."""
Verdicts = Iterator[Verdict]


class Finding(NamedTuple):
    """What a rule says of a change, before the change has a path."""

    rule: str
    severity: Severity
    old: str | None
    new: str | None


class Example(NamedTuple):
    """Two versions of a module named `lib`, and code that uses it. The tests check and run all three."""

    old: str | None
    """None if there is no such module."""
    new: str | None
    use: str
    """It works with the old version. It fails with the new one, unless the change is compatible."""
    severity: Severity = "breaking"


class RulePage(NamedTuple):
    """What the manual says of a rule."""

    description: str
    example: Example


PAGES: dict[str, RulePage] = {}


def describe(name: str, description: str, example: Example) -> None:
    PAGES[name] = RulePage(" ".join(description.split()), example)


class RuleSet(Generic[S]):
    """The rules for one kind of subject."""

    def __init__(self) -> None:
        self._rules: list[Callable[[S], Iterable[Verdict]]] = []

    def rule(
        self, *, old: str, new: str, use: str, severity: Severity = "breaking"
    ) -> Callable[[Callable[[S], Verdicts]], Callable[[S], Verdicts]]:
        """Adds the decorated function. The arguments are its example."""

        def add(rule: Callable[[S], Verdicts]) -> Callable[[S], Verdicts]:
            self._rules.append(rule)
            describe(rule.__name__, rule.__doc__ or "", Example(old, new, use, severity))
            return rule

        return add

    def apply(self, subject: S) -> list[Finding]:
        return [Finding(rule.__name__, *verdict) for rule in self._rules for verdict in rule(subject)]
