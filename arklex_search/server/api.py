"""The bot's own HTTP routes."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import date
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel, ConfigDict, Field

from arklex_search import assembly
from arklex_search.conversations import Conversation, Conversations, Owner, Summary
from arklex_search.conversations.manager import TurnOptions
from arklex_search.conversations.records import COMMENT_CHARS, NAME_PATTERN, Rating
from arklex_search.core.events import AnswerEvent, Event, RoutedEvent
from arklex_search.core.turn import Turn
from arklex_search.core.types import Answer, Failure, Source, Status
from arklex_search.server.event_stream import frame
from arklex_search.server.page import Phrases, phrases
from arklex_search.server.refusals import status_of
from arklex_search.server.service import Served, Service, User

router = APIRouter()
EVENT_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Prompt(_Body):
    prompt: str = Field(min_length=1)
    user: User = None


class PromptReply(BaseModel):
    response: str
    sources: list[Source]
    status: Status
    error: Failure | None


class Chat(_Body):
    message: str = Field(min_length=1)
    conversation_id: str | None = Field(
        None, pattern=NAME_PATTERN, description="Omitted or unused so far: a new conversation."
    )
    user: User = None
    today: date | None = Field(None, description="Answer as if it were this day.")
    stream: bool = Field(False, description="Reply with server-sent events.")
    existing: bool = Field(False, description="404 unless the conversation has turns.")
    retry: bool = Field(False, description="Replace the last turn, if it has this message.")
    replies_to: str | None = Field(
        None, description="The id of the last answer that the user saw. A yes confirms no other."
    )


class ChatReply(Answer):
    conversation_id: str


class Feedback(_Body):
    answer_id: str = Field(max_length=100)
    rating: Rating | None = Field(description="Null takes a rating back.")
    comment: str | None = Field(None, max_length=COMMENT_CHARS)
    user: User = None


class PersonsReply(_Body):
    text: str = Field(min_length=1)
    name: str = Field("", description="Shown to the customer.")


class About(BaseModel):
    role: str
    greeting: str
    summary: str
    grounding: str
    trusted: bool = Field(description="Whether the caller is the builder, not a visitor.")
    message_chars: int
    phrases: Phrases


async def _owner(service: Served, request: Request, user: Annotated[User, Query()] = None) -> Owner:
    if request.path_params:
        service.caller.require_name()
    return service.admit(user)


Owned = Annotated[Owner, Depends(_owner)]


@router.post("/ai-web-search-agent")
async def ask(body: Prompt, service: Served, response: Response) -> PromptReply:
    """Answer one question, with no history. The conversation is not stored."""
    answer = await service.answer(body.prompt, user=body.user)
    response.status_code = status_of(answer)
    return PromptReply(response=answer.text, **dict(answer))


@router.post("/chat", response_model=ChatReply, responses=EVENT_STREAM)
async def chat(body: Chat, service: Served, request: Request, response: Response) -> Any:
    """Take the next turn of a stored conversation.

    A stream holds `routed`, `searching`, `sources` and `text` events, and ends with `answer`,
    which is sent once the turn is stored, or with `error`.
    """
    if body.conversation_id:
        service.caller.require_name()
    conversation = body.conversation_id or service.stored.new_id()
    options = TurnOptions(conversation=conversation, user=body.user, today=body.today)
    options |= {"existing": body.existing, "retry": body.retry, "replies_to": body.replies_to}
    if body.stream or request.headers.get("accept") == "text/event-stream":
        return await service.stream(body.message, partial(_frames, conversation), **options)
    answer = await service.answer(body.message, **options)
    response.status_code = status_of(answer)
    return ChatReply(**dict(answer), conversation_id=conversation)


def _frames(conversation: str, event: Event) -> str:
    data = {field.name: getattr(event, field.name) for field in fields(event)}
    if isinstance(event, RoutedEvent | AnswerEvent):
        data["conversation_id"] = conversation
    return frame(data, event.type)


@router.get("/conversations")
def list_conversations(
    service: Served,
    owner: Owned,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Sequence[Summary]:
    """The conversations of this key and user, the most recently used first."""
    return [] if service.caller.nameless else service.stored.list(owner, limit, offset)


@router.get("/conversations/{conversation_id}")
def read_conversation(conversation_id: str, service: Served, owner: Owned) -> Conversation:
    """Every turn, oldest first."""
    read = service.stored.read(conversation_id, owner)
    for turn in read.turns:
        turn.answer = service.shown(turn.answer)
    if not service.caller.trusted:
        read.actions = []
    return read


@router.get("/conversations/{conversation_id}/export")
def export_conversation(conversation_id: str, service: Served, owner: Owned) -> dict[str, Any]:
    """A task file that replays the conversation."""
    return read_conversation(conversation_id, service, owner).as_task(service.stored.desk.workers)


@router.delete("/conversations/{conversation_id}", status_code=204)
def delete_conversation(conversation_id: str, service: Served, owner: Owned) -> None:
    """Remove it and its turns."""
    service.stored.delete(conversation_id, owner)


@router.post("/feedback", status_code=204)
def give_feedback(body: Feedback, service: Served) -> None:
    """Rate an answer of one of your own conversations. A later rating replaces an earlier one."""
    service.caller.require_name()
    service.stored.rate(body.answer_id, body.rating, body.comment or "", service.admit(body.user))


@router.delete("/users/{user:path}", status_code=204)
def erase_user(user: str, service: Served) -> None:
    """Erase a user's conversations, feedback and records, under every key. Backends only."""
    _for_backend(service, "erase a user").erase(user)


@router.post("/handoffs/{handoff_id}/replies", status_code=204)
def reply(handoff_id: str, body: PersonsReply, service: Served) -> None:
    """Add a person's reply to the conversation. The id is the one that the webhook was sent."""
    _for_backend(service, "speak for a person").reply(handoff_id, body.text, body.name)


@router.delete("/handoffs/{handoff_id}", status_code=204)
def give_back(handoff_id: str, service: Served) -> None:
    """Give the conversation back to the bot."""
    _for_backend(service, "speak for a person").give_back(handoff_id)


def _for_backend(service: Service, act: str) -> Conversations:
    if not service.caller.trusted:
        raise HTTPException(403, f"only a backend that holds an API key may {act}")
    service.admit(None)
    return service.stored


@router.get("/bot")
async def about(service: Served, language: Annotated[str, Query(max_length=2)] = "en") -> About:
    """What a chat page shows before the first message."""
    setup, trusted = service.stored.bot.setup, service.caller.trusted
    return About(
        role=setup.config.role,
        greeting=Turn(setup, language=language).phrase("greeting"),
        summary=assembly.summary(setup) if trusted else "",
        grounding=setup.config.grounding,
        trusted=trusted,
        message_chars=setup.config.limits.message_chars,
        phrases=phrases(setup, language),
    )


@router.get("/health")
async def health(request: Request) -> dict[str, str]:
    """200 while the conversation store can take a turn. Needs no key."""
    await request.app.state.conversations.check()
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
def metrics(service: Served) -> Response:
    """The server's metrics, for Prometheus."""
    if not service.caller.trusted:
        raise HTTPException(403, "metrics need an API key")
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
