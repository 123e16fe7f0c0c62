"""Reads a sentence as tokens: its figures with their units, dates, names, negations and words."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

from arklex_search.language import lexicon
from arklex_search.language.terms import STOP_WORDS, UNSPACED, words

Kind = Literal["filler", "negation", "word", "opener", "name", "number", "year", "month", "weekday"]
FIGURES = frozenset(["number", "year", "month", "weekday"])


class Token(NamedTuple):
    """Tokens that mean the same share a `key`: "1,000" and "1000", "May" and "mayo".

    An `opener` is capitalised only because of where it stands, for all we know. The `unit` of a
    day is its month. A `joined` name continues the one before it.
    """

    key: str
    kind: Kind
    unit: str = ""
    value: float = 0
    joined: bool = False
    word: str = ""


# List numbers, footnotes, addresses and the numbers of sources are no facts.
_NOISE = re.compile(
    r"^\d{1,2}[.)] (?=[A-Z*])|\[\^?\d{1,3}\]|(?<=\])\([^()\s]{1,500}\)"
    r"|(?:\bhttps?\[?:\]?//|\bwww\[?\.)\S+"
    r"|\b[Ss]ources? \d{1,2}\b(?:(?:,| and) \d\b)*"
)
_ALIASES = re.compile(
    r"\b(?:United States(?: of America)?|U\.S\.(?:A\.)?|US\b(?!\$)|(United Kingdom))"
)
_INITIAL_OR_HYPHEN = re.compile(r"(?<![\w-])[A-Z]\. ?(?=[A-Z][a-z.])|(?<=[A-Z]{2})-(?=[A-Z]\b)")
_YEARS = re.compile(r"\b((?:19|20))(\d\d)[-–/](\d\d)\b(?![-/])")
_UNUSUAL = re.compile(r"[\d\]/U-]|\.(?!$)")  # what the rewritings above need
_BEFORE_UNITS = ("of", "de", "per", "business", "working", "calendar", "full", "more")
_CODES = ("usd", "eur", "gbp", "jpy")
_CJK_DIGITS = "零一二三四五六七八九"
_TOKEN = re.compile(
    r" ?(?:(?P<plain>[a-zA-Z]++(?![\w'’.]))"  # most words; a short cut
    r"|(?P<iso>\d{4}[-/年]\d\d?[-/月]\d\d?(?!\d)日?)"
    r"|(?P<slashed>\d\d?[./]\d\d?[./]\d{4}\b)"
    r"|(?P<clock>\d\d?(?::\d\d)?(?= ?[apAP]\.?[mM]\b) ?[apAP]\.?[mM]\b|\d\d?:\d\d(?![\d:.]\d))"
    r"|(?P<number>(?:(?<![^\s(])[-−])?(?:\d{1,3}(?: \d{3}(?!\d)){1,4}(?:,\d{1,2}\b)?"
    r"|\d{1,15}(?:[.,]\d{1,15}){0,6})(?:(?:st|nd|rd|th|s)\b)?)"
    rf"|(?P<cjk>[{_CJK_DIGITS}两十][{_CJK_DIGITS}两十百千万亿]{{0,12}}(?={lexicon.CJK_UNIT}))"
    r"|(?P<denial>不(?![过同仅少错])|没有?)"
    rf"|(?P<unspaced>{lexicon.CJK_UNIT}|(?:(?![{_CJK_DIGITS[2:]}两十不没])[{UNSPACED}]){{1,200}})"
    rf"|(?P<word>(?:[A-Z]\.){{2,6}}|[^\W\d_{UNSPACED}][^\W_{UNSPACED}]*(?:['’][a-z]{{1,2}}\b)?)"
    r"|(?P<sign>[$€£¥%°])|(?P<stop>[:|\"“(•]|(?<= )[-–—] )|[,;/)])",
)


def read(sentence: str, *, decimal_comma: bool = False) -> list[Token]:
    """The tokens of one sentence. `decimal_comma` settles whether "1.000" is a thousand."""
    tokens: list[Token] = []
    opens, joined = True, False
    for found in _TOKEN.finditer(_spelled_out(sentence)):
        kind, text = found.lastgroup, found[0].lstrip()
        if kind in ("plain", "word"):
            tokens += _word(text, opens, joined)
        elif kind == "number":
            tokens.append(_number(_value(text, decimal_comma), year=len(text.rstrip("s")) == 4))
        elif kind == "iso":
            year, month, day = map(int, re.findall(r"\d+", text))
            tokens += date_tokens(year, month, day)
        elif kind == "slashed":  # day or month first: both, where both are possible
            first, second, year = map(int, re.findall(r"\d+", text))
            for month, day in dict.fromkeys([(first, second), (second, first)]):
                tokens += date_tokens(year, month, day) if month <= 12 or day > 12 else []
        elif kind == "denial":
            tokens.append(Token("not", "negation"))
        elif kind == "clock":
            tokens.append(_clock(text))
        elif kind == "cjk":
            tokens.append(_number(_cjk_value(text)))
        elif kind == "unspaced":
            tokens += [Token(pair, "word", lexicon.UNITS.get(text, "")) for pair in words(text)]
        elif kind == "sign":
            tokens.append(Token(lexicon.UNITS[text], "filler", lexicon.UNITS[text]))
        opens, joined = kind == "stop", kind in ("plain", "word")
    return _joined(tokens) if any(t.value or t.key in "01" for t in tokens) else tokens


def _spelled_out(sentence: str) -> str:
    if sentence.isascii() and not _UNUSUAL.search(sentence):
        return sentence
    sentence = _NOISE.sub(" ", unicodedata.normalize("NFKC", sentence.replace("²", "")))
    sentence = _ALIASES.sub(lambda found: "UK" if found[1] else "USA", sentence)
    sentence = _INITIAL_OR_HYPHEN.sub("", sentence)
    return _YEARS.sub(lambda y: f"{y[1]}{y[2]} {y[1]}{y[3]}" if y[3] > y[2] else y[0], sentence)


def date_tokens(year: int, month: int, day: int) -> list[Token]:
    """A date as `read` gives it."""
    return [_number(year, year=True), _month(month), _number(day)._replace(unit=f"month {month}")]


def weekday_token(weekday: int) -> Token:
    return Token(f"weekday {weekday}", "weekday", value=weekday)


@lru_cache(maxsize=20_000)
def _word(text: str, opens: bool, joined: bool) -> tuple[Token, ...]:
    return tuple(
        _classified(word, text, opens)._replace(joined=joined, word=word) for word in words(text)
    )


def _classified(word: str, text: str, opens: bool) -> Token:
    capital = text[0].isupper()
    if word in lexicon.NUMBERS:
        return _number(lexicon.NUMBERS[word])
    if word in lexicon.MONTHS and (capital or word not in lexicon.ALSO_WORDS):
        return _month(lexicon.MONTHS[word])
    if word in lexicon.ALSO_NAMES and not capital:
        return _month(lexicon.ALSO_NAMES[word])
    if word in lexicon.WEEKDAYS:
        return weekday_token(lexicon.WEEKDAYS[word])
    if word in lexicon.NEGATIONS:
        return Token("not", "negation")
    key, unit = lexicon.key_of(word), lexicon.UNITS.get(word, "")
    if text != "WHO" and (word in STOP_WORDS or word in lexicon.FILLERS):
        return Token(key, "filler")
    if unit:
        return Token(unit, "word", unit)
    if text[1:] != text[1:].lower() or not word.isalpha():
        return Token(key, "name")
    return Token(key, ("opener" if opens else "name") if capital else "word")


def _number(value: float, *, year: bool = False) -> Token:
    kind: Kind = "year" if year and 1500 <= value <= 2100 else "number"
    return Token(f"{value:.15g}", kind, value=value)


def _month(month: int) -> Token:
    return Token(f"month {month}", "month", value=month)


def _value(text: str, decimal_comma: bool) -> float:
    digits = re.sub(r"[^\d.,]", "", text)
    *groups, last = re.split("[.,]", digits)
    marks = re.sub(r"\d", "", digits)
    if len(marks) == 1:
        thousands = len(last) == 3 and groups[0] != "0" and (marks == "," or decimal_comma)
    else:
        thousands = len(set(marks)) < 2
    value = float("".join(groups) + ("" if thousands else ".") + last)
    return -value if text[0] in "-−" else value


def _clock(text: str) -> Token:
    hour, minute, *_ = *map(int, re.findall(r"\d+", text)), 0
    if half := re.search("[ap]", text.lower()):
        hour = hour % 12 + (12 if half[0] == "p" else 0)
    return Token(f"{hour}:{minute:02}", "number")


def _cjk_value(text: str) -> float:
    total = section = digit = 0
    for character in text.replace("两", "二"):
        if character in _CJK_DIGITS:
            digit = digit * 10 + _CJK_DIGITS.index(character)
        elif (scale := lexicon.SCALES[character]) < 10_000:
            section, digit = section + (digit or 1) * scale, 0
        else:
            total, section, digit = total + (section + digit) * scale, 0, 0
    return total + section + digit


def _joined(tokens: list[Token]) -> list[Token]:
    """Joins "twenty five" and "2 million", and gives figures their units and days their months."""
    joined: list[Token] = []
    last = Token("", "filler")
    for token in tokens:
        if last.word == "one" and (token.unit or token.key in lexicon.SCALES):
            joined[-1] = last = _number(1)
        if last.kind not in ("number", "year"):
            joined.append(token)
        elif token.key in lexicon.SCALES and (token.key not in "mb" or _is_currency(joined[-2:-1])):
            joined[-1] = _number(last.value * lexicon.SCALES[token.key])
        elif last.word and last.value >= 20 and token.joined and token.key in "123456789":
            joined[-1] = _number(last.value + int(token.key))
        elif token.unit == "月" and 1 <= last.value <= 12:
            joined[-1] = _month(int(last.value))
        else:
            joined.append(token)
        last = joined[-1]
    for i, token in enumerate(joined):
        if token.kind in ("number", "year") and not token.unit:
            unit = _unit(token, joined[max(i - 1, 0) : i], joined[i + 1 : i + 3])
            if unit and (token.kind == "number" or unit != "year"):
                joined[i] = token._replace(kind="number", unit=unit)
    return joined


def _is_currency(tokens: list[Token]) -> bool:
    return any(token.unit and token.unit in "$€£¥" for token in tokens)


def _unit(number: Token, before: list[Token], after: list[Token]) -> str:
    if _is_currency(before) and (before[0].kind == "filler" or before[0].word in _CODES):
        return before[0].unit
    if after and after[0].word in _BEFORE_UNITS:
        after = after[1:]
    unit = after[0].unit if after and after[0].kind not in FIGURES else ""
    for token in (*after[:1], *before):
        if token.kind == "month" and 1 <= number.value <= 31:
            return unit or token.key
    return unit
