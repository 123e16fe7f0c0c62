"""ChatOpenAI with a lighter stream.

The stock client builds four validated objects for every token, which is most of a turn's CPU.
This one makes the same request, and builds one tuple from all the tokens that have arrived.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.runnables import ensure_config
from langchain_openai import ChatOpenAI as StockChatOpenAI

from arklex_search.models.delta import Delta
from arklex_search.models.failures import StreamError

# Once an answer is under way it is read in pauses, which lengthen as more streams share the CPU.
_EAGER_READS = 8
_SHORTEST_PAUSE, _PAUSE_PER_STREAM, _LONGEST_PAUSE = 0.075, 0.005, 0.25
_WAITED_SECONDS = 0.003

_NO_DATA = (b"", b"[DONE]")
_BORROWED = ("_use_responses_api", "_get_request_payload")  # private to the stock client

_readers: set[asyncio.Task[None]] = set()


class ChatOpenAI(StockChatOpenAI):
    batched_stream: bool = True
    """False gives the stock client's stream."""

    async def aclose(self) -> None:
        await self.root_async_client.close()

    def direct_stream(self, prompt: Any, paced: bool) -> AsyncGenerator[Delta] | None:
        """The reply without LangChain's run around it. None if a tracer or the like needs that.

        `paced` is for text that a person reads, and that nothing waits on.
        """
        watched = AsyncCallbackManager.configure(ensure_config().get("callbacks"), self.callbacks)
        needs_run = watched.handlers or self.rate_limiter or self.disable_streaming
        return self._deltas(prompt, paced) if self._is_light() and not needs_run else None

    async def _astream(  # type: ignore[override]
        self, messages: list[BaseMessage], stop: list[str] | None = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        if stop or kwargs or not self._is_light():
            async for chunk in super()._astream(messages, stop=stop, **kwargs):
                yield chunk
            return
        async with aclosing(self._deltas(messages, paced=False)) as deltas:
            async for text, ending, read, written in deltas:
                usage = UsageMetadata(
                    input_tokens=read, output_tokens=written, total_tokens=read + written
                )
                yield ChatGenerationChunk(
                    message=AIMessageChunk(content=text, usage_metadata=usage if read else None),
                    generation_info={"finish_reason": ending} if ending else None,
                )

    def _is_light(self) -> bool:
        able = self.batched_stream and all(hasattr(self, name) for name in _BORROWED)
        return able and not self._use_responses_api(self.model_kwargs)

    async def _deltas(self, prompt: Any, paced: bool) -> AsyncGenerator[Delta]:
        usage = {"stream_options": {"include_usage": True}} if self.stream_usage else {}
        payload = self._get_request_payload(prompt, stop=None, stream=True, **usage)
        ended, refusal = False, list[str]()
        async with (
            self.async_client.with_streaming_response.create(**payload) as response,
            aclosing(_arrivals(response.iter_bytes(), paced)) as arrivals,
        ):
            async for events in _events(arrivals):
                for delta in _read(events, refusal):
                    ended |= bool(delta.ending)
                    yield delta
        if self.require_finish_signal and not ended:
            raise StreamError(
                "its reply has no finish reason; if it never sends one, "
                "set the option require_finish_signal: false"
            )


async def _events(arrivals: AsyncIterator[bytes]) -> AsyncIterator[list[bytes]]:
    """The data of the server-sent events that each arrival completes."""
    unfinished, whole, streamed = b"", b"", False
    async for data in arrivals:
        *lines, unfinished = (unfinished + data).split(b"\n")
        if events := [line[5:] for line in lines if line.startswith(b"data:")]:
            streamed = True
            yield [event for event in events if event.strip() not in _NO_DATA]
        elif not streamed:
            whole += data
    if not streamed and whole.lstrip().startswith(b"{"):
        yield [whole]  # some servers ignore `stream`, or send an error under 200


def _read(events: list[bytes], refusal: list[str]) -> Iterator[Delta]:
    """The events as one delta. An error that one of them reports is raised after it."""
    text, ending, usage, error = "", "", dict[str, int](), None
    for event in json.loads(b"[%s]" % b",".join(events)):
        choice = (event.get("choices") or [{}])[0]
        if error := event.get("error") or choice.get("error"):
            break
        said = choice.get("delta") or choice.get("message") or {}
        text += _text(said.get("content"))
        refusal += [said["refusal"]] if said.get("refusal") else []
        if reason := choice.get("finish_reason"):
            ending = f"{''.join(refusal)}: a refusal" if refusal else reason
        usage = event.get("usage") or usage
    yield Delta(text, ending, usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0)
    if error:
        raise StreamError(error)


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
