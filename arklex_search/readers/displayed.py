"""A cell's value as its number format shows it."""

import re
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|(?i:general|e[+-]0+)|.')
_CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)\]")


def displayed(value: object, code: str) -> str:
    """Dates are ISO dates, since the order of day and month depends on who opens the file."""
    if code and not code.strip(";"):
        return ""
    if isinstance(value, datetime | time | timedelta):
        return _time(value, re.sub(r'"[^"]*"|\[\$[^\]]*\]|\\.', "", code).lower())
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return str(value)
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code or "General"):
        sections.append([]) if token == ";" else sections[-1].append(token)
    number = Decimal(f"{value:.15g}")
    if _CONDITION.search(code):
        return _number(number, next((s for s in sections if _holds(number, s)), ["General"]))
    if number < 0 and sections[1:]:  # red alone, as a sign, would be lost
        text = _number(-number, sections[1])
        return f"-{text}" if text and not re.search("[-(−]|[A-Z]R", text) else text
    return _number(number, sections[2] if number == 0 and sections[2:] else sections[0])


def _time(value: datetime | time | timedelta, code: str) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        if "h" not in code:
            return f"{minutes}:{seconds:02}"
        return f"{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * ("s" in code)
    day = "%Y-%m-%d" if "d" in code else "%B %Y" if "y" in code and "m" in code else ""
    day = "%A" if "ddd" in code and "m" not in code else day or ("%Y" if "y" in code else "")
    clock = "%I:%M" if "am/pm" in code else "%H:%M" if "h" in code else "%M" * ("s" in code)
    clock += ":%S" * ("s" in code) + " %p" * ("am/pm" in code)
    return value.strftime(f"{day * isinstance(value, datetime)} {clock}".strip() or "%B")


def _holds(number: Decimal, tokens: list[str]) -> bool:
    found = _CONDITION.search("".join(tokens))
    return not found or "=><"[int(number.compare(Decimal(found[2])))] in found[1]


def _number(number: Decimal, tokens: list[str]) -> str:
    shown = [re.sub(r'^"|"$|^\\|^[_*].|^\[\$|(-[^\]]*)?\]$|^\[.*', "", token) for token in tokens]
    places = [n for n, token in enumerate(tokens) if token in "0#?"]
    sign, number = "-" * (number < 0), abs(number) * 100 ** tokens.count("%")
    if not places:
        texts = (f"{number.normalize():f}" if t.lower() in ("general", "@") else t for t in shown)
        return sign + "".join(texts).strip()
    start = places[0] - (tokens[places[0] - 1 : places[0]] == ["."])
    tail = "".join(t if len(t) == 1 else "E" if t[0] in "eE" else " " for t in tokens[start:])
    end = start + len(re.match(r".*[0#?][\d,E]*\.?|", tail)[0])  # type: ignore[index]
    mask = tail[: end - start].partition("E")[0]
    whole, _, decimals = mask.rstrip(",").partition(".")
    if "E" in tail:
        text = f"{float(number):.{len(decimals)}E}"
    elif re.search(r"\?/", mask):
        units, part = divmod(Fraction(number).limit_denominator(99), 1)
        text = f"{units or ''} {part or ''}".strip() or "0"
    else:
        number /= 1000 ** (len(mask) - len(mask.rstrip(",")))
        step = Decimal(10) ** -len(decimals)
        digits, _, rest = f"{number.quantize(step, ROUND_HALF_UP, Context(400)):f}".partition(".")
        digits = digits.zfill(whole.count("0"))
        if re.fullmatch(r"[0#?,]*", whole):
            text = f"{int(digits):,}" if "," in whole else digits
        else:  # digits among other characters, as in a phone number
            text = ""
            for n in reversed(range(start + 1, start + len(whole))):
                digits, last = (digits[:-1], digits[-1:]) if n in places else (digits, shown[n])
                text = last + text
            text = digits + text
        text += f".{rest.rstrip('0').ljust(decimals.count('0'), '0')}".rstrip(".")
    return sign + f"{''.join(shown[:start])}{text}{''.join(shown[end:])}".strip()
