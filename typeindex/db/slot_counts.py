"""How many slots a module has in a snapshot, as SQL. The `coverage` view and the questions both count with this."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, FromClause, func

from typeindex.db import tables as t


class SlotCounts(NamedTuple):
    """A module's slots, by how well they are typed."""

    typed_slots: ColumnElement[Any]
    any_slots: ColumnElement[Any]
    unannotated_slots: ColumnElement[Any]


def with_counts(source: FromClause, links: FromClause, *, public: bool) -> FromClause:
    """Joins the tables that `slot_counts` reads. `source` must have `ti_module` and either table of links."""
    source = source.outerjoin(t.aliased_count, t.aliased_count.c.set_id == links.c.alias_set_id)
    if not public:
        return source
    return source.outerjoin(t.public_slots, (t.public_slots.c.set_id == links.c.name_set_id) & ~links.c.is_test)


def slot_counts(*, public: bool) -> SlotCounts:
    """The stored counts, with the slots whose alias has an Any moved from typed to Any. A test has no public slots."""
    stored = t.public_slots if public else t.module
    typed, any_, unannotated = (stored.c[name] for name in t.SLOT_COUNTS)
    aliased = func.coalesce(t.aliased_count.c.public_slots if public else t.aliased_count.c.slots, 0)
    return SlotCounts(*(func.coalesce(count, 0) for count in (typed - aliased, any_ + aliased, unannotated)))
