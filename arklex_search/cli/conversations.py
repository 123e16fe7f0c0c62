"""`arklex-search conversations`: list, show, delete and export what is stored."""

import json
import sys
from contextlib import closing

from arklex_search.conversations import Conversation, Conversations, StoredTurn
from arklex_search.core.bot import Bot
from arklex_search.errors import UsageError
from arklex_search.text.plain import one_line, printable


def conversations(bot: Bot, action: str, conversation: str | None) -> int:
    with closing(Conversations(bot)) as stored:
        if action == "list":
            _list(stored)
        elif not conversation:
            raise UsageError(f"{action} needs an id; see `arklex-search conversations list`")
        elif action == "show":
            _show(stored.read(conversation))
        elif action == "export":
            print(json.dumps(stored.export(conversation), indent=2))
        else:
            stored.delete(conversation)
            print(f"Deleted {conversation}.", file=sys.stderr)
    return 0


def _list(stored: Conversations) -> None:
    summaries = stored.list()
    if not summaries:
        print("This bot has no conversations. For another's, give its --config.", file=sys.stderr)
    for each in summaries:
        when = f"{each.updated.astimezone():%Y-%m-%d %H:%M}"
        turns = f"{each.turn_count} turn{'s' * (each.turn_count != 1)}"
        print(each.id, when, turns, one_line(each.user or "-"), each.title, sep="\t")


def _show(conversation: Conversation) -> None:
    for turn in conversation.turns:
        cited = [one_line(f"[{s.n}] {s.title} {s.url}") for s in turn.answer.cited]
        print(printable("\n".join([*lines_of(turn), *cited])), end="\n\n")
    for ran in conversation.actions:
        whom = ran.user or "a guest"
        when, values = f"{ran.started.astimezone():%Y-%m-%d %H:%M}", json.dumps(ran.values)
        print(one_line(f"{when} {ran.action} {values} for {whom}: {ran.status} {ran.result}"))


def lines_of(turn: StoredTurn) -> list[str]:
    said = [
        ("You", turn.message),
        (f"{turn.person} (a person)" if turn.person else "Bot", turn.answer.text),
    ]
    return [f"{who}: {text}" for who, text in said if text]
