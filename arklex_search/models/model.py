"""Calling one chat model: time limits, usage, and text with the thinking taken out."""

import asyncio
import math
import re
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, cast

from arklex_search.errors import HAPPENED, ErrorKind, ModelError, seconds_to_wait, without_secrets
from arklex_search.failover import CircuitBreaker
from arklex_search.models.delta import Delta, delta_of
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
        prompt_tokens = completion_tokens = 0
        fault, heard, cancelled = None, False, False
        usage.model_calls += 1
        try:
            async with aclosing(self._deltas(prompt, paced=max_tokens is None)) as deltas:
                while written <= 4 * (max_tokens or math.inf):
                    silence = self.timeout if written else min(seconds, self.timeout)
                    async with asyncio.timeout_at(due := min(clock() + silence, end)):
                        delta = await anext(deltas, None)
                    if delta is None:
                        break
                    prompt_tokens += delta.prompt_tokens
                    completion_tokens += delta.completion_tokens
                    fault, heard = fault or self._bad_ending(delta.ending), True
                    if text := thinking.feed(printable(delta.text)):
                        self._starts_thinking |= END_OF_THINKING in text
                        written += len(text)
                        yield text
            if delta is None and thinking.held_in_vain:  # an answer had only quoted the tag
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
            if not prompt_tokens and (written or cancelled):
                prompt_tokens = sum(count_tokens(content) for _, content in prompt)
            usage.prompt_tokens += prompt_tokens
            usage.completion_tokens += completion_tokens or math.ceil(written / 4)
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
        usage.prompt_tokens += (spent := delta_of(reply)).prompt_tokens
        usage.completion_tokens += spent.completion_tokens
        return reply

    async def close(self) -> None:
        """Close the connections of a client that we built, where it lets us."""
        self._tool_caller = None
        if self.owned and (close := getattr(vars(self).pop("llm", None), "aclose", None)):
            await close()

    def error(self, kind: ErrorKind, detail: str = "", wait: float | None = None) -> ModelError:
        hint = f"; {self.key_hint}" * (kind == "refused_key")
        return ModelError(kind, self.name, f"{self.name} {HAPPENED[kind]}{detail}{hint}", wait)

    async def _deltas(self, prompt: Prompt, paced: bool) -> AsyncGenerator[Delta]:
        while True:
            llm, began = self.llm, False
            direct = getattr(llm, "direct_stream", None)
            reply = (direct and direct(prompt, paced)) or llm.astream(list(prompt), _NO_STREAM)
            try:
                async with aclosing(cast("AsyncGenerator[Any]", reply)) as pieces:
                    async for piece in pieces:
                        began = True
                        yield piece if isinstance(piece, Delta) else delta_of(piece)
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

    def _bad_ending(self, ending: str) -> ModelError | None:
        if not ending or ending.lower() in _GOOD_ENDINGS:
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
