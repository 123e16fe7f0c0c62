"""Replies that need nothing looked up."""

import re
from urllib.parse import quote

from arklex_search.config.bot import Phrase
from arklex_search.core.draft import Draft
from arklex_search.core.events import SourcesEvent
from arklex_search.core.prompts import conversation
from arklex_search.core.state import MessageState
from arklex_search.core.turn import Turn, current_turn
from arklex_search.core.types import Answer, Intent, Message, Source, Status
from arklex_search.core.worker import BaseWorker, Graph, chain
from arklex_search.errors import ModelError
from arklex_search.evidence.extractive import Excerpt
from arklex_search.evidence.quoted_answer import written
from arklex_search.language.intent import intent_of
from arklex_search.language.sentences import sentences
from arklex_search.models.model import Prompt
from arklex_search.streaming.links import without_links
from arklex_search.text.plain import one_line
from arklex_search.text.tokens import clip
from arklex_search.workers.registry import register_worker

_CHAT = (
    "Reply in one or two friendly sentences, in the user's language. You have looked nothing up, "
    "so state no facts beyond those above. You cannot take actions. "
    "If the user's request is unclear, ask what they mean."
)
_REWORD = "Rewrite your last answer as the user asks. Add no facts, and keep its [n] markers."
_STOCK: dict[Intent, Phrase] = {
    "person": "no_person",
    "reply": "dropped",
    "off_topic": "off_topic",
    "clarify": "clarify",
    "reword": "clarify",
}
_MARKUP = re.compile(r"[][<>`*]")
_MARKUP_IN_ADDRESS = re.compile(r"[][<>`]")


@register_worker
class MessageWorker(BaseWorker):
    description = "Greetings, thanks, small talk and rewording what was already said"
    looks_up = False

    def _create_action_graph(self) -> Graph:
        return chain(reply=_reply)


async def _reply(state: MessageState) -> MessageState:
    turn, last = current_turn(), _last_answer(state["history"])
    intent = state["plan"].intent if "plan" in state else "small_talk"
    if intent == "show_sources":
        return {"answer": _list_sources(last.sources if last else [], turn)}
    if intent == "reword" and last:
        return {"answer": await _reword(last, turn)}
    if intent in _STOCK:
        status: Status = "no_evidence" if intent == "off_topic" else "answered"
        return {"answer": Answer(text=turn.phrase(_STOCK[intent]), status=status)}
    prompt = conversation(_CHAT, turn.history, turn.message, turn)
    answer = await _by_model(Draft([], turn), prompt, turn)
    return {"answer": answer or Answer(text=turn.phrase("small_talk" if last else "greeting"))}


async def _reword(last: Message, turn: Turn) -> Answer:
    turn.log.emit(SourcesEvent(last.sources))
    draft, text = Draft(last.sources, turn), clip(last.content, turn.config.limits.evidence_tokens)
    request = f"Your last answer:\n{text}\n\nThe user: {turn.message}"
    answer = await _by_model(draft, conversation(_REWORD, (), request, turn), turn)
    answer = answer or await written([_lead(last, turn)], last.sources, turn) or draft.refusal()
    mark = f"[{turn.phrase('unverified')}]"
    if mark in last.content and not last.sources:  # there is nothing to check it against anew
        return answer.model_copy(update={"text": f"{answer.text} {mark}"})
    return answer


async def _by_model(draft: Draft, prompt: Prompt, turn: Turn) -> Answer | None:
    """None when the reply has to do without a model."""
    try:
        with turn.stage("generate"):
            answer = await draft.by_model(prompt) if turn.models.chain else None
    except ModelError as error:
        if error.kind == "refused_key":
            raise
        return None
    return answer if turn.log.sent else None


def _last_answer(history: list[Message]) -> Message | None:
    """What "that" refers to: the last reply, passing over thanks and lists of sources."""
    replies = [index for index, message in enumerate(history) if message.role == "assistant"]
    for index in reversed(replies):
        asked = history[index - 1].content if index else ""
        if history[index].sources or intent_of(asked, "") not in ("small_talk", "show_sources"):
            return history[index]
    return history[replies[-1]] if replies else None


def _lead(last: Message, turn: Turn) -> Excerpt:
    """All that can be done to reword without a model: keep the first statement."""
    quote = re.search(r"“(.*)”:\n> (.*)", last.content)
    text = quote[2] if quote else last.content.removeprefix(turn.phrase("quoting"))
    return Excerpt(next(iter(sentences(text)), text), quote[1] if quote else "")


def _list_sources(sources: list[Source], turn: Turn) -> Answer:
    if not sources:
        return Answer(text=turn.phrase("no_sources"))
    turn.log.emit(SourcesEvent(sources))
    lines = []
    for source in sources:
        title = without_links(_MARKUP.sub("", one_line(source.title)))
        address = _MARKUP_IN_ADDRESS.sub(lambda found: quote(found[0]), one_line(source.url))
        lines.append(f"- {title} ({address}) [{source.n}]")
    return Answer(text="\n".join([turn.phrase("sources"), *lines]), sources=sources)
