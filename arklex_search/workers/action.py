"""Doing what the user asks for, once they have said yes."""

import re
import time
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Any, NoReturn

from pydantic import Field

from arklex_search.config.options import OneOrMore, WorkerOptions
from arklex_search.core.state import MessageState
from arklex_search.core.turn import Turn, current_turn
from arklex_search.core.types import Answer, Pending
from arklex_search.core.worker import BaseWorker, Graph, chain
from arklex_search.dialogue import gate, reading
from arklex_search.dialogue.action import Action, ActionOption, Rejected
from arklex_search.dialogue.channel import LONGEST_CONFIRMATION_MINUTES, current_channel
from arklex_search.dialogue.flow import MOST_TRIES
from arklex_search.dialogue.gate import Form, say
from arklex_search.errors import UsageError
from arklex_search.language import replies
from arklex_search.workers.registry import register_worker


class ActionOptions(WorkerOptions):
    """What the bot may do."""

    actions: Annotated[OneOrMore[ActionOption], Field(min_length=1)]
    """Typed functions with docstrings, each as `file.py:function`."""
    expires_minutes: Annotated[float, Field(gt=0, le=LONGEST_CONFIRMATION_MINUTES)] = 15
    """How long a confirmation can be answered."""


@register_worker
class ActionWorker(BaseWorker):
    Options = ActionOptions
    description = "Carry out a request"
    on_request = True

    def _create_action_graph(self) -> Graph:
        if not self.options.description:
            purposes = " ".join(action.purpose for action in self.actions.values())
            self.description = f"Does these, when the user asks to have one done: {purposes}"
        return chain(act=self._act)

    @cached_property
    def actions(self) -> dict[str, Action]:
        actions = {action.name: action for action in self.options.actions}
        if len(actions) < len(self.options.actions):
            raise UsageError("two actions have the same name")
        return actions

    async def relevance(self, query: str) -> float:
        return max(action.match(query) for action in self.actions.values())

    def propose(self, action: Action, values: dict[str, Any], turn: Turn) -> NoReturn:
        """Start asking. Whoever gave the `values`, they are checked and shown before any use."""
        if not current_channel().carries_actions:
            say(turn.phrase("cannot_act"))
        if action.needs_user:
            turn.require_user()
        self._go_on(Form(action=action.name), values, turn)

    async def _act(self, state: MessageState) -> MessageState:
        turn = current_turn()
        if turn.pending and state["plan"].intent == "reply":
            await self._resume(turn.pending, turn)
        best = max(self.actions.values(), key=lambda action: action.match(state["message"]))
        guess = best if best.match(state["message"]) else None
        action, values = await reading.fill_in([*self.actions.values()], None, turn) or (guess, {})
        if action:
            self.propose(action, values, turn)
        return {"answer": Answer(text=turn.phrase("no_evidence"), status="no_evidence")}

    async def _resume(self, pending: Pending, turn: Turn) -> NoReturn:
        form, message = gate.open_form(pending, turn), turn.message
        if not current_channel().carries_actions:
            say(turn.phrase("cannot_act"))
        if not (form and (action := self.actions.get(form.action))):
            say(turn.phrase("expired"))
        confirming = pending.kind == "confirm"
        if confirming and await _is_yes(action, pending, turn):
            await self._carry_out(action, form, turn)
        wanted = action.fields.get(form.asking or "")
        takes_no = wanted and wanted.kind.get("type") == "boolean" and replies.is_no(message)
        if replies.is_yes_or_no(message) and replies.is_no(message) and not takes_no:
            say(turn.phrase("dropped"))

        if read := await reading.fill_in(
            [*self.actions.values()], (action.name, form.values), turn
        ):
            if read[0] is None:
                say(turn.phrase("dropped"))
            if read[0] is not action:
                self.propose(read[0], read[1], turn)
            if read[1]:
                self._go_on(form, read[1], turn)
        if (replies.is_no(message) if confirming else replies.is_stop(message)) and not takes_no:
            say(turn.phrase("dropped"))
        if wanted is None or (read and wanted.takes_any_text):
            self._go_on(form, {} if wanted else _correction(action, form, turn), turn)
        try:
            self._go_on(form, {wanted.name: wanted.read(message, turn)}, turn)
        except Rejected as rejected:
            self._ask(form, turn, str(rejected) or turn.phrase("bad_value"))

    def _go_on(self, form: Form, values: dict[str, Any], turn: Turn) -> NoReturn:
        fields, before, problem = self.actions[form.action].fields, dict(form.values), ""
        for name in values.keys() & fields.keys():
            try:
                form.values[name] = fields[name].checked(values[name])
            except Rejected as rejected:
                form.values.pop(name, None)  # the user has said that the old one is wrong
                form.asking, problem = name, str(rejected) or turn.phrase("bad_value")
        if form.values != before or not form.expires:
            form.expires = time.time() + 60 * self.options.expires_minutes
        self._ask(form, turn, problem)

    def _ask(self, form: Form, turn: Turn, lead: str = "") -> NoReturn:
        action = self.actions[form.action]
        lacking = [name for name, field in action.fields.items() if field.required]
        form.asking = next((n for n in (form.asking, *lacking) if n and n not in form.values), None)
        if form.asking:
            gate.ask(
                action.fields[form.asking].question(turn), "value", form, self.name, turn, lead
            )
        form.values = action.completed(form.values)
        question = f"{action.summary(form.values)}\n\n{turn.phrase('confirm')}"
        gate.ask(question, "confirm", form, self.name, turn, lead)

    async def _carry_out(self, action: Action, form: Form, turn: Turn) -> NoReturn:
        try:
            result = await gate.run_once(action, form, turn)
        except Rejected as rejected:
            reason, form.rejections = str(rejected), form.rejections + 1
            only = next(iter(action.fields)) if len(action.fields) == 1 else None
            if (name := rejected.field or only) not in action.fields:
                say(reason)
            if form.rejections >= MOST_TRIES:
                say(f"{reason} {turn.phrase('gave_up')}")
            # Nothing was done, so this is a new request. Two tabs make the same key of it.
            form.asking, form.key = name, sha256(form.key.encode()).hexdigest()[:32]
            form.values.pop(name, None)
            form.expires = time.time() + 60 * self.options.expires_minutes
            self._ask(form, turn, reason)
        asks_more = turn.message.rstrip().endswith("?")
        say(result + f"\n\n{turn.phrase('also_asked')}" * asks_more)


async def _is_yes(action: Action, pending: Pending, turn: Turn) -> bool:
    doing = action.name.replace("_", " ")
    if replies.is_clear_yes(turn.message, doing):
        return True
    return replies.may_be_yes(turn.message, doing, pending.question) and await reading.agrees(turn)


def _correction(action: Action, form: Form, turn: Turn) -> dict[str, Any]:
    """Without a model, a lone figure or choice that fits just one field."""
    fitting, figures = {}, replies.figures_in(turn.message)
    for name, field in action.fields.items():
        with suppress(Rejected):
            if not field.takes_any_text:
                fitting[name] = field.read(turn.message, turn)
            elif len(figures) == 1 and _shape(figures[0]) == _shape(str(form.values.get(name))):
                fitting[name] = figures[0]
    changes = {
        name: value
        for name, value in fitting.items()
        if action.fields[name].kind.get("type") != "boolean"
    }
    return changes if len(changes) == 1 else {}


def _shape(code: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", code))
