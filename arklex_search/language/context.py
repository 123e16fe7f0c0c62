"""The part of a conversation that planning reads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from arklex_search.config.bot import Phrase
from arklex_search.core.turn import Turn
from arklex_search.core.types import Intent, Message
from arklex_search.language.intent import intent_of, is_dispute, is_vague
from arklex_search.language.queries import fit_query
from arklex_search.language.sentences import sentences
from arklex_search.language.topic import (
    current_topic,
    key_words,
    lexical_query,
    stands_alone,
    subjects,
)
from arklex_search.text.markers import without_markers
from arklex_search.text.plain import one_line
from arklex_search.text.tokens import clip

QUERY_CHARS = 400
_NOTICES: list[Phrase] = ["off_topic", "no_evidence", "search_failed", "model_failed", "quoting"]


@dataclass(frozen=True)
class Context:
    """A message that fits a query, and the recent exchanges that had a subject."""

    message: str
    history: Sequence[Message]

    @property
    def text(self) -> str:
        return " ".join([*(earlier.content for earlier in self.history), self.message])

    @cached_property
    def query(self) -> str:
        """The query that needs no model."""
        asked = [i for i, earlier in enumerate(self.history) if earlier.role == "user"]
        if not asked or not is_dispute(self.message):
            return fit_query(lexical_query(self.message, self.history), QUERY_CHARS)
        question = Context(self.history[asked[-1]].content, self.history[: asked[-1]]).query
        claims = key_words(question, self.history[asked[-1] + 1 :])
        return fit_query(" ".join([question, *claims]), QUERY_CHARS)

    @property
    def stands_alone(self) -> bool:
        return not is_dispute(self.message) and stands_alone(self.message, self.history)

    def summary(self) -> list[str]:
        topic = current_topic(self.history)
        questions = [earlier.content for earlier in self.history if earlier.role == "user"]
        lines = [f"User: {fit_query(question, 150)}" for question in questions[-2:]]
        if topic and topic[-1].role == "assistant":
            lines.append(f"Bot: {clip(topic[-1].content, 60)}")
        # A few words stand in for what was left out of a longer conversation.
        if len(topic) > 2 and (missing := key_words(" ".join(lines), topic)):
            lines.insert(0, f"Topic: {', '.join(missing)}")
        return lines


def read_intent(turn: Turn) -> Intent:
    answers = (earlier.content for earlier in reversed(turn.history) if earlier.role == "assistant")
    return intent_of(turn.message, next(answers, ""))


def read_context(message: str, said: Sequence[Message], turn: Turn) -> Context:
    """Without markers, notices, and the exchanges that looked nothing up."""
    history, keeping, last_answer = list[Message](), True, ""
    for earlier in said:
        text = without_markers(earlier.content).replace(f" [{turn.phrase('unverified')}]", "")
        if earlier.role == "user":
            keeping = intent_of(text, last_answer) == "lookup"
        else:
            last_answer = text
            for notice in _NOTICES:
                text = text.removeprefix(turn.phrase(notice))
        if keeping and text.strip("?"):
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
