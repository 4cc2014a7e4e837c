"""A set of snapshots, kept as the bits of an integer.

A question numbers the snapshots that it covers from 0, and bit n stands for snapshot n. A set has a meaning only
within that question. Nearly every row of an answer carries one, so they must be cheap: with 500 projects, `&` on two of
these takes a small fraction of the time that it takes on two `set`s.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final, Generic, TypeVar

_Item = TypeVar("_Item")
_and, _or = int.__and__, int.__or__


class SnapshotSet(int):
    """Some of the snapshots that a question covers. `&`, `|` and `-` work as for a `set`, and an empty one is false.

    `SnapshotSet()` is empty. Iterating gives the numbers of its snapshots, in order. `<` and `<=` compare as for
    integers, and do not test for a subset.
    """

    __slots__ = ()

    @classmethod
    def only(cls, number: int) -> "SnapshotSet":
        return cls(1 << number)

    @classmethod
    def up_to(cls, count: int) -> "SnapshotSet":
        """The snapshots numbered 0 to `count` - 1."""
        return cls((1 << count) - 1)

    @classmethod
    def union(cls, sets: Iterable["SnapshotSet"]) -> "SnapshotSet":
        bits = 0
        for each in sets:
            bits = _or(bits, each)
        return cls(bits)

    overlaps = _and
    """`a.overlaps(b)` is true if `a & b` is. It makes no set, and so is several times quicker in a hot loop."""

    def __and__(self, other: "SnapshotSet") -> "SnapshotSet":  # type: ignore[override]
        return self if self == other else SnapshotSet(_and(self, other))

    def __or__(self, other: "SnapshotSet") -> "SnapshotSet":  # type: ignore[override]
        return SnapshotSet(_or(self, other)) if self else other

    def __sub__(self, other: "SnapshotSet") -> "SnapshotSet":  # type: ignore[override]
        return SnapshotSet(_and(self, ~other)) if other else self

    def __iter__(self) -> Iterator[int]:
        assert self >= 0, "a set that comes from ANYWHERE has no end"
        bits = int(self)
        while bits:
            yield (bits & -bits).bit_length() - 1
            bits &= bits - 1

    @property
    def first(self) -> int:
        """The lowest number in the set, or -1 if it is empty."""
        return _and(self, -self).bit_length() - 1

    @property
    def count(self) -> int:
        assert self >= 0, "a set that comes from ANYWHERE has no end"
        return self.bit_count()


NOWHERE: Final = SnapshotSet()
ANYWHERE: Final = SnapshotSet(-1)
"""Holds every snapshot of any question, so `&` with it narrows nothing. It cannot be iterated or counted."""


class BySnapshots(Generic[_Item]):
    """Items that each hold in some snapshots. Those of one project are found without a pass over all the others."""

    def __init__(self, items: Sequence[_Item], snapshots_of: Callable[[_Item], SnapshotSet]) -> None:
        self._items = items
        self._positions: dict[SnapshotSet, list[int]] = defaultdict(list)
        for position, item in enumerate(items):
            self._positions[snapshots_of(item)].append(position)
        self._found: dict[SnapshotSet, list[_Item]] = {}

    def in_any_of(self, snapshots: SnapshotSet) -> Sequence[_Item]:
        """The items that hold in any of the snapshots, in their order."""
        if snapshots not in self._found:
            positions = (each for held in filter(snapshots.overlaps, self._positions) for each in self._positions[held])
            self._found[snapshots] = [self._items[each] for each in sorted(positions)]
        return self._found[snapshots]
