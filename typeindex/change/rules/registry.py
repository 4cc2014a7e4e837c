"""A rule is a small function, named as its changes are and described by its docstring."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from typeindex.change.records import Severity

S = TypeVar("S")
Verdict = tuple[Severity, str | None, str | None]
"""The severity, the old text and the new."""
Verdicts = Iterator[Verdict]

DESCRIPTIONS: dict[str, str] = {}


class Finding(NamedTuple):
    """What a rule says of a change, before the change has a path."""

    rule: str
    severity: Severity
    old: str | None
    new: str | None


class RuleSet(Generic[S]):
    """The rules for one kind of subject."""

    def __init__(self) -> None:
        self._rules: list[Callable[[S], Iterable[Verdict]]] = []

    def add(self, rule: Callable[[S], Verdicts]) -> Callable[[S], Verdicts]:
        self._rules.append(rule)
        DESCRIPTIONS[rule.__name__] = " ".join((rule.__doc__ or "").split())
        return rule

    def apply(self, subject: S) -> list[Finding]:
        return [Finding(rule.__name__, *verdict) for rule in self._rules for verdict in rule(subject)]
