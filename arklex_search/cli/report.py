"""`arklex-search report`."""

from argparse import Namespace
from contextlib import closing
from datetime import UTC, datetime

from arklex_search.cli import terminal
from arklex_search.conversations import Conversations
from arklex_search.core.bot import Bot
from arklex_search.core.inputs import as_date
from arklex_search.errors import UsageError
from arklex_search.reporting import tally
from arklex_search.reporting.layout import tables
from arklex_search.reporting.page import html_page


def report(bot: Bot, arguments: Namespace) -> int:
    last_day = as_date(arguments.until or datetime.now(UTC).date(), bot.setup.rules)
    if not 1 <= arguments.days <= min(36_500, last_day.toordinal() - 31):
        raise UsageError("--days must be between 1 and 36,500")
    with closing(Conversations(bot)) as stored:
        found = tally.report(stored, last_day, arguments.days)
        title = f"{found.turns:,} turns from {found.first_day} to {found.last_day}"
        groups = {group.id: group for group in (*found.unanswered, *found.marked, *found.disliked)}
        if arguments.task:
            if not (group := groups.get(arguments.task.strip("[] "))):
                raise UsageError(
                    f"no group {arguments.task!r} in these days; take an id from the report"
                )
            terminal.write_json(tally.as_task(group, stored))
        elif arguments.json:
            terminal.write_json(found)
        elif not found.turns:
            terminal.write(
                f"{title}. Only `chat` and POST /chat store turns, under their --config."
            )
        elif not arguments.html:
            _show(found, title)
            if groups:
                terminal.note("To make a task file of a group: arklex-search report --task ID")
    if arguments.html:
        terminal.save(arguments.html, html_page(found, title).encode())
        terminal.note(f"Wrote {arguments.html}.")
    return 0


def _show(found: tally.Report, title: str) -> None:
    terminal.write(title, "bold")
    for table in tables(found, most=10):
        if table.rows:
            terminal.write(f"\n{table.title}", "bold")
        for figure, label, details in table.rows:
            terminal.write(f"{round(figure, 2):>10,}  {label}")
            for detail in details:
                terminal.write(f"{'':14}{detail}", "dim")
