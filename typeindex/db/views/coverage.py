"""The view of how much of each module is typed. Ingest has done the counting."""

from collections.abc import Iterator
from typing import Final

from typeindex.db.slot_counts import slot_counts, with_counts
from typeindex.db.views.common import Col, Links, View

_MEANINGS: Final = {
    "typed_slots": "whose type has no Any in it, nor in the target of an alias that it names",
    "any_slots": "whose type has an Any at any depth, also through an alias, or is erased by a decorator",
    "unannotated_slots": "that have no annotation, and no type that mypy inferred",
}


def _counts(whose: str, *, public: bool) -> Iterator[Col]:
    prefix = "public_" if public else ""
    typed, any_, unannotated = counts = slot_counts(public=public)
    yield Col(f"{prefix}slots", typed + any_ + unannotated, f"The parameters, returns and variables of {whose}.")
    for (name, meaning), count in zip(_MEANINGS.items(), counts, strict=True):
        yield Col(prefix + name, count, f"Those {meaning}.")


def coverage(links: Links) -> View:
    return links.view(
        "coverage",
        "a module, with its slots counted; overloads count once, and `self` and generated members do not",
        with_counts(links.source, links.table, public=True),
        *_counts("the module", public=False),
        *_counts("its definitions that have a `public_name`, unless it is a test", public=True),
        Col(
            "has_resolved_aliases",
            links.c.alias_set_id.is_not(None),
            "False in a snapshot that typeindex 0.2 or older made, which counts every alias as typed.",
        ),
    )
