"""The OpenAI chat-completions protocol. The client holds the history, so none is stored."""

import time
from hashlib import sha256
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, field_validator

from arklex_search.conversations import Owner
from arklex_search.conversations.manager import HISTORY_TURNS
from arklex_search.core.events import AnswerEvent, Event, SourcesEvent, TextEvent
from arklex_search.core.types import Answer, Failure, Message, Pending, Usage
from arklex_search.server.api import EVENT_STREAM
from arklex_search.server.event_stream import frame
from arklex_search.server.front_ends import housekeeping_reply, own_words
from arklex_search.server.links import Linker, unlinked
from arklex_search.server.refusals import status_of
from arklex_search.server.service import Served, User
from arklex_search.server.shared import Shared
from arklex_search.text.plain import printable

MODEL = "arklex-search"
_HISTORY_CHARS = 30_000  # of each message; no prompt has room for more
router = APIRouter(prefix="/v1")


class Part(BaseModel):
    type: str
    text: str = ""


class ClientMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | Annotated[list[Part], Field(max_length=100)] | None = None

    @property
    def text(self) -> str:
        parts = self.content
        texts = (
            [p.text for p in parts if p.type == "text"]
            if isinstance(parts, list)
            else [parts or ""]
        )
        return "\n".join(map(own_words, texts) if self.role == "user" else texts)


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class Completion(BaseModel):
    """Other fields, such as `temperature` and `tools`, are accepted and ignored."""

    model: str = MODEL
    messages: list[ClientMessage] = Field(min_length=1)
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    user: User = None

    @field_validator("messages", mode="before")
    @classmethod
    def _only_the_latest(cls, messages: Any) -> Any:
        return messages[-2 * HISTORY_TURNS - 1 :] if isinstance(messages, list) else messages


class OpenQuestion:
    """The protocol has no place for `pending`, and without it a reply could go to the web."""

    def __init__(self, shared: Shared, owner: Owner) -> None:
        self._shared, self._owner = shared, owner

    def keep(self, message: str, pending: Pending | None) -> None:
        if pending:
            # Callers who cannot be told apart could be given each other's notes.
            notes = pending.notes if self._owner.user else {}
            kept = pending.model_copy(update={"notes": notes})
            self._shared.keep_question(self._key(message), kept)

    def restore(self, history: list[Message]) -> None:
        pending = self._shared.question(self._key(history[-2].content)) if history[1:] else None
        if pending and history[-1].content.strip().endswith(pending.question.strip()[-100:]):
            history[-1].worker, history[-1].pending = pending.worker, pending

    def _key(self, message: str) -> bytes:
        return sha256(ascii((self._owner, message.strip())).encode()).digest()


@router.get("/models")
async def models(service: Served) -> dict[str, Any]:
    """The bot, as the one model. A completion may name any."""
    model = {"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}
    return {"object": "list", "data": [model]}


@router.post("/chat/completions", response_model=dict[str, Any], responses=EVENT_STREAM)
async def complete(body: Completion, service: Served, request: Request) -> Any:
    """Answer the last user message. Citations are links in the text, and annotations."""
    message, history = _question_and_history(body.messages)
    head = {"id": f"chatcmpl-{service.stored.new_id()}", "created": int(time.time())}
    head["model"] = MODEL
    chunks = Chunks(head, bool(body.stream_options and body.stream_options.include_usage))
    reply = housekeeping_reply(message, history[0].content if history else "")
    question = OpenQuestion(request.app.state.shared, service.caller.owner(body.user))
    question.restore(history)

    def frames(event: Event) -> str:
        if isinstance(event, AnswerEvent):
            question.keep(message, service.pending)
        return chunks.of(event)

    if reply is not None:
        service.admit(body.user)
        answer = Answer(text=reply)
        if body.stream:
            whole = chunks.opening + chunks.of(TextEvent(reply)) + chunks.of(AnswerEvent(answer))
            return Response(whole, media_type="text/event-stream")
    elif body.stream:
        return await service.stream(
            message, frames, chunks.opening, history=history, user=body.user
        )
    else:
        answer = await service.answer(message, history=history, user=body.user)
        question.keep(message, service.pending)
    if answer.error:  # the bot has already retried and failed over
        return JSONResponse(_error(answer.error), status_of(answer), {"X-Should-Retry": "false"})
    linker = Linker(answer.sources)
    content = linker.feed(answer.text) + linker.close(answer.cited)
    said = {"role": "assistant", "content": content, "annotations": linker.annotations}
    choice = {"index": 0, "message": said, "finish_reason": "stop"}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": _usage(answer.usage)}


def _question_and_history(messages: list[ClientMessage]) -> tuple[str, list[Message]]:
    """System and tool messages are dropped: only the builder instructs the bot."""
    said = [message for message in messages if message.role in ("user", "assistant")]
    if not said or said[-1].role != "user":
        raise HTTPException(400, "messages: the last one must be the user's")
    *earlier, last = said
    for part in last.content if isinstance(last.content, list) else ():
        if part.type != "text":
            raise HTTPException(400, f"this bot reads only text, not {part.type[:40]!r} parts")
    texts = [(each.role, printable(each.text[:_HISTORY_CHARS])) for each in earlier if each.text]
    return last.text, [
        unlinked(text) if role == "assistant" else Message(role="user", content=text)
        for role, text in texts
    ]


class Chunks:
    """A turn's events as the frames of a streamed completion."""

    def __init__(self, head: dict[str, Any], with_usage: bool) -> None:
        self._head = {**head, "object": "chat.completion.chunk"}
        self._with_usage, self._linker = with_usage, Linker()
        self.opening = self._chunk(role="assistant", content="")

    def of(self, event: Event) -> str:
        match event:
            case TextEvent(text):
                return self._chunk(content=self._linker.feed(text))
            case SourcesEvent(sources):
                self._linker.sources = sources
            case AnswerEvent(answer):
                ending = frame(_error(answer.error)) if answer.error else self._ending(answer)
                return f"{ending}data: [DONE]\n\n"
        return ""

    def _ending(self, answer: Answer) -> str:
        listed = self._linker.close(answer.cited)
        ending = self._chunk(content=listed, annotations=self._linker.annotations)
        usage = {**self._head, "choices": [], "usage": _usage(answer.usage)}
        return ending + self._chunk("stop") + (frame(usage) if self._with_usage else "")

    def _chunk(self, finish_reason: str | None = None, **delta: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return frame({**self._head, "choices": [choice]})


def _error(failure: Failure) -> dict[str, Any]:
    return {"error": {"type": failure.kind, "message": failure.message}}


def _usage(usage: Usage) -> dict[str, int]:
    tokens = {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
    return {**tokens, "total_tokens": sum(tokens.values())}
