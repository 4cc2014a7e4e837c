"""Text comes back as the plain codecs wrote it, however short or odd it is."""

import random

import pytest

from typeindex.errors import InputError
from typeindex.model.encodings import decode_text

ALPHABETS = ["abc ,\n", "abcdefgh é", "日本語中a", "ab\x01\x1b", "é"]


def texts():
    chance = random.Random(1)
    for _ in range(300):
        start = chance.choice(["", "a", "path\n", "SELECT name FROM modules -- "])
        yield start + "".join(chance.choices(chance.choice(ALPHABETS), k=chance.choice([1, 3, 20])))


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("is_western", [False, True])
def test_with_a_byte_order_mark(codec, is_western):
    for text in texts():
        assert decode_text(f"\ufeff{text}".encode(codec), "file", may_be_western=is_western) == text


@pytest.mark.parametrize("is_western", [False, True])
def test_utf_8_needs_no_byte_order_mark(is_western):
    for text in texts():
        assert decode_text(text.encode(), "file", may_be_western=is_western) == text


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("is_western", [False, True])
def test_a_wide_encoding_without_a_byte_order_mark_is_refused(codec, is_western):
    # Only a zero byte shows that a file is in one.
    for text in ["中\npath\n", *(text for text in texts() if text[0] <= "\xff")]:
        with pytest.raises(InputError, match=r"file: .*UTF-16 .*without a byte order mark; save it as UTF-8"):
            decode_text(text.encode(codec), "file", may_be_western=is_western)


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_an_empty_file_is_empty_text(codec, mark):
    assert decode_text(mark.encode(codec), "file") == ""


def test_damaged_utf_16_is_not_taken_for_the_western_code_page():
    with pytest.raises(InputError, match="file: it is damaged"):
        decode_text("path".encode("utf-16")[:-1], "file", may_be_western=True)


def test_the_western_code_page_is_read_only_on_request():
    for text in texts():
        if max(text) == "é":
            assert decode_text(text.encode("cp1252"), "file", may_be_western=True) == text
            with pytest.raises(InputError, match="file: it is not valid UTF-8"):
                decode_text(text.encode("cp1252"), "file")


def test_a_file_that_is_marked_as_utf_8_is_not_taken_for_the_western_code_page():
    with pytest.raises(InputError, match="not valid UTF-8"):
        decode_text("a,£\n".encode("utf-8-sig") + b"caf\xe9", "f", may_be_western=True)


def test_a_line_that_was_appended_in_utf_16_does_not_cost_the_file():
    assert decode_text(b"click\n" + "rich".encode("utf-16-le"), "file").replace("\0", "") == "click\nrich"


def test_a_byte_that_the_western_code_page_lacks_costs_no_accent():
    assert decode_text(b"caf\xe9 \x81", "file", may_be_western=True).startswith("café ")


@pytest.mark.parametrize(
    "data", ["café".encode() + b"\xff", "café".encode("utf-8-sig") + b"\xff", "日本".encode("shift-jis"), b"\xe9\x81"]
)
def test_what_is_not_unicode_is_never_garbled_silently(data):
    with pytest.raises(InputError, match="file: it is not valid UTF-8"):
        decode_text(data, "file")
