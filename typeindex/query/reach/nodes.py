"""The graph that `reach` searches."""

from enum import IntEnum, auto
from typing import NamedTuple

from typeindex.model.snapshot_sets import SnapshotSet


class Part(IntEnum):
    """What of a name a node stands for."""

    DEFINITION = auto()
    """A function that runs, a variable that is read, or a class that is made or handed on."""
    GROUP = auto()
    """A group of commands that is told to choose one, as opposed to the group's own function."""
    TOP_LEVEL = auto()
    """A module's own statements."""
    IMPORT = auto()
    """The import of a module, which runs its statements and those of all that it imports."""
    KEEPING = auto()
    """A module that keeps something for later. Importing it does not run that."""
    MAIN = auto()
    """The body of a module's `if __name__ == "__main__"`."""


class Node(NamedTuple):
    name: str
    part: Part = Part.DEFINITION


class Step(NamedTuple):
    """An edge into some node, in the `projects` that have it."""

    caller: Node
    kind: str
    location: str
    """`path:line`, or empty if no line makes the edge."""
    is_certain: bool
    projects: SnapshotSet
    needs_tests: bool = False
    """It exists only while tests run: a test sets it up, or it leads to a test's own override or namesake."""
