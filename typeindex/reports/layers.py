"""Puts the nodes of a directed graph in an order in which few edges point backwards."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

Weights = Mapping[tuple[str, str], int]
"""The weight of each edge, by its start and its end."""


def layers(nodes: Iterable[str], weights: Weights) -> list[list[str]]:
    """Groups of nodes that all reach each other, so one of several nodes is a cycle.

    An edge between two groups always points forwards. Within a group, the light edges are left to point backwards.
    """
    forwards, backwards = defaultdict(list), defaultdict(list)
    for start, end in sorted(weights, reverse=True):
        forwards[start].append(end)
        backwards[end].append(start)
    # Kosaraju's algorithm, which finds the groups in just this order.
    seen: set[str] = set()
    finished = [node for root in sorted(nodes, reverse=True) for node in _depth_first(root, forwards, seen)]
    seen.clear()
    groups = [list(_depth_first(root, backwards, seen)) for root in reversed(finished) if root not in seen]
    return [_untangled(group, forwards, backwards, weights) for group in groups]


def _depth_first(root: str, edges: Mapping[str, Sequence[str]], seen: set[str]) -> Iterator[str]:
    """Each node that is not yet `seen`, after all that it leads to."""
    stack = [] if root in seen else [(root, iter(edges[root]))]
    seen.add(root)
    while stack:
        following = next((node for node in stack[-1][1] if node not in seen), None)
        if following is None:
            yield stack.pop()[0]
        else:
            seen.add(following)
            stack.append((following, iter(edges[following])))


def _untangled(
    group: Sequence[str],
    forwards: Mapping[str, Sequence[str]],
    backwards: Mapping[str, Sequence[str]],
    weights: Weights,
) -> list[str]:
    """Orders the nodes of a cycle. Next is always the one that the rest need least, against how much it needs them."""
    left = set(group)
    needed = Counter({node: sum(weights[start, node] for start in backwards[node] if start in left) for node in left})
    needs = Counter({node: sum(weights[node, end] for end in forwards[node] if end in left) for node in left})
    order = []
    while left:
        node = min(left, key=lambda node: (needed[node] / (needs[node] + 1), node))
        left.remove(node)
        order.append(node)
        needed.subtract({end: weights[node, end] for end in forwards[node]})
        needs.subtract({start: weights[start, node] for start in backwards[node]})
    return order
