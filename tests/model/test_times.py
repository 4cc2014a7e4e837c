"""A time is read right, or refused."""

from datetime import UTC, datetime

import pytest

from typeindex.errors import InputError
from typeindex.model.times import parse_time

AFTERNOON = [
    "2025-03-01T14:30:00Z",
    "20250301T1430",
    "Sat Mar 1 15:30:00 2025 +0100",
    "Sat, 1 Mar 2025 09:30:00 -0500",
    "2025-03-01 15:30:00 +0100",
    "1740839400",
    "@1740839400 +0100",
    "1.3.2025, 14:30",
    "2025/3/1 2:30 PM",
    "2025/3/1 14:30 PM",
    "March 1, 2025 14:30 UTC",
]
REFUSED = [
    *("2025-03-01T14.30", "2025-03-01T14:30.5", "1 Mar 2025 14.30", "2025-03-01+02:00", "2025030114"),
    "1 Mar 2025 14:30 15:30",
    *("01/02/2025", "1/2/25", "2025-13-01", "2025", "2025-03", "March 2025", "1 March", "14:30", "Monday", ""),
    *("2025-03-01 14:30 CST", "2025-03-01 14:30 GMT+3", "2025-03-01 14:30 Europe/Paris"),
]


@pytest.mark.parametrize("text", AFTERNOON)
def test_a_moment(text):
    assert parse_time(text) == datetime(2025, 3, 1, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize("text", ["20250325", "25/3/2025", "3/25/2025", "25.03.2025", "25-Mar-2025"])
def test_a_day(text):
    assert parse_time(text) == datetime(2025, 3, 25, tzinfo=UTC)


@pytest.mark.parametrize("text", REFUSED)
def test_nothing_is_guessed(text):
    with pytest.raises(InputError, match="Write it as"):
        parse_time(text)
