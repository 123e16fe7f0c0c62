"""ChatOllama that tells how a reply ended, and refuses a prompt that does not fit."""

import json
from collections.abc import AsyncIterator
from typing import Any

import httpx
from langchain_core.outputs import ChatGenerationChunk
from langchain_ollama import ChatOllama as StockChatOllama
from pydantic import Field


class ChatOllama(StockChatOllama):
    async_client_kwargs: dict[str, Any] | None = Field(default_factory=lambda: {"auth": _uncut})

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        async for chunk in super()._astream(*args, **kwargs):
            if (details := chunk.generation_info) and details.get("done"):
                details["finish_reason"] = details.get("done_reason") or "stop"
            yield chunk


def _uncut(request: httpx.Request) -> httpx.Request:
    """The server would drop the start of a long prompt, and its client has no setting for that."""
    del request.headers["Content-Length"]
    body = json.loads(request.content) | {"truncate": False}
    return httpx.Request(
        request.method,
        request.url,
        headers=request.headers,
        json=body,
        extensions=request.extensions,
    )
