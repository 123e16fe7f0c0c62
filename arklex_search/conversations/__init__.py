"""Conversations that outlast the process, in SQLite or PostgreSQL."""

from arklex_search.conversations.manager import Conversations
from arklex_search.conversations.records import (
    Conversation,
    OverLimit,
    Owner,
    StoredTurn,
    Summary,
    UnknownAnswer,
    UnknownConversation,
    UnknownHandoff,
)

__all__ = [
    "Conversation",
    "Conversations",
    "OverLimit",
    "Owner",
    "StoredTurn",
    "Summary",
    "UnknownAnswer",
    "UnknownConversation",
    "UnknownHandoff",
]
