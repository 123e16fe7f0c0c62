"""The one gate before the web: which words may be searched, and which addresses read.

Private means details such as card numbers, and whatever came from documents or rows.
"""

from arklex_search.core.protocols import Context
from arklex_search.core.turn import Turn
from arklex_search.core.types import Message
from arklex_search.text.plain import one_line
from arklex_search.text.urls import links_in

_MESSAGES = 16
_MESSAGE_CHARS = 1500


def web_query(query: str, turn: Turn) -> str:
    """`query` if it may leave, and otherwise one made from the public part of the conversation."""
    if not may_search(query, turn):
        query = context_of(turn, public=True).query
    turn.log.cleared.add(query := turn.rules.redact(query, turn.config.private_patterns))
    return query


def may_search(query: str, turn: Turn) -> bool:
    """Once anything private is in play, every subject of a query must come from a public text.

    A model can reword what it has seen, so there is no list of what must not leave.
    """
    if query in turn.log.cleared or query == turn.message:
        return True
    public, found = context_of(turn, public=True), turn.log.found
    if public == context_of(turn, public=False) and all(each.kind == "web" for each in found):
        return True
    pages = (text for each in found if each.kind == "web" for text in (each.title, *each.passages))
    asked = turn.rules.subjects(turn.rules.redact(query, turn.config.private_patterns))
    return asked <= turn.rules.subjects(" ".join([public.text, *pages]))


def may_read(url: str, turn: Turn) -> bool:
    """Only an address that the user or a search gave, so that none can carry data out."""
    said = [turn.message, *(each.content for each in turn.history if each.role == "user")]
    searched = (source.url for source in turn.log.found if source.kind == "web")
    return url in searched or any(url in links_in(text) for text in said)


def context_of(turn: Turn, public: bool) -> Context:
    """The conversation as planning reads it: whole, or without what is private."""
    # An answer that arrives without its sources could have come from any worker.
    all_web = all(each.uses_web or not each.looks_up for each in turn.setup.workers.values())

    def clean(text: str) -> str:
        return turn.rules.redact(text, turn.config.private_patterns) if public else one_line(text)

    def shown(message: Message) -> Message:
        from_web = (
            {each.kind for each in message.sources} == {"web"} if message.sources else all_web
        )
        resumed = message.pending.question if message.pending and message.sources else ""
        text = clean(message.content.removesuffix(resumed)[:_MESSAGE_CHARS])
        if len(message.content) > _MESSAGE_CHARS:
            text = text[:-100]  # half a card number would not have been recognised
        if public and message.role == "assistant" and not from_web:
            # A reply to the bot's own question still has to be read as one.
            text = "?" if text.endswith("?") and not message.sources else ""
        return message.model_copy(update={"content": text})

    recent = turn.history[-_MESSAGES:]
    history = [shown(message) for message in recent]
    for at, answer in enumerate(recent[1:] if public else ()):
        asked, worker = at and recent[at - 1].pending, turn.setup.workers.get(answer.worker)
        if worker and (worker.on_request or (asked and asked.worker == worker.name)):
            history[at].content = ""  # details that were given to one worker are its alone
    return turn.rules.read_context(clean(turn.message), history, turn)
