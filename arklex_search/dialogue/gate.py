"""The only way to run an action: the user's yes to a confirmation that code wrote, and once."""

import asyncio
import hmac
import json
import secrets
from collections.abc import Mapping
from typing import Any, NoReturn

from pydantic import BaseModel, Field, JsonValue, ValidationError

from arklex_search.core.turn import Said, Turn
from arklex_search.core.types import Answer, Failure, Pending
from arklex_search.dialogue.action import Action, Rejected
from arklex_search.dialogue.channel import ActionRecord, Channel, current_channel
from arklex_search.errors import UsageError, log_bug
from arklex_search.forking import per_process
from arklex_search.text.plain import printable

SECRET = "ARKLEX_SEARCH_SECRET"
_own_secret = per_process(lambda: secrets.token_hex(32))  # only this process knows what it ran
_running: set[asyncio.Task[ActionRecord]] = set()


class Form(BaseModel):
    """A request for an action, as it travels in `Pending.notes`."""

    action: str
    values: dict[str, JsonValue] = Field(default_factory=dict)
    key: str = Field(default_factory=lambda: secrets.token_hex(16))
    asking: str | None = None
    rejections: int = 0
    expires: float = 0
    seal: str = ""


def say(text: str, **fields: Any) -> NoReturn:
    raise Said(Answer(text=text, **fields))


def ask(question: str, kind: Any, form: Form, worker: str, turn: Turn, lead: str = "") -> NoReturn:
    """The form is sealed to these words and this user, so that a caller cannot edit it."""
    pending = Pending(worker=worker, kind=kind, question=question)
    form.seal = _seal(form, pending, turn)
    pending.notes = form.model_dump()
    gap = " " if kind == "value" else "\n\n"
    say(f"{lead}{gap}{question}".strip(), pending=pending)


def open_form(pending: Pending, turn: Turn) -> Form | None:
    """None if it is not what this user was last shown."""
    try:
        form = Form.model_validate(pending.notes)
    except ValidationError:
        return None
    last = turn.history[-1]
    sealed = hmac.compare_digest(form.seal.encode(), _seal(form, pending, turn).encode())
    shown = last.role == "assistant" and last.content.endswith(pending.question)
    trusted = current_channel().trusts_history or (sealed and shown)
    return form if trusted else None


async def run_once(action: Action, form: Form, turn: Turn) -> str:
    """What to tell the user. Raises `Rejected` if the function did, and changed nothing."""
    channel = current_channel()
    shown = action.shown(form.values)
    record = ActionRecord(key=form.key, action=action.name, values=shown, user=turn.user)
    if earlier := await channel.claim(record):
        record = earlier
    else:  # it runs to its end and is recorded, even if the turn is cancelled
        _running.add(task := asyncio.create_task(_run(action, form, record, channel)))
        task.add_done_callback(_running.discard)
        with turn.stage("act"):
            await asyncio.wait([task], timeout=turn.seconds_left)
        record = task.result() if task.done() else record
    if record.status == "rejected":
        raise Rejected(record.result, record.field)
    if record.status == "done":
        if earlier:
            what = action.summary(record.values) * (record.values != shown)
            return "\n\n".join(filter(None, [turn.phrase("done_before"), what, record.result]))
        return record.result or turn.phrase("done")
    failed = record.status == "failed"
    cause = f"{action.name} raised {record.result}" if failed else f"{action.name} has not ended"
    error = Failure(kind="bug" if failed else "timeout", service=action.name, message=cause)
    say(turn.phrase("outcome_unknown"), status="search_failed", error=error)


async def _run(action: Action, form: Form, record: ActionRecord, channel: Channel) -> ActionRecord:
    ended = record.model_copy()
    try:
        result = await action.run(form.values, record.user, record.key)
        if result is False:
            raise UsageError("an action says what went wrong by raising Rejected")
        if isinstance(result, Mapping):  # it may well say that nothing was done
            result = "; ".join(f"{name}: {value}" for name, value in result.items())
        ended.status, ended.result = "done", printable(result) if isinstance(result, str) else ""
    except Rejected as error:
        ended.status, ended.result, ended.field = "rejected", printable(str(error)), error.field
    except BaseException as error:  # `sys.exit` would end the loop of every turn
        log_bug(error, action.name)
        ended.status, ended.result = "failed", type(error).__name__
    await channel.settle(ended)
    return ended


def _seal(form: Form, pending: Pending, turn: Turn) -> str:
    secret = turn.config.environment.get(SECRET) or _own_secret()
    sealed = [form.model_dump(exclude={"seal"}), pending.model_dump(exclude={"notes", "tries"})]
    text = json.dumps([*sealed, turn.user, turn.config.role], sort_keys=True)
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()
