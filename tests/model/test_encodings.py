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


@pytest.mark.parametrize("fallback", [None, "cp1252"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_with_a_byte_order_mark(codec, fallback):
    for text in texts():
        assert decode_text(f"\ufeff{text}".encode(codec), "file", fallback) == text


@pytest.mark.parametrize("fallback", [None, "cp1252"])
def test_utf_8_needs_no_byte_order_mark(fallback):
    for text in texts():
        assert decode_text(text.encode(), "file", fallback) == text


@pytest.mark.parametrize("fallback", [None, "cp1252"])
@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_wide_encoding_without_a_byte_order_mark_is_refused(codec, fallback):
    # Only a zero byte shows that a file is in one.
    for text in ["中\npath\n", *(text for text in texts() if text[0] <= "\xff")]:
        with pytest.raises(InputError, match=r"file: .*UTF-16 .*without a byte order mark; save it as UTF-8"):
            decode_text(text.encode(codec), "file", fallback)


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_an_empty_file_is_empty_text(codec):
    assert decode_text("".encode(codec), "file", "cp1252") == ""


def test_damaged_utf_16_is_not_taken_for_the_western_code_page():
    with pytest.raises(InputError, match="file: it is not valid UTF-16"):
        decode_text("path".encode("utf-16")[:-1], "file", "cp1252")


def test_the_western_code_page_is_read_only_on_request():
    for text in texts():
        if max(text) == "é":
            assert decode_text(text.encode("cp1252"), "file", "cp1252") == text
            with pytest.raises(InputError, match="file: it is not valid UTF-8"):
                decode_text(text.encode("cp1252"), "file")
