"""Which of the statements that bind a name may be in force at a place, as far as their order and nesting tell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


@dataclass(slots=True, eq=False)
class Branch:
    """A block that may run or not: an arm of an `if`, a loop's body, a function's body. The module has no parent."""

    parent: Branch | None = None

    def holds(self, other: Branch | None) -> bool:
        if self.parent is None:
            return True
        while other is not None and other is not self:
            other = other.parent
        return other is self


class Moment(NamedTuple):
    """When a name is bound or read, as seen from the scope that owns it."""

    branch: Branch
    loop: Branch | None
    time: int
    """How many bindings the walk had met. For code in an inner function, when it met that function."""
    is_in_inner_function: bool
    """Whether the code is in an inner function, and so may run at any later time."""


class Binding(NamedTuple, Generic[T]):
    """One statement that binds a name, with what the name may then stand for."""

    moment: Moment
    meanings: tuple[T, ...]


def in_force(bindings: Sequence[Binding[T]], read: Moment) -> tuple[list[T], bool]:
    """What a name may stand for where it is read, and whether one of the bindings is sure to have run by then."""
    sure, since = None, bindings
    for position in reversed(range(len(bindings))):
        bound = bindings[position].moment
        if bound.time <= read.time and not bound.is_in_inner_function and bound.branch.holds(read.branch):
            sure, since = bound.branch, bindings[position:]
            break
    possible = (each for each in since if _may_precede(each.moment, read, sure))
    return [meaning for binding in possible for meaning in binding.meanings], sure is not None


def _may_precede(bound: Moment, read: Moment, sure: Branch | None) -> bool:
    """Whether a binding may run before a read.

    `sure` is the branch of the last binding that has surely run. One outside it belongs to another way through.
    """
    if bound.is_in_inner_function:
        return True
    if sure and not sure.holds(bound.branch):
        return False
    return bound.time <= read.time or read.is_in_inner_function or bool(read.loop and read.loop.holds(bound.branch))
