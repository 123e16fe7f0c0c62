"""How turns and played conversations look on a terminal."""

import re
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing

from arklex_search.cli import terminal
from arklex_search.core.events import AnswerEvent, Event, SearchingEvent, TextEvent
from arklex_search.core.types import Answer
from arklex_search.tasks.compare import Difference
from arklex_search.tasks.play import Played
from arklex_search.text.plain import one_line

_DOUBT = re.compile(r"(\[(?:\d+\?|unverified)\])")


def show_turn(events: Generator[Event, None, None], label: str = "") -> Answer:
    """Stream a turn to the terminal. Ctrl-C cancels it."""
    started = False
    with closing(events), ExitStack() as ending:
        for event in events:
            match event:
                case SearchingEvent() if not started:
                    terminal.status(f"Searching: {event.query}")
                case TextEvent():
                    if not started:
                        started = True
                        ending.callback(terminal.write, "")  # or a note would erase the last line
                        terminal.status("")
                        terminal.write(label, "bold", end="")
                    _show_text(event.text, end="")
                case AnswerEvent():
                    answer = event.answer
    _show_sources(answer)
    show_problems(answer)
    return answer


def show_problems(answer: Answer) -> None:
    cause = answer.error.message if answer.error else None
    for warning in answer.warnings:
        if warning != cause:
            terminal.note(warning)
    if cause:
        terminal.note(f"error: {cause}")


def show_conversation(played: Played) -> None:
    terminal.write(f"== {one_line(played.name)}", "bold")
    terminal.write(f"Bot: {played.greeting}")
    told: set[str] = set()
    for turn in played.turns:
        terminal.write(f"You: {turn.user}", "bold")
        _show_text(f"Bot: {turn.answer.text}")
        _show_sources(turn.answer)
        for warning in turn.answer.warnings:
            if warning not in told:
                told.add(warning)
                terminal.write(f"  note: {warning}", "doubt")
        if turn.answer.error:
            terminal.note(f"error: {turn.answer.error.message}")
        for check in turn.checks:
            word = "ok" if check.passed else "FAILED"
            terminal.write(f"  {word}: {check}", "good" if check.passed else "bad")
    terminal.write("")


def show_summary(results: Sequence[Played]) -> None:
    checks = [check.passed for played in results for turn in played.turns for check in turn.checks]
    passed = sum(played.passed for played in results)
    terminal.write(
        f"{passed} of {len(results)} conversations passed; "
        f"{sum(checks)} of {len(checks)} expectations met.",
        "good" if all(checks) else "bad",
    )


def show_comparison(
    changes: Sequence[Difference], before: Mapping[str, float], after: Mapping[str, float]
) -> None:
    styles: dict[str, terminal.Style] = {"better": "good", "worse": "bad", "changed": "bold"}
    for each in changes:
        heading = f"== {each.change}: {one_line(each.conversation)}, turn {each.turn}"
        terminal.write(heading, styles[each.change])
        terminal.write(f"You: {each.before.user}", "bold")
        for label, turn in (("Before", each.before), ("After", each.after)):
            _show_text(f"{label} ({turn.answer.worker}, {turn.answer.status}): {turn.answer.text}")
            _show_sources(turn.answer)
            for check in (check for check in turn.checks if not check.passed):
                terminal.write(f"  FAILED: {check}", "bad")
        terminal.write("")
    terminal.write(f"{'':24}{'Before':>10}{'After':>10}", "bold")
    for name in before:
        terminal.write(f"{name:24}{before[name]:>10,}{after[name]:>10,}")
    counts = (f"{sum(each.change == kind for each in changes)} {kind}" for kind in styles)
    terminal.write(f"Turns that differ: {', '.join(counts)}.")


def _show_text(text: str, end: str = "\n") -> None:
    for position, part in enumerate(_DOUBT.split(text)):
        terminal.write(part, ("doubt" if "?" in part else "bad") if position % 2 else None, end="")
    terminal.write("", end=end)


def _show_sources(answer: Answer) -> None:
    for source in answer.cited:
        day = f" ({source.published})" if source.published else ""
        place = "" if source.kind == "database" else source.url
        terminal.write("  " + one_line(f"[{source.n}] {source.title}{day} {place}"), "dim")
