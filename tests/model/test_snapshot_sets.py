from hypothesis import given
from hypothesis import strategies as st

from typeindex.model.snapshot_sets import ANYWHERE, NOWHERE, SnapshotSet

numbers = st.sets(st.integers(0, 600), max_size=8)


def of(members):
    return SnapshotSet.union(map(SnapshotSet.only, members))


@given(numbers, numbers)
def test_it_behaves_as_a_set(left, right):
    for found, expected in ((of(left) & of(right), left & right), (of(left) | of(right), left | right)):
        assert (list(found), found.count, bool(found)) == (sorted(expected), len(expected), bool(expected))
    assert list(of(left) - of(right)) == sorted(left - right)
    assert bool(of(left).overlaps(of(right))) != left.isdisjoint(right)
    assert of(left).first == min(left, default=-1)


@given(numbers)
def test_the_whole_and_the_empty_set(members):
    assert list(ANYWHERE & of(members)) == list(NOWHERE | of(members)) == sorted(members)
    assert list(SnapshotSet.up_to(601) & (ANYWHERE - of(members))) == sorted(set(range(601)) - members)
