"""Passing the conversation to a person."""

from functools import cached_property
from typing import Self

from pydantic import Field, model_validator

from arklex_search.config.bot import BotConfig
from arklex_search.config.options import Localized, WebAddress, WorkerOptions
from arklex_search.core.state import MessageState
from arklex_search.core.turn import Said, current_turn
from arklex_search.core.types import Answer
from arklex_search.core.worker import BaseWorker, Graph, Progress, chain
from arklex_search.dialogue.channel import current_channel
from arklex_search.dialogue.webhook import Webhook
from arklex_search.workers.registry import register_worker


class HandoffOptions(WorkerOptions):
    """How a person is reached."""

    contact: Localized = Field(default_factory=dict)
    """What the user is told: one text, or one for each language code."""
    webhook: WebAddress | None = Field(None, repr=False)
    """Where the transcript is sent."""
    secret_env: str = "ARKLEX_SEARCH_WEBHOOK_SECRET"
    """The variable that holds the secret to sign it with."""

    @model_validator(mode="after")
    def _reaches_someone(self) -> Self:
        if not (self.contact or self.webhook):
            raise ValueError("HandoffWorker needs a contact text, a webhook or both")
        return self


@register_worker
class HandoffWorker(BaseWorker):
    description = "Only when the user asks to talk to a person"
    Options = HandoffOptions
    on_request = True

    def _create_action_graph(self) -> Graph:
        return chain(hand_off=self._hand_off)

    @cached_property
    def webhook(self) -> Webhook | None:
        url, variable = self.options.webhook, self.options.secret_env
        secret = self.config.environment.get(variable)
        return Webhook(self.name, url, secret, variable) if url else None

    async def prepare(self, config: BotConfig, progress: Progress) -> list[str]:
        if self.webhook:
            await self.webhook.clients.prepare()
        return []

    async def relevance(self, query: str) -> float:
        return 0

    async def close(self) -> None:
        if webhook := vars(self).get("webhook"):
            await webhook.clients.close()

    async def _hand_off(self, state: MessageState) -> MessageState:
        turn, texts = current_turn(), self.options.contact
        outcome = self.webhook and await current_channel().hand_off(self.webhook, turn)
        contact = texts.get(turn.language) or texts.get("default") or next(iter(texts.values()), "")
        # As a fallback, it first says why.
        unanswered = state["plan"].intent == "lookup" and turn.log.queries
        why, how = unanswered and turn.phrase("no_evidence"), outcome and turn.phrase(outcome)
        text = " ".join(part for part in (why, how, contact) if part)
        raise Said(Answer(text=text, handoff=outcome == "passed_on"))
