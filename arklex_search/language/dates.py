"""The dates that search services give, and whether a question is about the present."""

import re
from datetime import date, timedelta

from arklex_search.language.lexicon import MONTHS

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})\b\.?"
_FORMS = [
    re.compile(form)
    for form in (
        r"\b(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)(?!\d)",
        rf"\b{_DAY}\.?[ -](?:of )?{_MONTH},?[ -](?P<year>\d{{4}})\b",
        rf"\b{_MONTH} {_DAY},? (?P<year>\d{{4}})\b",
        r"\b(?P<either>\d\d?)[-/.](?P<other>\d\d?)[-/.](?P<year>\d{4})\b",
    )
]
_AGO = re.compile(r"\b(\d{1,4}|an?|one) ?(sec|min|h|d|w|mo|y)[a-z]* ago\b")
_DAYS = {"sec": 1 / 86400, "min": 1 / 1440, "h": 1 / 24, "d": 1, "w": 7, "mo": 30, "y": 365}
_NAMED_DAYS = {"today": 0, "just now": 0, "yesterday": 1, "tomorrow": -1}
_NOW = re.compile(
    r"\b(?:latest|newest|recent(?:ly)?|current(?:ly)?|now(?:adays)?|today|tonight|yesterday"
    r"|tomorrow|news|breaking|upcoming|so far|these days|at the moment|up.to.date|weather|forecast"
    r"|(?:this|last|next|past) (?:morning|evening|night|week|weekend|month|quarter|year|season"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|race|game|match|election)"
    r"|hoy|ayer|ahora|[uú]ltim[oaie]s?|actual(?:mente|es)|noticias|hoje|ontem|agora|oggi|ieri"
    r"|aujourd.hui|derni[eè]re?s?|actuel(?:le)?(?:ment)?|heute|gestern|aktuell\w*|neueste\w*"
    r"|сегодня|вчера|сейчас|последн\w+)\b"
    r"|最新|最近|今天|昨天|现在|現在|目前|今日|昨日|今年|本周|今週|오늘|어제|최신|최근|현재"
)


def parse_date(text: str, today: date) -> date | None:
    """The day that `text` names, or None if it names none or could mean two (03/04/2026)."""
    text = " ".join(text[:200].lower().split())
    try:
        if text in _NAMED_DAYS:
            return today - timedelta(_NAMED_DAYS[text])
        if ago := _AGO.search(text):
            count = int(ago[1]) if ago[1].isdigit() else 1
            return today - timedelta(int(count * _DAYS[ago[2]]))
        found = next(filter(None, (form.search(text) for form in _FORMS)), None)
        return _day(found.groupdict()) if found else None
    except (ValueError, OverflowError):
        return None


def _day(parts: dict[str, str]) -> date | None:
    if "either" in parts:
        month, day = sorted((int(parts["either"]), int(parts["other"])))
        if month != day <= 12:
            return None
    else:
        month, day = MONTHS.get(parts["month"]) or int(parts["month"]), int(parts["day"])
    return date(int(parts["year"]), month, day)


def is_about_now(question: str) -> bool:
    """Whether the wording asks for the present state of things or for recent events."""
    return _NOW.search(question.lower()) is not None
