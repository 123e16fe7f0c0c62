"""Calling one chat model: time limits, usage, and text with the thinking taken out."""

import asyncio
import math
import re
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Protocol, cast

from arklex_search.errors import HAPPENED, ErrorKind, ModelError, seconds_to_wait, without_secrets
from arklex_search.failover import CircuitBreaker
from arklex_search.models.failures import kind_of, retry_after_of, words_of
from arklex_search.text.plain import one_line, printable
from arklex_search.text.thinking import END_OF_THINKING, ThinkingFilter
from arklex_search.text.tokens import count_tokens

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, BaseMessage
    from langchain_core.runnables import RunnableConfig

Prompt = Sequence[tuple[str, str]]

# A host graph must not stream the model's raw text: it leaves only as our checked events.
_NO_STREAM: "RunnableConfig" = {"tags": ["nostream"]}
_ENDING_FIELDS = ("finish_reason", "stop_reason", "done_reason", "finishReason", "stopReason")
_GOOD_ENDINGS = {"stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed"}
_NO_TOOLS = re.compile(
    r"(?:not|that) support (?:tool|function)|--enable-auto-tool-choice|supplied: tools"
    r"|(?:tool|function) calling is not (?:supported|enabled)",
    re.IGNORECASE,
)
# What a model takes cannot be told from a name that its host chose, but its refusal says.
_NO_TEMPERATURE = re.compile(r"(?:Unsupported (?:value|parameter): )?['`]temperature['`]")
_WANTS_RESPONSES = re.compile(r"Function tools .* /v1/responses")
# Unless told not to, the Responses API keeps users' messages.
_RESPONSES = {"use_responses_api": True, "store": False, "include": ["reasoning.encrypted_content"]}


class Usage(Protocol):
    model_calls: int
    prompt_tokens: int
    completion_tokens: int


class NoToolsError(ModelError):
    """The model cannot call tools at all."""


@dataclass(eq=False)
class Model:
    name: str
    build: Callable[[], "BaseChatModel"]
    timeout: float = 30
    key_hint: str = "check the key that it was given"
    owned: bool = False
    breaker: CircuitBreaker = field(default_factory=CircuitBreaker)
    _starts_thinking: bool = False
    _tool_caller: "BaseChatModel | None" = None

    @cached_property
    def llm(self) -> "BaseChatModel":
        return self.build()

    async def stream(
        self,
        prompt: Prompt,
        usage: Usage,
        seconds: float,
        max_tokens: int | None = None,
        total_seconds: float = math.inf,
    ) -> AsyncGenerator[str, None]:
        """The reply's text. Until it begins, the model may be silent for `seconds` at a time."""
        clock = asyncio.get_running_loop().time
        end, thinking, written = clock() + total_seconds, ThinkingFilter(self._starts_thinking), 0
        reported, fault, heard = SimpleNamespace(prompt_tokens=0, completion_tokens=0), None, False
        cancelled = False
        usage.model_calls += 1
        try:
            async with aclosing(self._chunks(prompt, paced=max_tokens is None)) as chunks:
                while written <= 4 * (max_tokens or math.inf):
                    silence = self.timeout if written else min(seconds, self.timeout)
                    async with asyncio.timeout_at(due := min(clock() + silence, end)):
                        chunk = await anext(chunks, None)
                    if chunk is None:
                        break
                    _add_usage(reported, chunk)
                    fault, heard = fault or self._bad_ending(chunk), True
                    if text := thinking.feed(printable(chunk.text)):
                        self._starts_thinking |= END_OF_THINKING in text
                        written += len(text)
                        yield text
            if chunk is None and thinking.held_in_vain:  # an answer had only quoted the tag
                self._starts_thinking = False
            if text := thinking.close():
                yield text
        except asyncio.CancelledError:
            cancelled = True
            raise
        except Exception as error:
            if isinstance(error, TimeoutError) and heard and due == end:
                raise self.error("timeout") from None  # this reply was long; the model is well
            raise self._failed(error) from None
        finally:
            # Usage comes last, so a stream that was cut or closed early has to be estimated.
            read = reported.prompt_tokens
            if not read and (written or cancelled):
                read = sum(count_tokens(content) for _, content in prompt)
            usage.prompt_tokens += read
            usage.completion_tokens += reported.completion_tokens or math.ceil(written / 4)
        if fault:
            raise fault
        self.breaker.reset()

    async def invoke(
        self,
        messages: Sequence["BaseMessage"],
        usage: Usage,
        seconds: float,
        tools: Sequence[Any] = (),
        **options: Any,
    ) -> "AIMessage":
        """One whole reply, from the model bound to `tools` and `options`."""
        usage.model_calls += 1
        llm = (tools and self._tool_caller) or self.llm
        try:
            async with asyncio.timeout(min(seconds, self.timeout)):
                bound = llm.bind_tools(tools, **options) if tools else llm.bind(**options)
                reply = await bound.ainvoke(messages, _NO_STREAM)
        except Exception as error:
            on_completions = not getattr(llm, "use_responses_api", True)
            if switch := on_completions and _WANTS_RESPONSES.match(words_of(error)):
                self._tool_caller = llm.model_copy(update=_RESPONSES)
            if switch or self._drop_temperature(llm, error):
                return await self.invoke(messages, usage, seconds, tools, **options)
            if isinstance(error, NotImplementedError) or _NO_TOOLS.search(words_of(error)):
                message = f"{self.name} does not support tool calling{_said(error)}"
                raise NoToolsError("bad_request", self.name, message) from None
            raise self._failed(error) from None
        self.breaker.reset()
        _add_usage(usage, reply)
        return reply

    async def close(self) -> None:
        """Close the connections of a client that we built, where it lets us."""
        self._tool_caller = None
        if self.owned and (close := getattr(vars(self).pop("llm", None), "aclose", None)):
            await close()

    def error(self, kind: ErrorKind, detail: str = "", wait: float | None = None) -> ModelError:
        hint = f"; {self.key_hint}" * (kind == "refused_key")
        return ModelError(kind, self.name, f"{self.name} {HAPPENED[kind]}{detail}{hint}", wait)

    async def _chunks(self, prompt: Prompt, paced: bool) -> AsyncGenerator["AIMessage"]:
        while True:
            llm, began = self.llm, False
            options: dict[str, Any] = (
                {"paced": True} if paced and hasattr(llm, "takes_paced") else {}
            )
            replying = cast(
                "AsyncGenerator[AIMessage]", llm.astream(list(prompt), _NO_STREAM, **options)
            )
            try:
                async with aclosing(replying):
                    async for chunk in replying:
                        began = True
                        yield chunk
                return
            except Exception as error:
                if began or not self._drop_temperature(llm, error):
                    raise

    def _drop_temperature(self, used: "BaseChatModel", error: Exception) -> bool:
        """Whether the vendor refused one that `used` sent. Later calls then send none."""
        if getattr(used, "temperature", None) is None or not _NO_TEMPERATURE.match(words_of(error)):
            return False
        self.llm, self._tool_caller = self.llm.model_copy(update={"temperature": None}), None
        return True

    def _bad_ending(self, chunk: "AIMessage") -> ModelError | None:
        details = chunk.response_metadata
        ending = next((str(details[key]) for key in _ENDING_FIELDS if details.get(key)), "stop")
        if details.get("normalized_finish_reason") == "refusal":
            ending = f"{details.get('refusal') or ending}: a refusal"
        if ending.lower() in _GOOD_ENDINGS:
            return None
        kind: ErrorKind = "outage" if ending.lower() == "error" else "bad_request"
        return ModelError(kind, self.name, f"{self.name} stopped before the end{_said(ending)}")

    def _failed(self, error: Exception) -> ModelError:
        kind = kind_of(error)
        wait = seconds_to_wait(retry_after_of(error)) if kind in ("rate_limit", "outage") else None
        failure = self.error(kind, "" if kind == "timeout" else _said(error), wait)
        self.breaker.trip(failure)
        return failure


def _said(words: Exception | str) -> str:
    text = words if isinstance(words, str) else words_of(words)
    return f" ({one_line(without_secrets(text))[:300]})"


def _add_usage(usage: Usage, message: "AIMessage") -> None:
    if counted := message.usage_metadata:
        usage.prompt_tokens += counted["input_tokens"]
        usage.completion_tokens += counted["output_tokens"]
