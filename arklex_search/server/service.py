"""What every route does with a turn: admit the caller, run it, count it, stream it."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, closing
from typing import Annotated, Any, Unpack

from fastapi import Depends, Header, HTTPException, Request
from fastapi.security import HTTPBearer
from pydantic import BeforeValidator, Field

from arklex_search import loop
from arklex_search.conversations import Conversations, Owner
from arklex_search.conversations.manager import TurnOptions
from arklex_search.conversations.records import USER_PATTERN
from arklex_search.core.events import (
    AnswerEvent,
    Event,
    RoutedEvent,
    SearchingEvent,
    SourcesEvent,
    TextEvent,
)
from arklex_search.core.inputs import checked_message
from arklex_search.core.types import Answer, Pending
from arklex_search.errors import UsageError
from arklex_search.server.audiences import (
    quoted_answer,
    quoted_sources,
    visitors_answer,
    visitors_sources,
)
from arklex_search.server.callers import Caller, Callers
from arklex_search.server.event_stream import COMMENT, EventStream, Outbox
from arklex_search.server.metrics import Metrics
from arklex_search.server.refusals import refusal

User = Annotated[
    Annotated[str, Field(pattern=USER_PATTERN)] | None,
    BeforeValidator(lambda user: None if user == "" else user),
    Field(description="The end user. Backends only."),
]
Frames = Callable[[Event], str]


class Service:
    """The bot, as one request sees it."""

    def __init__(self, request: Request) -> None:
        self.stored: Conversations = request.app.state.conversations
        self.metrics: Metrics = request.app.state.metrics
        self._callers: Callers = request.app.state.callers
        # The guard knows the caller of a POST already.
        self.caller: Caller = getattr(request.state, "caller", None) or self._callers.identify(
            request
        )
        self._logged: dict[str, Any] = request.state.logged
        self._logged["key"] = self.caller.key
        self._request = request
        self.pending: Pending | None = None
        """What the finished turn asked, with the parts that a visitor is not shown."""

    def admit(self, user: str | None, turn: bool = False) -> Owner:
        return self._callers.admit(self.caller, user, turn)

    def shown(self, answer: Answer) -> Answer:
        """As much of the answer as this caller may see."""
        answer = quoted_answer(answer)
        return answer if self.caller.trusted else visitors_answer(answer, self.stored.bot.setup)

    async def answer(self, message: str, **options: Unpack[TurnOptions]) -> Answer:
        return self._finish(await self.stored.aask(message, **self._admitted(message, options)))

    async def stream(
        self, message: str, frames: Frames, opening: str = COMMENT, **options: Unpack[TurnOptions]
    ) -> EventStream:
        """The turn as server-sent events. One that cannot start gets its own HTTP status."""
        options = self._admitted(message, options)

        async def produce(put: Callable[[str], None]) -> None:
            outbox = Outbox(put)

            def emit(event: Event) -> None:
                if text := frames(self._outgoing(event)):
                    outbox.add(text, isinstance(event, TextEvent))

            with closing(outbox):
                await self.stored.run_turn(message, options, emit, lambda: outbox.add(opening))

        first = await anext(pieces := loop.astream(produce))

        async def body() -> AsyncIterator[str]:
            async with aclosing(pieces):
                yield first
                try:
                    async for text in pieces:
                        yield text
                except Exception as error:
                    refused = bytes(refusal(error, self._request).body).decode()
                    yield f"event: error\ndata: {refused}\n\n"

        return EventStream(body())

    def _admitted(self, message: str, options: TurnOptions) -> TurnOptions:
        owner = self.admit(options.get("user"), turn=True)
        try:
            checked_message(message, self.stored.bot.config.limits)
        except UsageError as error:  # the only one that a visitor can mend, and so may read
            raise HTTPException(400, str(error)) from None
        return options | {"key": owner.key, "user": owner.user or None}

    def _outgoing(self, event: Event) -> Event:
        trusted = self.caller.trusted
        match event:
            case AnswerEvent(answer):
                return AnswerEvent(self._finish(answer))
            case SourcesEvent(sources):
                quoted = quoted_sources(sources)
                return SourcesEvent(quoted if trusted else visitors_sources(quoted))
            case RoutedEvent() | SearchingEvent() if not trusted:
                return type(event)("")
        return event

    def _finish(self, answer: Answer) -> Answer:
        self.metrics.count(answer)
        self._logged |= {"worker": answer.worker, "status": answer.status, **dict(answer.usage)}
        if answer.error:
            self._logged |= {"error": answer.error.kind, "service": answer.error.service}
        self.pending = answer.pending
        return self.shown(answer)


_Documented = Annotated[Any, Depends(HTTPBearer(auto_error=False))]


async def _service(
    request: Request,
    _: _Documented,
    x_visitor: Annotated[str, Header(description="A guest's own random secret.")] = "",
    x_identity: Annotated[str, Header(description="A signed-in visitor's JWT.")] = "",
) -> Service:
    return Service(request)


Served = Annotated[Service, Depends(_service)]
