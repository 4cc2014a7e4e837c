"""Small pieces of SQL that readers and writers share."""

import hashlib
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, bindparam, false


def among(column: ColumnElement[Any], values: Iterable[Any]) -> ColumnElement[bool]:
    """`IN`, for any number of values. Written into the statement, they escape the limits on parameters."""
    listed = sorted(set(values))
    if not listed:
        return false()
    return column.in_(bindparam(None, listed, type_=column.type, expanding=True, literal_execute=True))


def content_id(text: str) -> int:
    """An id that every writer derives alike, without asking the others."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
