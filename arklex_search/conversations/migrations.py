"""From each format of the store to the next. A step never changes once it is released."""

from collections.abc import Callable

import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations


def _add_feedback_actions_and_handoffs(op: Operations) -> None:
    def text(name: str, primary_key: bool = False) -> sa.Column[str]:
        return sa.Column(name, sa.Text, primary_key=primary_key, nullable=False)

    for name in ("answer_id", "rating", "comment"):
        op.add_column("arklex_turns", sa.Column(name, sa.Text))
    op.create_index("arklex_turns_by_answer", "arklex_turns", ["answer_id"])
    op.create_index("arklex_turns_by_time", "arklex_turns", ["bot", "created"])
    op.create_table(
        "arklex_actions",
        text("bot", True),
        text("key", True),
        *map(text, ["conversation", "user_id"]),
        sa.Column("created", sa.DateTime, nullable=False),
        text("record"),
    )
    op.create_index("arklex_actions_by_conversation", "arklex_actions", ["bot", "conversation"])
    op.create_table(
        "arklex_handoffs",
        text("bot", True),
        text("conversation", True),
        *map(text, ["id", "key_name", "user_id", "worker"]),
        sa.Column("is_open", sa.Boolean, nullable=False),
    )
    op.create_index("arklex_handoffs_by_id", "arklex_handoffs", ["id"], unique=True)
    op.create_table(
        "arklex_deliveries",
        sa.Column("id", sa.Integer, primary_key=True),
        *map(text, ["bot", "handoff", "body"]),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due", sa.Float, nullable=False),
    )


_STEPS: dict[int, Callable[[Operations], None]] = {1: _add_feedback_actions_and_handoffs}


def upgrade(db: sa.Connection, found: int, wanted: int) -> None:
    """Within the caller's transaction, so that it is done whole or not at all."""
    operations = Operations(MigrationContext.configure(db))
    for version in range(found, wanted):
        _STEPS[version](operations)
