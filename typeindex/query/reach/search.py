"""Searches backwards from some nodes, for all projects at once, and keeps the best path from each node."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.reach.graph import Graph
from typeindex.query.reach.nodes import Node, Step


class Cost(NamedTuple):
    """How good a path is. Less is better."""

    possible_steps: int
    steps: int


class _Way(NamedTuple):
    """The next node on a node's way to the target, in some projects. A target itself has none."""

    projects: SnapshotSet
    callee: Node | None
    step: Step | None


class Search:
    """Finds the path with the fewest possible steps, and of those a shortest.

    The graph must have explored the targets. Without `under_test`, it takes no step that exists only while tests run.
    """

    def __init__(self, graph: Graph, targets: Mapping[Node, SnapshotSet], *, under_test: bool) -> None:
        self.met: dict[Node, SnapshotSet] = {}
        """The projects in which each node leads to a target."""
        self._ways: dict[Node, list[tuple[Cost, _Way]]] = defaultdict(list)
        offers: dict[Cost, list[tuple[Node, _Way]]] = defaultdict(list)
        offers[Cost(0, 0)] = [(node, _Way(projects, None, None)) for node, projects in targets.items()]
        while offers:
            cost = min(offers)
            level = self._accept(cost, offers.pop(cost))
            certain, possible = (Cost(cost.possible_steps + more, cost.steps + 1) for more in (0, 1))
            # In the order of the names, so that of several equal paths both databases give the same one.
            for callee in sorted(level):
                for step in graph.steps[callee]:
                    new = (step.projects & level[callee]) - self.met.get(step.caller, NOWHERE)
                    if new and (under_test or not step.needs_tests):
                        offers[certain if step.is_certain else possible].append((step.caller, _Way(new, callee, step)))

    def _accept(self, cost: Cost, offers: list[tuple[Node, _Way]]) -> dict[Node, SnapshotSet]:
        """Takes each way in the projects where its node has none yet, and gives those."""
        level: dict[Node, SnapshotSet] = {}
        for node, way in offers:
            known = self.met.get(node, NOWHERE)
            if new := way.projects - known:
                self.met[node] = known | new
                level[node] = level.get(node, NOWHERE) | new
                self._ways[node].append((cost, way._replace(projects=new)))
        return level

    def cost(self, node: Node, project: SnapshotSet) -> Cost | None:
        """None if the node leads to no target in that project."""
        return next((cost for cost, way in self._ways.get(node, ()) if way.projects & project), None)

    def certain_in(self, node: Node) -> SnapshotSet:
        """The projects in which a certain path leads from the node to a target."""
        return SnapshotSet.union(way.projects for cost, way in self._ways[node] if not cost.possible_steps)

    def path(self, node: Node, project: SnapshotSet) -> Iterator[tuple[Step, Node]]:
        """The steps from a node to a target in one project, each with the node that it leads to."""
        while True:
            _, callee, step = next(way for _, way in self._ways[node] if way.projects & project)
            if callee is None or step is None:
                return
            yield step, callee
            node = callee
