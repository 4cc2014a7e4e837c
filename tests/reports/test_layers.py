"""The order of a graph's nodes, against reachability worked out by brute force."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from typeindex.reports.layers import layers

NODES = "abcdefg"
EDGES = st.tuples(st.sampled_from(NODES), st.sampled_from(NODES)).filter(lambda edge: edge[0] != edge[1])


@given(st.dictionaries(EDGES, st.integers(1, 9), max_size=12))
def test_groups_are_the_cycles_and_edges_between_them_point_forwards(weights):
    reaches = {*weights, *zip(NODES, NODES, strict=True)}
    for via in NODES:
        reaches |= {(a, b) for a in NODES for b in NODES if (a, via) in reaches and (via, b) in reaches}
    groups = layers(NODES, weights)
    cycles = {frozenset(b for b in NODES if {(a, b), (b, a)} <= reaches) for a in NODES}
    assert sorted(map(sorted, groups)) == sorted(map(sorted, cycles))
    place = {node: number for number, group in enumerate(groups) for node in group}
    assert all(place[start] <= place[end] for start, end in weights)


def test_the_light_edge_of_a_cycle_points_backwards():
    assert layers("abc", {("c", "b"): 9, ("b", "a"): 9, ("a", "c"): 1}) == [["c", "b", "a"]]


def test_a_long_chain_needs_no_recursion():
    nodes = [f"{number:04}" for number in range(3000)]
    assert layers(nodes, dict.fromkeys(pairwise(nodes), 1)) == [[node] for node in nodes]
