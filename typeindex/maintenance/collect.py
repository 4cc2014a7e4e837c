"""Frees the modules, sets and types that no snapshot holds."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, Final

from sqlalchemy import Column, Connection, Table, delete, exists, select

from typeindex.db import tables as t
from typeindex.db.facts import FACT_KINDS
from typeindex.db.sql import among
from typeindex.db.writer import PRUNE_COUNTER, Writer

_link = t.snapshot_module.c
_CHILDREN: Final[dict[Table, tuple[Column[Any], ...]]] = {
    t.signature: (t.argument.c.signature_id,),
    t.class_: (t.base.c.class_id, t.mro.c.class_id, t.field.c.class_id),
    t.symbol: (t.type_parameter.c.symbol_id, t.any_slot.c.symbol_id),
    t.cross_ref: (),
}


def collect(writer: Writer) -> tuple[int, int]:
    """Deletes the rows that no snapshot holds. Returns the numbers of modules and of types that it deleted."""
    connection = writer.connection
    modules = connection.scalars(select(t.module.c.id).where(~exists().where(_link.module_id == t.module.c.id))).all()
    freed = _free_sets(connection) + len(modules)
    _forget_names(connection, modules)
    for table, children in _CHILDREN.items():
        for column in children:
            connection.execute(
                delete(column.table).where(column.in_(select(table.c.id).where(among(table.c.module_id, modules))))
            )
        _delete(connection, table.c.module_id, modules)
    _delete(connection, t.module.c.id, modules)
    types = _free_types(connection) if modules else 0
    if freed:
        writer.advance(PRUNE_COUNTER)  # Tells the ingests under way to look again.
    return len(modules), types


def _delete(connection: Connection, column: Column[Any], values: Collection[int]) -> int:
    return connection.execute(delete(column.table).where(among(column, values))).rowcount if values else 0


def _values(connection: Connection, column: Column[Any]) -> set[int]:
    return set(connection.scalars(select(column).where(column.is_not(None)).distinct()))


def _free_sets(connection: Connection) -> int:
    freed = 0
    for kind in FACT_KINDS:
        held = _values(connection, kind.link)
        unheld = {table: _values(connection, table.c.set_id) - held for table in kind.tables}
        owner = kind.tables[0]
        for table in kind.details:
            owners = select(owner.c.id).where(among(owner.c.set_id, unheld[owner]))
            connection.execute(delete(table).where(table.c[0].in_(owners)))
        freed += sum(_delete(connection, table.c.set_id, set_ids) for table, set_ids in unheld.items())
    return freed


def _forget_names(connection: Connection, modules: Collection[int]) -> None:
    """Deletes each memo in `ti_naming` that refers to a freed module or set. A memo goes as a whole."""
    held, gone = _values(connection, _link.name_set_id), set(modules)
    rows = connection.execute(select(t.naming))
    _delete(
        connection,
        t.naming.c.inputs,
        {inputs for inputs, module, set_id in rows if module in gone or set_id not in held},
    )


def _free_types(connection: Connection) -> int:
    reached: set[int] = set()
    for table in t.metadata.tables.values():
        for column in table.columns if table not in (t.type_arg, t.type_mention) else ():
            if column.info["refers"] == t.type_.name:
                reached |= _values(connection, column)
    args = defaultdict(list)
    for type_id, arg_id in connection.execute(select(t.type_arg.c.type_id, t.type_arg.c.arg_id)):
        args[type_id].append(arg_id)
    new = reached
    while new := {arg for type_id in new for arg in args[type_id]} - reached:
        reached |= new
    unused = _values(connection, t.type_.c.id) - reached
    for column in (t.type_arg.c.type_id, t.type_mention.c.type_id, t.type_.c.id):
        _delete(connection, column, unused)
    return len(unused)
