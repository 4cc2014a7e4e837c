"""What a release offered keeps working. tests/data/interface.txt lists it; lines may be added to it, never changed."""

import pytest
from support import view_digests
from support.interface import not_within, offered_today, read_listing
from support.released import released_view_digests

from typeindex.db.tables import REVISION

UPDATE = "python scripts/update_interface.py"


@pytest.fixture(scope="module")
def offered():
    return offered_today()


def test_nothing_is_taken_away(offered):
    assert not_within(read_listing(), offered) == []


def test_all_that_is_offered_is_listed(offered):
    assert not_within(offered, read_listing()) == [], f"If these are meant to stay for good, run: {UPDATE}"


def test_the_list_keeps_what_was_released(release):
    released = read_listing(release.folder / "interface.txt")
    assert len(released) > 100
    assert not_within(released, read_listing()) == []


def test_columns_have_an_order_and_flags_have_none():
    then = [("view v", ["a", "b"]), ("command c", ["--a", "--b"])]
    assert not_within(then, [("view v", ["a", "b", "c"]), ("command c", ["--b", "--c", "--a"])]) == []
    lost = ["view v: a b", "command c: --a --b"]
    assert not_within(then, [("view v", ["a", "c", "b"]), ("command c", ["--a"])]) == lost
    assert not_within(then, []) == lost


def test_views_change_only_with_a_revision():
    pins = view_digests.pinned()
    assert released_view_digests().items() <= pins.items()
    assert pins.get(REVISION) == view_digests.views_digest(), (
        f"The views' SQL is not what is pinned for revision {REVISION}. If no release has that revision, run: {UPDATE}"
    )


def test_a_released_revision_cannot_be_pinned_anew(tmp_path):
    path = tmp_path / "pins.txt"
    view_digests.pin("0008", {"0007": "released"}, path)
    pins = {"0007": "released", "0008": view_digests.views_digest()}
    assert view_digests.pinned(path) == pins
    with pytest.raises(SystemExit, match="Revision 0007 is released"):
        view_digests.pin("0007", {"0007": "released"}, path)
    assert view_digests.pinned(path) == pins
