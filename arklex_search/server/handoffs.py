"""The routes by which the builder's support desk takes part in a conversation."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from arklex_search.conversations import Conversations
from arklex_search.server.service import Served

router = APIRouter(prefix="/handoffs")


class PersonsReply(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(min_length=1)
    name: str = Field("", description="Shown to the customer.")


async def _for_backend(service: Served) -> Conversations:
    if not service.caller.trusted:
        raise HTTPException(403, "only a backend that holds an API key may speak for a person")
    service.admit(None)
    return service.stored


Stored = Annotated[Conversations, Depends(_for_backend)]


@router.post("/{handoff_id}/replies", status_code=204)
def reply(handoff_id: str, body: PersonsReply, stored: Stored) -> None:
    """Add a person's reply to the conversation. The id is the one that the webhook was sent."""
    stored.reply(handoff_id, body.text, body.name)


@router.delete("/{handoff_id}", status_code=204)
def give_back(handoff_id: str, stored: Stored) -> None:
    """Give the conversation back to the bot."""
    stored.give_back(handoff_id)
