"""What tells bots apart in the default store, which they share."""

import json
import logging
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from arklex_search.config.bot import BotConfig
from arklex_search.conversations.schema import conversations, spending, turns

logger = logging.getLogger("arklex_search")


def name_of(config: BotConfig, db: sa.Connection) -> str:
    if config.path:
        return str(config.path.resolve())
    outline = " ".join([config.role, *(worker.name for worker in config.workers)]).strip()
    # Python objects differ from run to run, so only their kind counts.
    settings = config.model_dump(exclude={"limits", "server"}, exclude_defaults=True)
    text = json.dumps(settings, sort_keys=True, default=_lasting_form)
    name = f"{outline} #{sha256(text.encode()).hexdigest()[:12]}"
    _adopt(db, outline, name)  # the first release named it by the outline alone
    similar = conversations.c.bot.startswith(f"{outline} #", autoescape=True)
    namesakes = db.scalars(sa.select(conversations.c.bot).where(similar).distinct()).all()
    if namesakes and name not in namesakes:
        logger.warning(
            "This bot has no stored conversations. "
            "If only its config changed, set server.name to %s",
            " or ".join(map(repr, namesakes)),
        )
    return name


def _adopt(db: sa.Connection, former: str, name: str) -> None:
    """Take over what is stored under another name, unless this bot has anything of its own."""
    tables = (conversations, turns, spending)

    def used(bot: str) -> bool:
        return any(db.execute(t.select().filter_by(bot=bot).limit(1)).first() for t in tables)

    for table in tables if used(former) and not used(name) else ():
        db.execute(table.update().filter_by(bot=former).values(bot=name))


def _lasting_form(value: Any) -> str:
    if isinstance(value, Path | re.Pattern):
        return str(value)
    return f"{getattr(value, '__name__', type(value).__name__)} {getattr(value, 'base_url', '')}"
