"""What a snapshot was made from and by which rules, and more of what mypy knows of a class."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _add_flag(table: str, name: str) -> None:
    op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))


def upgrade() -> None:
    op.add_column("ti_snapshot", sa.Column("inputs", TEXT))
    op.add_column("ti_snapshot", sa.Column("rules", TEXT))
    op.add_column("ti_snapshot", sa.Column("git_commit", TEXT))
    _add_flag("ti_snapshot", "is_library")
    _add_flag("ti_snapshot_module", "is_test")
    _add_flag("ti_current_module", "is_test")
    _add_flag("ti_class", "is_closed")
    _add_flag("ti_class", "transforms_heirs")
    op.add_column("ti_field", sa.Column("alias", TEXT))
