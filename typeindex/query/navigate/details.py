"""What one snapshot knows of a definition beyond its stub."""

from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import Target
from typeindex.model.choices import MODULE
from typeindex.model.text import storable

_MOST_PARTS: Final = 50
_symbol, _module, _link = t.symbol.c, t.module.c, t.snapshot_module.c


class AppliedDecorator(NamedTuple):
    """A decorator as the source has it. `decorator` is its full name, if that is known."""

    text: str
    decorator: str | None
    line: int


class Parent(NamedTuple):
    """A package, module or class that a definition is in."""

    fullname: str
    kind: str | None
    """`module` or `class`; None if the snapshot lacks it."""


class Details(NamedTuple):
    """A definition or a module, in one snapshot."""

    origin: str
    is_test: bool
    is_protocol: bool
    parents: Sequence[Parent]
    """From the top package down."""
    docstring: str | None
    decorators: Sequence[AppliedDecorator]


def prefixes(name: str) -> list[str]:
    """From the first part to the whole name."""
    parts = name.split(".", _MOST_PARTS)
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def details(connection: Connection, snapshot_id: int, target: Target) -> Details:
    is_link = (_link.snapshot_id == snapshot_id) & (_link.module_id == target.module_id)
    link = connection.execute(
        select(t.snapshot_module, _module.name).where(is_link, _module.id == _link.module_id)
    ).one()
    above = prefixes(target.fullname)[:-1]
    held = set(
        connection.scalars(select(_module.name).where(among(_module.name, above), _is_held(_module.id, snapshot_id)))
    )
    classes = known_definitions(connection, (name for name in above if len(name) > len(link.name)), snapshot_id)
    parents = [Parent(name, "class" if name in classes else MODULE if name in held else None) for name in above]
    if target.symbol_id is None:
        return Details(link.origin, link.is_test, False, parents, None, ())
    is_protocol = connection.scalar(select(t.class_.c.is_protocol).where(t.class_.c.id == target.symbol_id))
    source, applied = t.source_symbol.c, t.decorator.c
    written = select(source.docstring).where(source.set_id == link.source_set_id, source.symbol_id == target.symbol_id)
    decorators = select(applied.text, applied.decorator, applied.line).order_by(applied.line, applied.position)
    decorators = decorators.where(applied.set_id == link.code_set_id, applied.symbol_id == target.symbol_id)
    listed = list(map(AppliedDecorator._make, connection.execute(decorators)))
    return Details(link.origin, link.is_test, bool(is_protocol), parents, connection.scalar(written), listed)


def known_definitions(connection: Connection, fullnames: Iterable[str], snapshot_id: int | None) -> set[str]:
    """Those that the snapshot defines, or else some current one."""
    query = select(_symbol.fullname).where(among(_symbol.fullname, map(storable, fullnames)))
    return set(connection.scalars(query.where(_is_held(_symbol.module_id, snapshot_id)).distinct()))


def overload_counts(connection: Connection, fullnames: Iterable[str], snapshot_id: int) -> dict[str, int]:
    """For those of the functions that are overloaded."""
    c = t.signature.c
    query = select(c.fullname, func.count()).where(among(c.fullname, fullnames), c.overload_index.is_not(None))
    rows = connection.execute(query.where(_is_held(c.module_id, snapshot_id)).group_by(c.fullname))
    return {row[0]: row[1] for row in rows}


def _is_held(module_id: ColumnElement[int], snapshot_id: int | None) -> ColumnElement[bool]:
    if snapshot_id is None:
        return exists().where(t.current_module.c.module_id == module_id)
    return exists().where(_link.snapshot_id == snapshot_id, _link.module_id == module_id)
