"""Which worker a reply goes back to, and which question is open after a turn."""

from collections.abc import Mapping, Sequence

from arklex_search.core.turn import Turn, current_turn
from arklex_search.core.types import Answer, Pending, Plan
from arklex_search.core.worker import BaseWorker
from arklex_search.dialogue.channel import current_channel
from arklex_search.dialogue.reading import is_new_subject
from arklex_search.language import replies
from arklex_search.language.sentences import sentences
from arklex_search.language.topic import subjects

MOST_TRIES = 3


class Flow:
    """`handoff` names the worker that takes a request for a person."""

    def __init__(self, workers: Mapping[str, BaseWorker], handoff: str | None) -> None:
        self._workers, self._handoff = workers, handoff
        self._chat = next((name for name, worker in workers.items() if not worker.looks_up), None)

    async def plan(self, turn: Turn) -> Plan | None:
        message, pending = turn.message, self._open(turn)
        if (taker := self._handoff or self._chat) and replies.wants_person(message):
            return Plan(taker, intent="person")
        if pending is None:
            return await self._late_reply(turn)
        key = str(pending.notes.get("key"))
        if pending.kind == "confirm" and await current_channel().has_run(key):
            return Plan(pending.worker, intent="reply")  # a yes came, and its answer was lost
        if self._chat and replies.gives_up(message):
            return Plan(self._chat, intent="reply")
        asks = replies.may_change_subject(message) and not _repeats_a_value(message, pending)
        if asks and await is_new_subject(pending, turn):
            return None
        return Plan(pending.worker, intent="reply")

    def conclude(self, answer: Answer, plan: Plan | None, turn: Turn) -> Answer:
        before, replied = self._open(turn), plan is not None and plan.intent == "reply"
        if pending := self._pending_of(answer):
            if before and replied and _is_same(pending, before):
                pending.tries = before.tries + 1
            if pending.tries >= MOST_TRIES and not turn.log.sent:
                return Answer(text=turn.phrase("gave_up"), worker=answer.worker)
            return answer.model_copy(update={"pending": pending})
        moved_on = replied or answer.handoff or (plan and plan.intent == "person")
        if not before or moved_on or before.tries + 1 >= MOST_TRIES:
            return answer
        # The subject changed. The question is put again, so that a yes is to it and to no other.
        text = f"{answer.text}\n\n{turn.phrase('resume')}\n{before.question}"
        resumed = before.model_copy(update={"tries": before.tries + 1})
        return answer.model_copy(update={"text": text, "pending": resumed})

    def join(self, answer: Answer | None, said: Sequence[Answer]) -> Answer:
        """Only one question can be open, and it goes last."""
        asking = [each for each in said if each.pending]
        ending = [each for each in said if not each.pending]
        if asking[1:] and (one := current_turn().phrase("one_at_a_time")) not in asking[0].text:
            ending.append(Answer(text=one))
        ending += asking[:1]
        text = "\n\n".join(dict.fromkeys(each.text for each in (answer, *ending) if each))
        first = answer if answer and answer.status != "no_evidence" else ending[-1]
        pending, handoff = self._pending_of(ending[-1]), any(each.handoff for each in said)
        return first.model_copy(update={"text": text, "pending": pending, "handoff": handoff})

    def _pending_of(self, answer: Answer) -> Pending | None:
        """With what a worker need not fill in."""
        if not (pending := answer.pending):
            return None
        asker = pending.worker if pending.worker in self._workers else answer.worker
        question = pending.question or answer.text
        return pending.model_copy(update={"worker": asker, "question": question})

    def _open(self, turn: Turn) -> Pending | None:
        pending = turn.history[-1].pending if turn.history else None
        return pending if pending and pending.worker in self._workers else None

    async def _late_reply(self, turn: Turn) -> Plan | None:
        """A value just after its question was dropped, or a bare yes to "Reply YES to cancel"."""
        last, message = turn.history[-1] if turn.history else None, turn.message
        worker = self._workers.get(last.worker) if last and not last.sources else None
        if not (last and worker and worker.looks_up):
            return None
        reply = Plan(worker.name, intent="reply")
        ended = last.content.endswith((turn.phrase("dropped"), turn.phrase("gave_up")))
        if ended and replies.offers_value(message) and not replies.may_change_subject(message):
            takers = [each for each in self._workers.values() if each.on_request]
            if not any([await each.relevance(message) for each in takers]):
                return reply
        stock = last.content in (turn.phrase("no_evidence"), turn.phrase("sign_in"))
        in_own_words = not (stock or worker.on_request or worker.uses_web)
        return reply if in_own_words and replies.is_yes_or_no(message) else None


def _repeats_a_value(message: str, pending: Pending) -> bool:
    """Then it is about the form, and must not go to the web as another subject."""
    values = pending.notes.get("values")
    given = (subjects(str(value)) for value in values.values()) if isinstance(values, dict) else ()
    return any(len(each) > 1 and each <= subjects(message) for each in given)


def _is_same(now: Pending, before: Pending) -> bool:
    """Whatever apology goes before it."""
    same_words = sentences(now.question)[-1:] == sentences(before.question)[-1:]
    compared = {"worker", "kind", "notes"}
    return same_words and now.model_dump(include=compared) == before.model_dump(include=compared)
