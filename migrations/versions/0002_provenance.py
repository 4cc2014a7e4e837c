"""What a snapshot was made from, and by which rules."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("ti_snapshot", sa.Column("inputs", TEXT))
    op.add_column("ti_snapshot", sa.Column("rules", TEXT))
