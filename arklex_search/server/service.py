"""What every route does with a turn: admit the caller, run it, count it, stream it."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import aclosing
from typing import Annotated, Any, Unpack

from fastapi import Depends, Request
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import BeforeValidator, Field

from arklex_search import loop
from arklex_search.conversations import Conversations, Owner
from arklex_search.conversations.manager import TurnOptions
from arklex_search.conversations.records import USER_PATTERN
from arklex_search.core.events import AnswerEvent, Event, SourcesEvent
from arklex_search.core.types import Answer
from arklex_search.server.callers import Callers
from arklex_search.server.metrics import Metrics
from arklex_search.server.quotes import quoted_answer, quoted_sources
from arklex_search.server.refusals import refusal

User = Annotated[
    Annotated[str, Field(pattern=USER_PATTERN)] | None,
    BeforeValidator(lambda user: None if user == "" else user),
    Field(description="The end user. Backends only."),
]
Frames = Callable[[Event], Iterable[str]]

KEEP_ALIVE_SECONDS = 10
_COMMENT = ": keep-alive\n\n"


class Service:
    """The bot, as one request sees it."""

    def __init__(self, request: Request) -> None:
        self.stored: Conversations = request.app.state.conversations
        self.metrics: Metrics = request.app.state.metrics
        self._callers: Callers = request.app.state.callers
        self.caller = self._callers.identify(request)
        self._logged: dict[str, Any] = request.state.logged
        self._logged["key"] = self.caller.key

    def admit(self, user: str | None) -> Owner:
        return self._callers.admit(self.caller, user)

    async def answer(self, message: str, **options: Unpack[TurnOptions]) -> Answer:
        return self._finish(await self.stored.aask(message, **self._admitted(options)))

    async def stream(
        self, message: str, frames: Frames, opening: str = _COMMENT, **options: Unpack[TurnOptions]
    ) -> StreamingResponse:
        """The turn as server-sent events. One that cannot start gets its own HTTP status."""
        options = self._admitted(options)

        async def produce(put: Callable[[str], None]) -> None:
            def emit(event: Event) -> None:
                if isinstance(event, SourcesEvent):
                    event = SourcesEvent(quoted_sources(event.sources))
                elif isinstance(event, AnswerEvent):
                    event = AnswerEvent(self._finish(event.answer))
                if text := "".join(frames(event)):
                    put(text)

            async def keep_alive() -> None:
                while True:
                    await asyncio.sleep(KEEP_ALIVE_SECONDS)
                    put(_COMMENT)

            timer = asyncio.create_task(keep_alive())
            try:
                await self.stored.run_turn(message, options, emit, lambda: put(opening))
            finally:
                timer.cancel()

        first = await anext(pieces := loop.astream(produce))

        async def body() -> AsyncIterator[str]:
            async with aclosing(pieces):
                yield first
                try:
                    async for text in pieces:
                        yield text
                except Exception as error:
                    yield f"event: error\ndata: {bytes(refusal(error).body).decode()}\n\n"

        headers = {"X-Accel-Buffering": "no"}  # or nginx holds the pieces back
        return StreamingResponse(body(), media_type="text/event-stream", headers=headers)

    def _admitted(self, options: TurnOptions) -> TurnOptions:
        return options | {"key": self.admit(options.get("user")).key}

    def _finish(self, answer: Answer) -> Answer:
        self.metrics.count(answer)
        self._logged |= {"worker": answer.worker, "status": answer.status, **dict(answer.usage)}
        if answer.error:
            self._logged |= {"error": answer.error.kind, "service": answer.error.service}
        return quoted_answer(answer)


_Documented = Annotated[Any, Depends(HTTPBearer(auto_error=False))]


async def _service(request: Request, _: _Documented) -> Service:
    return Service(request)


Served = Annotated[Service, Depends(_service)]


def frame(data: Any, name: str = "") -> str:
    """One server-sent event."""
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"
