"""ChatOpenAI with a lighter stream.

The stock client builds four validated objects for every token, which is most of a turn's CPU.
This one makes the same request, and builds one chunk from all the tokens that have arrived.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any, ClassVar

from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI as StockChatOpenAI

from arklex_search.models.failures import StreamError

# Once an answer is under way it is read in pauses, which lengthen as more streams share the CPU.
_EAGER_READS = 8
_SHORTEST_PAUSE, _PAUSE_PER_STREAM, _LONGEST_PAUSE = 0.04, 0.005, 0.25
_WAITED_SECONDS = 0.003

_NO_DATA = (b"", b"[DONE]")
_BORROWED = ("_use_responses_api", "_get_request_payload")  # private to the stock client

_readers: set[asyncio.Task[None]] = set()


class ChatOpenAI(StockChatOpenAI):
    batched_stream: bool = True
    """False gives the stock client's stream."""
    takes_paced: ClassVar[bool] = True
    """`astream(..., paced=True)` is for text that a person reads, and that nothing waits on."""

    async def aclose(self) -> None:
        await self.root_async_client.close()

    async def _astream(  # type: ignore[override]
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        paced: bool = False,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        light = self.batched_stream and all(hasattr(self, name) for name in _BORROWED)
        if kwargs or not light or self._use_responses_api(self.model_kwargs):
            async for chunk in super()._astream(messages, stop=stop, **kwargs):
                yield chunk
            return
        usage = {"stream_options": {"include_usage": True}} if self.stream_usage else {}
        payload = self._get_request_payload(messages, stop=stop, stream=True, **usage)
        request = self.async_client.with_streaming_response.create(**payload)
        async with (
            request as response,
            aclosing(_arrivals(response.iter_bytes(), paced)) as arrivals,
        ):
            unfinished, whole, refusal, streamed = b"", b"", list[str](), False
            async for data in arrivals:
                *lines, unfinished = (unfinished + data).split(b"\n")
                if events := [line[5:] for line in lines if line.startswith(b"data:")]:
                    streamed = True
                    for chunk in _read(events, refusal):
                        yield chunk
                elif not streamed:
                    whole += data
            if not streamed and whole.lstrip().startswith(b"{"):
                # some servers ignore `stream`, or send an error under 200
                for chunk in _read([whole], refusal):
                    yield chunk


def _read(events: list[bytes], refusal: list[str]) -> Iterator[ChatGenerationChunk]:
    """The events as one chunk. An error that one of them reports is raised after it."""
    texts, details, usage, failure = [], {}, None, None
    try:
        for event in json.loads(
            b"[%s]" % b",".join(e for e in events if e.strip() not in _NO_DATA)
        ):
            choice = (event.get("choices") or [{}])[0]
            if error := event.get("error") or choice.get("error"):
                raise StreamError(error)
            delta = choice.get("delta") or choice.get("message") or {}
            texts.append(_text(delta.get("content")))
            refusal += [delta["refusal"]] if delta.get("refusal") else []
            if reason := choice.get("finish_reason"):
                details["finish_reason"] = reason
                if refusal:
                    details |= {"normalized_finish_reason": "refusal", "refusal": "".join(refusal)}
            if counted := event.get("usage"):
                read = counted.get("prompt_tokens") or 0
                written = counted.get("completion_tokens") or 0
                usage = UsageMetadata(
                    input_tokens=read, output_tokens=written, total_tokens=read + written
                )
    except StreamError as error:
        failure = error
    message = AIMessageChunk(content="".join(texts), usage_metadata=usage)
    yield ChatGenerationChunk(message=message, generation_info=details or None)
    if failure:
        raise failure


def _text(content: Any) -> str:
    if isinstance(content, list):  # some servers send blocks, thinking among them
        return "".join(block["text"] for block in content if block.get("type") == "text")
    return content or ""


async def _arrivals(pieces: AsyncIterator[bytes], paced: bool) -> AsyncGenerator[bytes, None]:
    """Whatever has arrived since last time, joined. The busier the loop, the bigger the batch."""
    waiting: list[bytes] = []
    arrived, clock = asyncio.Event(), asyncio.get_running_loop().time

    async def read() -> None:
        count, asked = 0, clock()
        async for piece in pieces:
            waiting.append(piece)
            arrived.set()
            count += 1
            if paced and count > _EAGER_READS and clock() - asked > _WAITED_SECONDS:
                pause = _SHORTEST_PAUSE + _PAUSE_PER_STREAM * len(_readers)
                await asyncio.sleep(min(pause, _LONGEST_PAUSE))
            asked = clock()

    reader = asyncio.create_task(read())
    _readers.add(reader)
    reader.add_done_callback(lambda _: arrived.set())
    try:
        while waiting or not reader.done():
            if not waiting:
                arrived.clear()
                await arrived.wait()
                continue
            batch = b"".join(waiting)
            waiting.clear()
            yield batch
        reader.result()
    finally:
        _readers.discard(reader)
        reader.cancel()
        await asyncio.gather(reader, return_exceptions=True)
