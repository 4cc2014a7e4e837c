"""Subclasses as the lines of a tree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from typeindex.query.records import Subclass


class Branch(NamedTuple):
    """A line of a tree. `guides` are the strokes that lead to its name."""

    guides: str
    depth: int
    name: str
    location: str | None

    @property
    def text(self) -> str:
        return f"{self.guides}{self.name}  {self.location or ''}".rstrip()


def branches(classes: Sequence[Subclass]) -> Iterator[Branch]:
    """Draws the classes as a tree. One with several bases in the tree stands under the first."""
    children: dict[str, dict[str, Subclass]] = defaultdict(dict)
    for found in classes:
        children[found.base][found.fullname] = found
    drawn = set()

    def under(base: str, indent: str, depth: int) -> Iterator[Branch]:
        # Across snapshots, two classes can each be a base of the other.
        listed = [] if base in drawn else list(children[base].values())
        drawn.add(base)
        for found in listed:
            is_last = found is listed[-1]
            guides = indent + ("└── " if is_last else "├── ")
            yield Branch(guides, depth, found.public_name or found.fullname, found.location)
            yield from under(found.fullname, indent + ("    " if is_last else "│   "), depth + 1)

    below = {found.fullname for found in classes}
    for root in sorted(children, key=lambda base: (base in below, base)):
        if root not in drawn:
            yield from (Branch("", 0, root, None), *under(root, "", 1))
