"""The view of how much of each module is typed. Ingest has done the counting."""

from collections.abc import Iterator
from typing import Final

from sqlalchemy import Table, func

from typeindex.db import tables as t
from typeindex.db.views.common import Col, Links, View

_MEANINGS: Final = {
    "typed_slots": "whose type has no Any in it; an alias is not followed",
    "any_slots": "whose type has an Any at any depth, or is erased by a decorator",
    "unannotated_slots": "that have no annotation, and no type that mypy inferred",
}


def _counts(table: Table, prefix: str, whose: str) -> Iterator[Col]:
    typed, any_, unannotated = counts = [func.coalesce(table.c[name], 0) for name in _MEANINGS]
    yield Col(f"{prefix}slots", typed + any_ + unannotated, f"The parameters, returns and variables of {whose}.")
    for (name, meaning), count in zip(_MEANINGS.items(), counts, strict=True):
        yield Col(prefix + name, count, f"Those {meaning}.")


def coverage(links: Links) -> View:
    return links.view(
        "coverage",
        "a module, with its slots counted; overloads count once, and `self` and generated members do not",
        links.source.outerjoin(t.public_slots, (t.public_slots.c.set_id == links.c.name_set_id) & ~links.c.is_test),
        *_counts(t.module, "", "the module"),
        *_counts(t.public_slots, "public_", "its definitions that have a `public_name`, unless it is a test"),
    )
