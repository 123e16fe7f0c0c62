"""Reading a planner model's reply, and guarding its dates and codes."""

import json
import re
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import dropwhile, takewhile
from operator import itemgetter

from arklex_search.core.protocols import Context
from arklex_search.core.turn import Turn
from arklex_search.core.types import Step
from arklex_search.language.context import QUERY_CHARS
from arklex_search.language.lexicon import NUMBERS
from arklex_search.language.planning import EXAMPLES
from arklex_search.language.queries import fit_query
from arklex_search.language.sentences import sentences
from arklex_search.language.terms import terms, words
from arklex_search.language.topic import seems_english, subjects
from arklex_search.text.thinking import without_thinking

_LEFTOVER_TAG = re.compile(r"</?think(?:ing)?>")
_DECORATION = re.compile(
    r"```\w*$|`|\*\*|</?(?:query|worker|answer|output)>|^\s*(?:[-*>#]+|\d[.)])\s"
)
_FIELD = re.compile(r'"\w*(?:query|question|worker)"\s*:\s*("(?:[^"\\\n]|\\.)*")', re.IGNORECASE)
_LABEL = re.compile(
    r"^(?:(?:sure|certainly|ok|okay|here|the|based)\b[^:?]{0,70}? )?"
    r"(?:(?:stand-?alone|rewritten|search|last|final|best) )*"
    r"(?:query|question|rewrite|rewritten|message|search|worker|output)"
    r"(?:(?: is| would be| for that)?\s*:\s*| (?:is|would be) (?=[\"“]))",
    re.IGNORECASE,
)
_CHATTER = re.compile(
    r"(?:sure|certainly|of course|okay|ok|alright|hmm|sorry)[,.!](?!.*\?$)|here(?:['’]s| is| you)"
    r"|as an ai|let(?: me|['’]s) |the user|i(?:['’]m| am) (?:sorry|not|unable)"
    r"|i (?:can['’]?t|cannot|apolog)|i(?:['’]ll| will| need to| should) "
    r"|(?:user|bot|assistant|topic|today|note):|[{}\[\]]",
    re.IGNORECASE,
)
_ASKS = re.compile(r"(?i)^(?:wh|how|tell me about)|\?$")
_CODE = re.compile(r"\b[A-Z][A-Za-z]*-?[A-Z\d][\w-]*")
_YEAR = re.compile(r"(?:,| in| of| for)? ?\(?(?<![\w-])((?:19|20)\d\d)(?:-\d\d-\d\d)?\b\)?")
_DAYS_AWAY = {
    "yesterday|last night": (-1,),
    "today|tonight|this (?:year|month|season|morning)": (0,),
    "tomorrow": (1,),
    "(?:this|last|next|past) week|(?:days|weeks?) ago": (-14, 0, 7),
    "(?:last|next|past) month": (-31, 31),
    "(?:last|previous|past) (?:year|season|spring|summer|autumn|fall|winter)": (-365,),
    "(?:year|months) ago": (-365,),
    "next (?:year|season)": (365,),
}


def parse_steps(reply: str, workers: Sequence[str], several: bool) -> list[Step]:
    """One step, or if there may be `several`, one for each line that is plainly a step."""
    lines = without_thinking(reply).strip().splitlines() if several else []
    parsed = [parse_reply(line, workers) for line in lines]
    if any(name and query for name, query in parsed):
        parsed = list(filter(itemgetter(0), parsed))
    else:  # what follows a gap is a comment
        parsed = list(takewhile(itemgetter(1), dropwhile(lambda step: not step[1], parsed)))
    steps = [Step(name or "", query) for name, query in parsed if query]
    worker, query = parse_reply(reply, workers)
    return steps if len(steps) > 1 else [Step(worker or "", query)]


def parse_reply(reply: str, workers: Sequence[str] = ()) -> tuple[str | None, str]:
    """The worker and the query, whatever they are wrapped in. Either may be missing."""
    reply = _LEFTOVER_TAG.sub("", without_thinking(reply))
    if fields := _FIELD.findall(reply):
        reply = "\n".join(map(_decoded, fields))
    # An id such as "orders" may as well be the first word of a query.
    names = "|".join(
        re.escape(name) + ("" if name.endswith("Worker") else r"(?=\W{0,3}[:|]|\W*$)")
        for name in [*workers, "\0"]
    )
    naming = re.compile(
        rf"^\W{{0,3}}({names}|\w+Worker(?= ?[:|]|$))\b[\s\"'\]:|,.>=–—-]*", re.IGNORECASE
    )
    worker, plain, labelled = None, list[str](), list[str]()
    for raw in reply.splitlines():
        line, labels = _LABEL.subn("", _DECORATION.sub("", raw).strip())
        if named := naming.match(line):
            worker = worker or next((w for w in workers if w.lower() == named[1].lower()), None)
            line, labels = _LABEL.sub("", line[named.end() :]), 1
        if len(line) > 1 and line[0] in "\"'“‘«" and line.rstrip(".")[-1:] in "\"'”’»":
            line = line.rstrip(".")[1:-1].strip()
        if re.search(r"\w", line) and not line.endswith(":") and not _CHATTER.match(line):
            (labelled if labels else plain).append(line)
    return worker, next(iter(labelled + plain), "")


def checked_steps(steps: Sequence[Step], context: Context, turn: Turn) -> list[Step]:
    """A question of fact that the model took for small talk would be answered from memory."""
    worker, message = turn.setup.workers.get(steps[0].worker), context.message
    factual = subjects(message) and not re.search(r"\b[Yy]our?\b", message)
    chats = worker and not worker.looks_up and len(steps) == 1
    if chats and factual and (steps[0].query or _ASKS.search(message)):
        return [Step("", context.query)]
    planned = " ".join(step.query for step in steps)
    return [Step(s.worker, checked_query(s.query, context, turn.today, planned)) for s in steps]


def checked_query(query: str, context: Context, today: date, planned: str = "") -> str:
    """The model's query, with no invented year and no lost code. `planned` has every step's."""
    if _YEAR.search(query):
        years = _plausible_years(context, today)
        query = _YEAR.sub(lambda year: year[0] if int(year[1]) in years else "", query).strip()
    copied = query in EXAMPLES or (context.history and words(query) == words(context.message))
    if copied or not terms(query) or len(query) > QUERY_CHARS:
        return context.query
    present = set(terms(f"{query} {planned}"))
    codes = _CODE.findall("".join(sentences(context.message)[-1:]))
    lost = [code for code in codes if re.search(r"[\d-]", code) and not present >= {*terms(code)}]
    return fit_query(" ".join([query, *lost]), QUERY_CHARS)


def _plausible_years(context: Context, today: date) -> set[int]:
    """The years that somebody mentioned, or that a relative date implies."""
    years = {int(year) for year in re.findall(r"(?<!\d)\d{4}(?!\d)", context.text)}
    questions = [earlier.content for earlier in context.history if earlier.role == "user"]
    asked = " ".join([*questions[-1:], context.message]).lower()
    for phrase, offsets in _DAYS_AWAY.items():
        if re.search(phrase, asked):
            years |= {(today + timedelta(days)).year for days in offsets}
    for count in re.findall(r"(\w{1,9}) years ago", asked):
        if (count := NUMBERS.get(count, count)).isdecimal():
            years.add(today.year - int(count))
    if re.search(r"\b(?:year|one|season) (?:before|after)|(?:previous|following) year", asked):
        years |= {year + step for year in years for step in (-1, 1)}
    if not seems_english(context.message):  # we cannot read its relative dates
        years |= {today.year - 1, today.year, today.year + 1}
    return years.union(range(today.year + 10, 2100))  # the 2080 of a product's name


def _decoded(string: str) -> str:
    try:
        return " ".join(json.loads(string).split())
    except ValueError:
        return string
