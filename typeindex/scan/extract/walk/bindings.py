"""Which of the statements that bind a name may be in force at a place, as far as the nesting of blocks tells."""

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


class Binding(NamedTuple, Generic[T]):
    """One statement that binds a name, with what the name may then stand for."""

    branch: Branch
    meanings: tuple[T, ...]


def in_force(bindings: Sequence[Binding[T]], here: Branch) -> tuple[list[T], bool]:
    """What a name may stand for after these bindings, and whether one of them is sure to have run."""
    for position in reversed(range(len(bindings))):
        if (sure := bindings[position].branch).holds(here):
            since = (binding for binding in bindings[position:] if sure.holds(binding.branch))
            return [meaning for binding in since for meaning in binding.meanings], True
    return [meaning for binding in bindings for meaning in binding.meanings], False
