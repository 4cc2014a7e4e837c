"""However large an answer is, its reply is small, and says what it lacks."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from typeindex import InputError
from typeindex.mcp.replies import MOST_CHARACTERS, Findings, as_json, reply

TEXTS = st.builds(
    lambda piece, times: piece * times,
    st.sampled_from(["a", "é\n", '"', "\x01"]),
    st.sampled_from([0, 9, 700, 30_000]),
)
VALUES = st.one_of(
    st.none(), st.integers(), TEXTS, st.builds(lambda text, n: [text[:90]] * n, TEXTS, st.integers(0, 40))
)


def replied(found, offset=0, limit=30):
    return reply(found, offset, limit, "Narrow it.", "Ask for less.")


@settings(max_examples=40)
@given(TEXTS, VALUES, st.sampled_from([1, 3, 100]), st.sampled_from([1, 4]), st.sampled_from([0, 20]))
def test_a_reply_is_bounded_and_is_cut_unless_it_is_whole(text, value, width, height, notes):
    rows = [[value] * width] * height
    got = replied(Findings([text] * width, rows, [f"{n}{text}" for n in range(notes)]))
    assert len(as_json(got.model_dump())) <= MOST_CHARACTERS
    assert got.rows
    assert got.total == height
    assert got.is_cut == (got.rows != rows)


def test_pages_join_up():
    rows = [[n, "x" * 300] for n in range(200)]
    read = []
    while (page := replied(Findings(["n", "text"], rows), len(read), 500)).is_cut:
        read += page.rows
        assert f"of 200. For the next ones, set `offset` to {len(read)}. Narrow it." in page.notes[-1]
        assert page.notes[-1].startswith("Cut by its size")
    assert read
    assert read + page.rows == rows
    assert "past the last row" in replied(Findings(["n", "text"], rows), 200).notes[0]


def test_a_long_list_keeps_its_first_items():
    projects = tuple(f"p{n}" for n in range(500))
    got = replied(Findings(["projects"], [[projects]] * 30))
    assert got.rows == [[[*projects[:5], "[cut: 495 more]"]]] * 30
    assert got.is_cut
    assert got.notes == ["Values of projects end at a [cut: ...] mark. Ask for less."]


def test_no_text_is_cut_where_all_of_it_fits():
    rows = [["x" * 15_000], ["y"], ["z"]]
    assert replied(Findings(["stub"], rows)).rows == rows


def test_too_many_columns_are_refused():
    with pytest.raises(InputError, match="101 columns"):
        replied(Findings(["n"] * 101, []))
