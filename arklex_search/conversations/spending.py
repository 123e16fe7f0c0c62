"""What is spent each day, by each owner and in all, and the caps on it."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import sqlalchemy as sa

from arklex_search.config.serving import DailyCap
from arklex_search.conversations.records import OverLimit, Owner
from arklex_search.core.types import Usage

EVERYONE = Owner(key="*")
_ADD = sa.text(
    """INSERT INTO arklex_spending AS old (bot, day, key_name, user_id, searches, tokens)
    VALUES (:bot, :day, :key, :user, :searches, :tokens)
    ON CONFLICT (bot, day, key_name, user_id) DO UPDATE
    SET searches = old.searches + excluded.searches, tokens = old.tokens + excluded.tokens
    RETURNING searches, tokens"""
).bindparams(sa.bindparam("day", type_=sa.Date))


@dataclass
class Bill:
    """One turn's spending. Its methods block, within the caller's transaction."""

    bot: str
    owner: Owner
    usage: Usage
    reserved: int = 0
    day: date = field(default_factory=lambda: datetime.now(UTC).date())

    def reserve(self, db: sa.Connection, total: DailyCap, each: DailyCap) -> None:
        """Count a search before it is made, so that simultaneous turns cannot all pass a cap."""
        for who, cap, whose in ((EVERYONE, total, "this bot's"), (self.owner, each, "your")):
            searches, tokens = self._add(db, who, 1, 0)
            for what, spent in (("searches", searches - 1), ("tokens", tokens)):
                if (most := getattr(cap, what)) is not None and spent >= most:
                    midnight = datetime.combine(self.day + timedelta(days=1), time(), UTC)
                    wait = (midnight - datetime.now(UTC)).total_seconds()
                    raise OverLimit(f"{whose} daily cap of {most:,} {what} is used up", wait)
        self.reserved = 1

    def charge(self, db: sa.Connection) -> None:
        searches = self.usage.searches - self.reserved
        tokens = self.usage.prompt_tokens + self.usage.completion_tokens
        for who in (EVERYONE, self.owner) if searches or tokens else ():
            self._add(db, who, searches, tokens)

    def _add(self, db: sa.Connection, who: Owner, searches: int, tokens: int) -> Any:
        row = {"bot": self.bot, "day": self.day, "searches": searches, "tokens": tokens}
        return db.execute(_ADD, row | vars(who)).one()
