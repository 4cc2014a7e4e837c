from hypothesis import given
from hypothesis import strategies as st

from typeindex.model.snapshot_sets import ANYWHERE, NOWHERE, BySnapshots, SnapshotSet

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


few = st.sets(st.integers(0, 5), max_size=3)


@given(st.lists(few), st.lists(few))
def test_items_are_found_by_their_snapshots_in_order(held, asked):
    items = list(enumerate(held))
    by_snapshots = BySnapshots(items, lambda item: of(item[1]))
    for wanted in asked:
        assert by_snapshots.in_any_of(of(wanted)) == [item for item in items if item[1] & wanted]
