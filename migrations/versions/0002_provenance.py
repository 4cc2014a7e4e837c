"""What a snapshot was made from and by which rules, and more of what mypy knows of a class."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("ti_snapshot", sa.Column("inputs", TEXT))
    op.add_column("ti_snapshot", sa.Column("rules", TEXT))
    for flag in ("is_closed", "transforms_heirs"):
        op.add_column("ti_class", sa.Column(flag, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("ti_field", sa.Column("alias", TEXT))
