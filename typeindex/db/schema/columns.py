"""The types of columns, and the shorthand in which the tables are declared.

Foreign keys would triple the time of a load, so a column only notes what it `refers` to, and `db verify` checks it.
"""

from datetime import UTC, datetime
from typing import Any, Final

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)
from sqlalchemy.types import TypeEngine

SLOT_COUNTS: Final = ("typed_slots", "any_slots", "unannotated_slots")

metadata = MetaData()

# PostgreSQL must sort bytewise, as SQLite does.
TEXT: Final = Text().with_variant(Text(collation="C"), "postgresql")
# In SQLite only a primary key spelled INTEGER is the row id itself.
ID: Final = BigInteger().with_variant(Integer(), "sqlite")


class UtcTime(TypeDecorator[datetime]):
    """A time in UTC. On SQLite it is ISO 8601 text, so that it prints and compares as it does on PostgreSQL."""

    impl = DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text() if dialect.name == "sqlite" else DateTime(timezone=True)

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | str | None:
        if value is None or dialect.name != "sqlite":
            return value
        return value.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"

    def process_result_value(self, value: Any, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        moment: datetime = datetime.fromisoformat(value) if isinstance(value, str) else value
        return moment.astimezone(UTC)


def _column(
    name: str, type_: TypeEngine[Any], *, key: bool = False, null: bool = False, refers: str | None = None
) -> Column[Any]:
    return Column(name, type_, primary_key=key, nullable=null, autoincrement=False, info={"refers": refers})


def _id(name: str = "id", refers: str | None = None, *, key: bool = False, null: bool = False) -> Column[Any]:
    return _column(name, ID, key=key or name == "id", null=null, refers=refers)


def _text(name: str, *, key: bool = False, null: bool = False) -> Column[Any]:
    return _column(name, TEXT, key=key, null=null)


def _int(name: str, *, key: bool = False, null: bool = False) -> Column[Any]:
    return _column(name, Integer(), key=key, null=null)


def _flags(*names: str) -> list[Column[Any]]:
    return [_column(name, Boolean()) for name in names]


def _added_flags(*names: str) -> list[Column[Any]]:
    """Flags that are false in the rows that were stored before their migration."""
    return [Column(name, Boolean(), nullable=False, server_default=false(), info={"refers": None}) for name in names]


def _derived(name: str, older: str) -> Column[Any]:
    """Declares a text column that its migration fills in.

    `older` is the SQL that gives its value in an older SQLite file that is read without an upgrade.
    """
    return Column(name, TEXT, nullable=True, info={"refers": None, "older": older})


def _slot_counts() -> list[Column[Any]]:
    return [_int(name) for name in SLOT_COUNTS]


def _table(name: str, row: str, *columns: Column[Any]) -> Table:
    has_row_id = [column.name for column in columns if column.primary_key] == ["id"]
    return Table(name, metadata, *columns, info={"row": row}, sqlite_with_rowid=has_row_id)
