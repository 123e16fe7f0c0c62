"""Taking private details out of a query, and leaving the numbers that a search needs."""

import re
import unicodedata
from base64 import b64decode
from collections.abc import Callable, Sequence
from functools import lru_cache

from arklex_search.text.plain import one_line

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")  # comes along with pasted text
# Dashes, digits of any script, and full-width letters and signs.
_LOOK_ALIKE = re.compile(
    r"(?P<dash>[\u2010-\u2015\u2212\ufe58\ufe63]|(?<=\d)ー)|[^\D0-9]|[＃-＋－-：＝＠-ｚ]"
)
_BASIC_AUTH = re.compile(r"(?i:\bbasic) ([A-Za-z0-9+/]{4,})=*")
_EMAIL = r"(?<![\w.%+'-])[\w.%+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}\.[^\W\d_]{2,24}"
_SECRETS = (
    r"-----BEGIN [A-Z ]{0,30}KEY-----[\w+/= ]*(?:-----END [A-Z ]{0,30}KEY-----)?",
    r"\b(?:sk|pk|rk|tvly|fc|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm|whsec)[-_]"
    r"(?=[\w-]{0,40}[\dA-Z])[\w-]{16,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{30,}|(?<![\w-])eyJ[\w-]{8,}+\.[\w.-]{8,}",
    r"(?i:\bbearer) (?=[\w.~+/=-]{0,40}\d)[\w.~+/=-]{12,}",
    r"(?<=://)[^/\s@]{1,200}@",
    r"(?i:(?<=authorization)[\"']? ?[:=] ?[\"']?(?:[a-z]{3,10} )?)(?=\S*[\dA-Z=])[\w.~+/=-]{8,}",
    r"(?i:(?<=cookie): ?)(?:[\w.-]{1,100}=[^\s;\"']+;? ?)+",
    r"(?<!\S)(?:-[a-zA-Z]{0,4}[uU] ?|--(?:proxy-)?user[ =]|--auth[ =])"
    r"(?:\"[^\":]{0,100}:[^\"]{1,100}\"|'[^':]{0,100}:[^']{1,100}'|[^\s:]{0,100}:(?!//)\S+)",
    r"(?<=--password) (?!-)\S+",
)
_PLAIN_PRIVATE = re.compile("|".join([*_SECRETS, _EMAIL]))

# "password is hunter2" loses its value; "password is not accepted" does not.
_LABELLED_SECRET = re.compile(
    r"(?i)(?P<label>pass(?:word|code|phrase|wd)|pwd|secret|token|credentials?"
    r"|(?<![a-z])(?:pin|cv[vc])|(?<=_)(?:pass|key)(?=[\"']? ?[:=])"
    r"|(?:api|access|secret|private|licen[sc]e)[ _-]?key|(?<=[?&])(?:key|sig|signature|auth)"
    r"|contraseña|passwort|mot de passe)"
    r"(?P<link>[\"']? ?[:=] ?"
    r"|(?P<whose> (?:for|of|on|to|at|in|de|du|para|für)(?: [^\s:=]{1,40}){1,4}?)?"
    r"(?: (?:is|was|es|ist|est):?|:) | )"
    r"(?P<value>\"[^\"]{1,100}\"|'[^']{1,100}'|[^\s,;]{3,})"
)
# A long run of mixed capitals, small letters and digits is a key of some other make.
_RANDOM = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{28,}")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?\d{1,3})?\b")
_LONG_NUMBER = re.compile(r"\d(?:\D{0,3}\d){6}")
_CARD = re.compile(
    r"(?<![\dA-Za-z])(?:\d{4}(?P<gap>[ .-]| - )(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}"
    r"|\d{6}(?P=gap)\d{4,5})|\d{13,19})(?![\dA-Za-z])"
)
_PHONE = re.compile(
    r"(?<![\dA-Za-z$€£#/-])(?<!\d[.,])(?:"
    r"\+ ?\d(?:[ .()-]{0,2}\d){7,14}"  # +44 20 7946 0958
    r"|(?:1[ .-]?)?(?:\(\d{3}\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}"  # (415) 555-0132
    # 020 7946 0958, but not a date, a part number or postcode like 04152-31090, or a bar code
    r"|\(?0(?!\d[./-]\d\d[./-](?:\d{4}\b|\d\d-\d\d[./])|\d{4}-\d{4,5}(?![\d-])|\d{11})"
    r"\d(?:[ .)/-]{0,2}\d){7,11}"
    r"|1[3-9]\d[ -]\d{4}[ -]\d{4}"  # 138 0013 8000
    r"|\d{3}-\d\d-\d{4}"  # a US social security number
    r")(?![\dA-Za-z]|-\w)"
)
_CALLED_PRIVATE = re.compile(
    r"(?i)((?:\b(?:(?:tele)?phone|tel|mobile|cell|fax|whatsapp|call(?:ed|ing)?|(?:text|reach) me"
    r"|my number|card|ssn|teléfono|téléphone|telefon)\b|电话|手机|電話)[^\d$€£]{0,16})"
    r"(?<![a-z#-])(?!(?:(?:19|20)\d\d|\d\d?[.-]\d\d?)[ .-](?:\d\d?[.-]\d\d?|(?:19|20)\d\d)\b)"
    r"\d(?:[ .-]?\d){6,18}(?![\da-z])"
)
_CALLED_PUBLIC = re.compile(
    r"(?i)\b(?:part|p/n|model|sku|isbn|ean|upc|error|code|item)(?: number| no\.?)?[ :#]{0,3}$"
)


def redact(text: str, patterns: Sequence[re.Pattern[str]] = ()) -> str:
    """`text` on one line, without addresses, phone and card numbers, secrets or `patterns`."""
    return _redacted(text, tuple(patterns))


@lru_cache(maxsize=64)  # the planner and the gate both read every recent message
def _redacted(text: str, patterns: Sequence[re.Pattern[str]]) -> str:
    typed = _without(_INVISIBLE.sub("", text), patterns)
    plain = typed if typed.isascii() else _LOOK_ALIKE.sub(_as_ascii, typed)
    text = _PLAIN_PRIVATE.sub(" ", one_line(_without(plain, patterns) if plain != typed else plain))
    text = _BASIC_AUTH.sub(_dropped_if(_is_login), text)
    text = _LABELLED_SECRET.sub(_without_value, text)
    text = _RANDOM.sub(_dropped_if(_looks_random), text)
    text = _IBAN.sub(_dropped_if(lambda match: sum(map(str.isdigit, match[0])) >= 12), text)
    if _LONG_NUMBER.search(text):  # most texts have none, and these searches are slow
        text = _CARD.sub(_dropped_if(_is_card), text)
        text = _PHONE.sub(_dropped_if(_is_not_called_public), text)
        text = _CALLED_PRIVATE.sub(_without_number, text)
    # With nothing to take out, the text stays as it was typed.
    return one_line(typed if text.split() == one_line(plain).split() else text)


def _without(text: str, patterns: Sequence[re.Pattern[str]]) -> str:
    for pattern in patterns:
        text = pattern.sub(lambda match: " " * bool(match[0]), text)
    return text


def _as_ascii(match: re.Match[str]) -> str:
    if match[0].isdecimal():
        return str(int(match[0]))
    return "-" if match["dash"] else unicodedata.normalize("NFKC", match[0])


def _is_login(match: re.Match[str]) -> bool:
    try:
        login = b64decode(match[1] + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


def _dropped_if(private: Callable[[re.Match[str]], bool]) -> Callable[[re.Match[str]], str]:
    return lambda match: " " if private(match) else match[0]


def _without_value(match: re.Match[str]) -> str:
    label, link, value = match["label"].lower(), match["link"], match["value"].rstrip(".?!)")
    unwordly = bool(re.search(r"[\d@#$%^&*_!\"]|[a-z][A-Z]", value))
    is_password = label.startswith(("pass", "pwd"))
    if label in ("pin", "cvv", "cvc"):  # "which pin is GPIO17" is an ordinary search
        private = value.isdigit()
    elif link == " ":  # and so are "token 2049" and "default password TL-WR841N"
        mixed = re.search("[a-z]", value) and re.search(r"\d", value)
        private = bool(mixed) and len(value) >= (7 if is_password else 12)
    else:
        private = unwordly or "=" in link or (is_password and ":" in link)
    return f"{match['label']}{match['whose'] or ''} " if private else match[0]


def _without_number(match: re.Match[str]) -> str:
    return match[0] if _CALLED_PUBLIC.search(match[1]) else match[1]


def _looks_random(match: re.Match[str]) -> bool:
    return all(len(re.findall(kind, match[0])) >= 3 for kind in (r"\d", "[a-z]", "[A-Z]"))


def _is_not_called_public(match: re.Match[str]) -> bool:
    return not _CALLED_PUBLIC.search(match.string[max(0, match.start() - 20) : match.start()])


def _is_card(match: re.Match[str]) -> bool:
    if match["gap"]:  # even a mistyped one, but not a row of years
        return not all(group[:2] in ("19", "20") for group in match[0].split(match["gap"]))
    digits = [int(digit) for digit in reversed(match[0])]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return luhn % 10 == 0 and 2 <= digits[-1] <= 6 and _is_not_called_public(match)
