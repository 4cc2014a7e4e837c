"""Two releases of a small application and a scanned library, with each trap of the schema's page in them."""

from datetime import UTC, datetime

from support.git import commit, repository
from support.indexes import install_into

BOOKS = """\
import os.path
from dataclasses import dataclass
from typing import Any, Optional, overload

import abacus
from . import errors

LIMIT: int = 10
RATE = 0.5

@dataclass
class Entry:
    note: Any
    amount: Optional[ int ] = None

class Book:
    def __init__(self, name: "str", shelf=None):
        self.entries: list[Entry] = []

    @property
    def size(self) -> int:
        return len(self.entries) + abacus.add(1)

@overload
def find(key: int) -> Entry: ...
@overload
def find(key: str) -> Entry | None: ...
def find(key): ...

def _load(path, extra: dict[str, Any]):
    text = "# noqa"
    try:
        with open(os.path.join(path, text)) as file:  # type: ignore[attr-defined, misc]  # noqa: E501,F841
            return file
    except (OSError, errors.Lost) as error:
        raise ValueError(str(error)) from KeyError()

async def wait(other: Book) -> str:
    await wait(other)
    return 1
"""
FILES = {
    "pyproject.toml": "[project]\nname = 'ledger'\ndependencies = ['abacus']",
    "ledger/__init__.py": "from ledger.books import Book",
    "ledger/errors.py": "class Lost(Exception): ...  # type: ignore",
    "ledger/books.py": BOOKS,
    "tests/test_books.py": "def test_book(book):\n    raise ValueError(book)  # noqa",
}
LATER = {"ledger/books.py": BOOKS.replace("Optional[ int ]", "int | None").replace("key: str", "key: bytes")}
ABACUS = {"abacus/py.typed": "", "abacus/__init__.py": "def add(number: int) -> int:\n    raise ValueError()"}
NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


def fill(index, folder):
    site = folder / "env/site-packages"
    install_into(site, "abacus", "1", ABACUS)
    checkout = repository(folder / "ledger", FILES)
    index.scan(checkout, env=site, label="v1", at=NOON)
    commit(checkout, LATER, date="2024-06-01T00:00:00Z")
    index.scan(checkout, env=site, label="v2", at=NOON)
    index.scan(package="abacus", env=site, label="1", at=NOON)


ANSWERS = {
    # name, shelf; key twice; path, extra; other.
    "annotated-parameters": [("abacus", 1, 1, 100.0), ("ledger", 7, 5, 71.4)],
    # `__init__`, size, find twice and wait are public, and `_load` is not.
    "annotated-by-visibility": [("abacus", True, 1, 1), ("ledger", False, 1, 0), ("ledger", True, 5, 4)],
    # LIMIT, note, amount and entries; RATE.
    "annotated-variables": [("ledger", 4, 1, 0)],
    "explicit-any": [("ledger", 1)],
    "unannotated-returns": [("ledger", "ledger.books.Book.__init__", 17), ("ledger", "ledger.books._load", 30)],
    "own-functions": [("ledger", 5)],
    # len, add, open, join, ValueError, str, KeyError and wait.
    "call-counts": [("abacus", 1), ("ledger", 8)],
    "calls-of -p name=KeyError": [("ledger", "ledger/books.py", 36, 43, "ledger.books._load")],
    "calls-of -p name=open": [("ledger", "ledger/books.py", 33, 14, "ledger.books._load")],
    "calls-by-package": [("builtins", 5, 1), ("abacus", 1, 1), ("ledger", 1, 1), ("posixpath", 1, 1)],
    "changed-annotations -p project=ledger": [("ledger.books.find", 1, "key", "str", "bytes")],
    "changed-annotations -p project=ledger -p old=v2": [],
    "changed-annotations -p project=ledger -p old=v0": [("no snapshot of ledger has the label v0", *[None] * 4)],
    # Slots: 5 variables, 3 of `__init__`, size, 2 of find, 3 of `_load` and 2 of wait. Not typed: note and extra have
    # an Any, and shelf, path and the result of `_load` have no type.
    "metrics-over-time": [
        ("abacus", "2025-03-01T12:00:00Z", "1", 2, 2, 2, 0, 0),
        ("ledger", "2024-01-01T00:00:00Z", "v1", 42, 16, 11, 1, 5),
        ("ledger", "2024-06-01T00:00:00Z", "v2", 42, 16, 11, 1, 5),
    ],
    "per-thousand-lines": [("abacus", 2, 0, 0, 0), ("ledger", 42, 23.8, 119.0, 47.6)],
    "optional-over-time": [
        ("abacus", "2025-03-01T12:00:00Z", "1", 0, 0),
        ("ledger", "2024-01-01T00:00:00Z", "v1", 1, 1),
        ("ledger", "2024-06-01T00:00:00Z", "v2", 0, 2),
    ],
    "ignores-by-code": [(None, 1, 1), ("attr-defined", 1, 1), ("misc", 1, 1)],
    "swallowed-exceptions": [],  # Its one handler raises. tests/scan/test_constructs.py has one that passes.
    "raised-and-caught": [
        ("abacus", "builtins.ValueError", 1, 0),
        ("ledger", "builtins.ValueError", 1, 0),
        ("ledger", "builtins.OSError", 0, 1),
        ("ledger", "ledger.errors.Lost", 0, 1),
    ],
    "typed-packages": [("abacus", "inline", 1)],
}
"""The answers of recipes, counted in the sources above."""
