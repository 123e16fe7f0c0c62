"""The part of a conversation that planning reads, and the part of that which may reach the web."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from arklex_search.core.turn import Turn
from arklex_search.core.types import Message, MessageState
from arklex_search.language.intent import intent_of, is_dispute, is_vague
from arklex_search.language.phrases import Phrase
from arklex_search.language.queries import fit_query
from arklex_search.language.redaction import redact
from arklex_search.language.sentences import sentences
from arklex_search.language.topic import key_words, lexical_query, subjects
from arklex_search.text.plain import one_line

QUERY_CHARS = 400
_MESSAGES = 16
_MESSAGE_CHARS = 1500
_NOTICES: list[Phrase] = ["no_evidence", "search_failed", "model_failed", "quoting"]
_MARKER = re.compile(r" ?\[(?:[\d, ]{1,12}|unverified)\]")


@dataclass(frozen=True)
class Context:
    """A message that fits a query, and the recent exchanges that had a subject."""

    message: str
    history: Sequence[Message]

    @property
    def text(self) -> str:
        return " ".join([*(earlier.content for earlier in self.history), self.message])

    @property
    def query(self) -> str:
        """The query that needs no model."""
        asked = [i for i, earlier in enumerate(self.history) if earlier.role == "user"]
        if not asked or not is_dispute(self.message):
            return fit_query(lexical_query(self.message, self.history), QUERY_CHARS)
        question = Context(self.history[asked[-1]].content, self.history[: asked[-1]]).query
        claims = key_words(question, self.history[asked[-1] + 1 :])
        return fit_query(" ".join([question, *claims]), QUERY_CHARS)


def whole_context(state: MessageState, turn: Turn) -> Context:
    return _context(state, turn, one_line, lambda answer: True)


def public_context(state: MessageState, turn: Turn) -> Context:
    """Without private details, and without answers that came from documents or rows."""
    # An answer that arrives without its sources could have come from any worker.
    all_web = all(w.uses_web or name == "MessageWorker" for name, w in turn.workers.items())
    return _context(
        state,
        turn,
        lambda text: redact(text, turn.config.private_patterns),
        lambda answer: {s.kind for s in answer.sources} == {"web"} if answer.sources else all_web,
    )


def _context(
    state: MessageState, turn: Turn, clean: Callable[[str], str], shown: Callable[[Message], bool]
) -> Context:
    # Cleaning comes before every cut: half a card number would no longer be recognised.
    message, history = clean(state["message"]), list[Message]()
    keeping, last_answer = True, ""
    for earlier in state.get("history", [])[-_MESSAGES:]:
        text = clean(_MARKER.sub("", earlier.content[:_MESSAGE_CHARS]))
        if len(earlier.content) > _MESSAGE_CHARS:
            text = text[:-100]
        if earlier.role == "user":
            keeping = intent_of(text, last_answer) == "lookup"
        else:
            last_answer = text
            for notice in _NOTICES:
                text = text.removeprefix(turn.phrase(notice))
        if keeping and text and (earlier.role == "user" or shown(earlier)):
            history.append(earlier.model_copy(update={"content": text}))

    questions = [earlier.content for earlier in history if earlier.role == "user"]
    if not questions:
        # The bot's opening line is the topic only if the message has none.
        greets = not subjects(last_answer) or last_answer == one_line(turn.phrase("greeting"))
        history = history if is_vague(message) and not greets else []
    elif keeping and _fills_in(message, last_answer, turn):
        message = f"{message}: {questions[-1]}"
        history = history[: max(i for i, m in enumerate(history) if m.role == "user")]
    elif all(map(is_vague, questions)) and history[0].role == "user":
        history = []
    return Context(fit_query(message, QUERY_CHARS), history)


def _fills_in(message: str, last_answer: str, turn: Turn) -> bool:
    """Whether the message is the few words that the bot asked for: "Which city?", "Oslo"."""
    asked_back = last_answer.endswith("?") and len(sentences(last_answer)) == 1
    is_fragment = len(message.split()) <= 6 and not re.search(r"\?|^(?:wh|how|tell)", message, re.I)
    return is_fragment and (asked_back or last_answer == turn.phrase("clarify"))
