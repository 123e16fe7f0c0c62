"""Server-sent events: their frames, and when those are written."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from typing import Any

from pydantic_core import to_json
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

COMMENT = ": keep-alive\n\n"
KEEP_ALIVE_SECONDS = 10
_GATHER_SECONDS = 0.05


def frame(data: Any, name: str = "") -> str:
    """One server-sent event."""
    line = to_json(data, ensure_ascii=True).decode()  # some clients end a line at U+2028
    return (f"event: {name}\n" if name else "") + f"data: {line}\n\n"


class EventStream(StreamingResponse):
    def __init__(self, pieces: AsyncIterator[str]) -> None:
        headers = {"X-Accel-Buffering": "no"}  # or nginx holds the pieces back
        super().__init__(pieces, headers=headers, media_type="text/event-stream")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.stream_response(send)  # the guard already watches for the client to leave


class Outbox:
    """Frames on their way out. Writing one costs more than making it, so words go in batches."""

    def __init__(self, put: Callable[[str], None]) -> None:
        self._put, self._loop = put, asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._held: list[str] = []
        self._timer: asyncio.Handle | None = None  # no comment may open a stream that is refused
        self._in_text = self._closed = False

    def add(self, frames: str, is_text: bool = False) -> None:
        """Only text that follows text waits, so the first word and the answer go at once."""
        if threading.get_ident() != self._thread:  # a builder's blocking node
            self._loop.call_soon_threadsafe(self.add, frames, is_text)
            return
        seconds = _GATHER_SECONDS if is_text and self._in_text else 0
        if not (seconds and self._held):
            self._send_in(seconds)
        self._held.append(frames)
        self._in_text = is_text

    def close(self) -> None:
        self._closed = True
        if self._timer:
            self._send()

    def _send_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        if not self._closed:
            self._timer = self._loop.call_later(seconds, self._send)

    def _send(self) -> None:
        self._put("".join(self._held) or COMMENT)
        self._held.clear()
        self._send_in(KEEP_ALIVE_SECONDS)
