"""Between stored conversations and the people who take them over."""

import asyncio
import logging
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

from arklex_search.config.bot import Phrase
from arklex_search.conversations.handoffs import Handoff, Handoffs, OwedEvent
from arklex_search.conversations.records import StoredTurn, UnknownHandoff
from arklex_search.conversations.store import Store, Tail
from arklex_search.conversations.writer import Writer
from arklex_search.core.bot import Bot
from arklex_search.core.inputs import checked_message
from arklex_search.core.turn import Turn
from arklex_search.core.types import Answer
from arklex_search.dialogue.channel import transcript
from arklex_search.dialogue.webhook import Webhook, event
from arklex_search.errors import ArklexError
from arklex_search.text.plain import one_line
from arklex_search.workers.handoff import HandoffWorker

POLL_SECONDS = 2
_TRANSCRIPT_TURNS = 200
logger = logging.getLogger("arklex_search")


class Desk:
    def __init__(self, bot: Bot, store: Store, writer: Callable[[], Writer]) -> None:
        self._bot, self._store, self._writer = bot, store, writer
        self.handoffs = Handoffs(store)
        self.workers = {
            name: worker
            for name, worker in bot.workers.items()
            if isinstance(worker, HandoffWorker) and worker.options.webhook
        }
        """Those that have a webhook."""

    def of(self, tail: Tail) -> Handoff | None:
        """Once the bot has no webhook, nobody would hear the user, so the bot answers again."""
        return self.handoffs.find(conversation=tail.row_id) if self.workers else None

    async def request(self, tail: Tail, webhook: Webhook, turn: Turn) -> bool:
        """Whether the webhook took the conversation at once. If not, it is tried again."""

        def owe() -> OwedEvent:
            turns = self._store.tail(tail.conversation, tail.owner, _TRANSCRIPT_TURNS).turns
            said = transcript([each for turn in turns for each in turn.as_messages()], turn)
            handoff = self.handoffs.begin(tail, webhook.name)
            return self.handoffs.owe(
                handoff, event("handoff.requested", said | _about(handoff, tail))
            )

        owed = await self._writer().run(owe)
        if taken := await webhook.send(owed.body):
            await self._writer().written(partial(self._delivered, owed, None))
        return taken

    async def forward(self, handoff: Handoff, message: str) -> Answer:
        """The bot's whole part in a turn while a person has the conversation."""
        body = event("handoff.message", _about(handoff.id, handoff.tail) | {"message": message})
        await self._attempt(await self._writer().run(partial(self.handoffs.owe, handoff.id, body)))
        return Answer(text="", worker=handoff.worker, handoff=True)

    def find(self, handoff_id: str) -> Handoff:
        if handoff := handoff_id.isalnum() and self.handoffs.find(id=handoff_id):
            return handoff
        raise UnknownHandoff(handoff_id)

    def reply(self, handoff_id: str, text: str, name: str) -> None:
        handoff, text = self.find(handoff_id), checked_message(text, self._bot.config.limits)
        self.handoffs.open(handoff.id)  # a person may be quicker than their webhook's response
        self._say(handoff, text, True, one_line(name)[:100] or "Support")

    def give_back(self, handoff_id: str) -> None:
        handoff = self.find(handoff_id)
        if self.handoffs.end(handoff.id) and handoff.is_open:
            self._announce(handoff, "bot_back")

    async def retry_forever(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                due = await self._writer().run(self.handoffs.take_due)
                await asyncio.gather(*map(self._attempt, due))
            except ArklexError as error:
                logger.warning("Webhooks cannot be sent for now: %s", error)

    async def _attempt(self, owed: OwedEvent) -> None:
        handoff = await self._writer().run(partial(self.handoffs.find, id=owed.handoff))
        worker = self.workers.get(handoff.worker) if handoff else None
        if worker and worker.webhook and await worker.webhook.send(owed.body):
            await self._writer().written(partial(self._delivered, owed, handoff))

    def _delivered(self, owed: OwedEvent, late: Handoff | None) -> None:
        if self.handoffs.open(owed.handoff) and late:
            self._announce(late, "passed_on")
        self.handoffs.delivered(owed)

    def _announce(self, handoff: Handoff, phrase: Phrase) -> None:
        name, setup = handoff.tail.conversation, self._bot.setup
        said = " ".join(
            turn.message for turn in self._store.tail(name, handoff.tail.owner, 10).turns
        )
        text = Turn(setup, language=setup.rules.language_of(said)).phrase(phrase)
        self._say(handoff, text, phrase == "passed_on")

    def _say(self, handoff: Handoff, text: str, is_open: bool, person: str | None = None) -> None:
        answer = Answer(text=text, worker=handoff.worker, handoff=is_open)
        turn = StoredTurn(message="", answer=answer, today=date.today(), person=person)
        self._store.append(handoff.tail, turn)


def _about(handoff: str, tail: Tail) -> dict[str, Any]:
    return {
        "handoff_id": handoff,
        "conversation_id": tail.conversation,
        "user": tail.owner.user or None,
    }
