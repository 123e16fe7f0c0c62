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
from arklex_search.dialogue.action import Action, ActionOption, Rejected, requested
from arklex_search.dialogue.channel import LONGEST_CONFIRMATION_MINUTES, current_channel
from arklex_search.dialogue.flow import MOST_TRIES
from arklex_search.dialogue.gate import Form, say
from arklex_search.dialogue.reading import Filled
from arklex_search.errors import UsageError
from arklex_search.language import replies
from arklex_search.workers.registry import register_worker

Values = dict[str, Any]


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
        """A plain request goes before a document on the same subject."""
        return float(bool(requested(self.actions.values(), query)))

    def propose(self, action: Action, values: Values, turn: Turn, lead: str = "") -> NoReturn:
        """Start asking. Whoever gave the `values`, they are checked and shown before any use."""
        if not current_channel().carries_actions:
            say(turn.phrase("cannot_act"))
        if action.needs_user:
            turn.require_user()
        self._go_on(Form(action=action.name), values, turn, lead)

    async def _act(self, state: MessageState) -> MessageState:
        turn, message = current_turn(), state["message"]
        if state["plan"].intent == "reply":
            await self._resume(turn.pending or Pending(), turn)
        asked = requested(self.actions.values(), message)
        several = sum(map(bool, asked.values())) > 1 and " and " in message
        guess = Filled(max(asked, key=asked.__getitem__, default=None), {}, several)
        action, values, wants_more = await reading.fill_in(self.actions, None, turn) or guess
        if action:
            self.propose(action, values, turn, turn.phrase("one_at_a_time") * wants_more)
        return {"answer": Answer(text=turn.phrase("no_evidence"), status="no_evidence")}

    async def _resume(self, pending: Pending, turn: Turn) -> NoReturn:
        form, channel = gate.open_form(pending, turn), current_channel()
        if not channel.carries_actions:
            say(turn.phrase("cannot_act"))
        if not (form and (action := self.actions.get(form.action))):
            say(turn.phrase("expired"))
        confirming = pending.kind == "confirm"
        if confirming and await channel.has_run(form.key):  # whatever is said now, say how it went
            await self._carry_out(action, form, turn)
        if time.time() > form.expires:
            say(turn.phrase("expired"))
        if confirming and await _is_yes(action, pending, turn):
            if channel.is_late:
                self._ask(form, turn)
            await self._carry_out(action, form, turn)
        await self._take_values(action, form, turn)

    async def _take_values(self, action: Action, form: Form, turn: Turn) -> NoReturn:
        message, wanted = turn.message, action.fields.get(form.asking or "")
        if wanted:
            refuses = replies.is_stop(message)
            refuses &= not (wanted.kind == "boolean" and replies.denies(message))
        else:
            refuses = replies.is_no(message, action.doing)
        read = None
        if not (refuses and replies.is_yes_or_no(message)):
            read = await reading.fill_in(self.actions, (action.name, form.values), turn)
        if read and read.action and read.action is not action:
            self.propose(read.action, read.values, turn)
        if read and read.values:
            self._go_on(form, read.values, turn)
        if refuses or (read and not read.action):
            say(turn.phrase("dropped"))
        if wanted is None or (read and wanted.takes_any_text):
            self._go_on(form, {} if read else _correction(action, form, turn), turn)
        try:
            self._go_on(form, {wanted.name: wanted.read(message, turn)}, turn)
        except Rejected as rejected:
            self._ask(form, turn, str(rejected) or turn.phrase("bad_value"))

    def _go_on(self, form: Form, values: Values, turn: Turn, lead: str = "") -> NoReturn:
        fields, before = self.actions[form.action].fields, dict(form.values)
        for name in [name for name in fields if name in values]:
            form.values.pop(name, None)  # even if the new one will not do, the old one is wrong
            try:
                if values[name] is not None:
                    form.values[name] = fields[name].checked(values[name])
            except Rejected as rejected:
                form.asking, lead = name, str(rejected) or turn.phrase("bad_value")
        if form.values != before or not form.expires:
            form.expires = time.time() + 60 * self.options.expires_minutes
        self._ask(form, turn, lead)

    def _ask(self, form: Form, turn: Turn, lead: str = "") -> NoReturn:
        action = self.actions[form.action]
        lacking = [name for name, field in action.fields.items() if field.required]
        form.asking = next((n for n in (form.asking, *lacking) if n and n not in form.values), None)
        if field := action.fields.get(form.asking or ""):
            gate.ask(field.question(turn), "value", form, self.name, turn, lead)
        question = f"{action.summary(action.shown(form.values))}\n\n{turn.phrase('confirm')}"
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
    message, doing = turn.message, action.doing
    if replies.is_clear_yes(message, doing):
        return True
    return replies.may_be_yes(message, doing, pending.question) and await reading.agrees(turn)


def _correction(action: Action, form: Form, turn: Turn) -> Values:
    """Without a model, a lone figure or choice that fits just one field."""
    message, fitting = turn.message, {}
    figures, fields = replies.figures_in(message), action.fields.values()
    for field in fields if replies.is_correction(message) else ():
        if field.kind in ("boolean", "array"):
            continue
        if not field.takes_any_text:
            with suppress(Rejected):
                fitting[field.name] = field.read(message, turn)
        elif list(map(_shape, figures)) == [_shape(str(form.values.get(field.name)))]:
            fitting |= {field.name: figures[0]} if replies.has_plain_value(message) else {}
        elif len(fields) == 1 and replies.bare_value(message) != message.removesuffix("."):
            fitting[field.name] = replies.bare_value(message)
    return fitting if len(fitting) == 1 else {}


def _shape(code: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", code))
