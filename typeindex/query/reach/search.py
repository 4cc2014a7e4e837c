"""Searches backwards from some nodes, for all projects at once, and keeps a shortest path from each node."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.reach.graph import Graph
from typeindex.query.reach.nodes import Node, Step


class _Way(NamedTuple):
    """The next node on a node's way to the target, in some projects. A target itself has none."""

    projects: SnapshotSet
    callee: Node | None
    step: Step | None


class Search:
    """A breadth-first search. With `certain_only` it takes no uncertain edge."""

    def __init__(self, graph: Graph, targets: Mapping[Node, SnapshotSet], *, certain_only: bool) -> None:
        self.met: dict[Node, SnapshotSet] = dict(targets)
        """The projects in which each node leads to a target."""
        self._ways: dict[Node, list[_Way]] = defaultdict(list)
        for node, projects in targets.items():
            self._ways[node].append(_Way(projects, None, None))
        frontier = dict(targets)
        while frontier:
            graph.load(frontier)
            level, frontier = frontier, {}
            # In the order of the names, so that of several shortest paths both databases give the same one.
            for callee in sorted(level):
                for step in graph.steps[callee]:
                    known = self.met.get(step.caller, NOWHERE)
                    if (step.is_certain or not certain_only) and (new := (step.projects & level[callee]) - known):
                        self.met[step.caller] = known | new
                        frontier[step.caller] = frontier.get(step.caller, NOWHERE) | new
                        self._ways[step.caller].append(_Way(new, callee, step))

    def path(self, node: Node, project: SnapshotSet) -> Iterator[tuple[Step, Node]]:
        """The steps from a node to a target in one project, each with the node that it leads to."""
        while True:
            _, callee, step = next(way for way in self._ways[node] if way.projects & project)
            if callee is None or step is None:
                return
            yield step, callee
            node = callee
