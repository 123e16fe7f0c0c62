"""YAML whose plain values mean what they would in JSON, and that cannot be made to explode."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
_MOST_EVENTS = 600_000
_NOT_TEXT = re.compile(
    r"(?P<null>~|null|)|(?P<bool>(?i:true|false))|(?P<int>0|-?[1-9]\d{0,17})"
    r"|(?P<float>-?(?:\d*\.)?\d+[eE][-+]?\d+|-?\d*\.\d+)"
)


class _Decimal(float):
    """A number that stays as it was written where text is expected: `12.50`, not `12.5`."""

    written = ""

    def __str__(self) -> str:
        return self.written


def decimal(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", text):
        meanings = f"{float(text):g} or {text.replace('.', '')}"
        raise ValueError(f"{text} could be {meanings}; write one of those, or quote it")
    number = _Decimal(text)
    number.written = text
    return float(text) if str(float(text)) == text else number


def load_yaml(text: str, max_size: int, max_depth: int) -> Any:
    """Built straight from the parser's events: it is faster, and can stop at a limit."""
    lines, size = LINE_BREAK.split(text), 0
    # For each open collection: its event, the size at its start, and its items with their events.
    opened: list[tuple[Any, int, list[tuple[Any, Any]]]] = [(None, 0, [])]
    anchored: dict[str, tuple[Any, int]] = {}
    events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
    for count, event in enumerate(events):
        start = size
        if isinstance(event, yaml.ScalarEvent):
            if problem := _misreading(event, lines):
                raise _error(problem, event.end_mark)
            value = event.value if event.style else _plain(event.value)
            size += len(event.value) + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event, size, []))
            if len(opened) > max_depth + 1:
                raise RecursionError
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            event, start, items = opened.pop()
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = [item for item, _ in items] if is_list else _mapping(items)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise _error(f"*{event.anchor} names no anchor; quote the text", event.start_mark)
            value, size = anchored[event.anchor][0], size + anchored[event.anchor][1]
        elif isinstance(event, yaml.DocumentStartEvent) and opened[0][2]:
            raise _error("--- starts a second document; keep one", event.start_mark)
        else:
            continue
        if size > max_size:
            raise ValueError(f"larger than the limit of {max_size:,} bytes once expanded")
        if count > _MOST_EVENTS:
            raise ValueError(f"holds more than about {_MOST_EVENTS:,} values; split it")
        if event.anchor:
            anchored[event.anchor] = value, size - start
        opened[-1][2].append((value, event))
    return next((document for document, _ in opened[0][2]), None)


def _plain(text: str) -> Any:
    """`NO` is Norway, and `010` is text."""
    found = _NOT_TEXT.fullmatch(text)
    match found and found.lastgroup:
        case "null":
            return None
        case "bool":
            return text.lower() == "true"
        case "int":
            return int(text)
        case "float":
            return decimal(text)
    return text


def _mapping(items: list[tuple[Any, Any]]) -> dict[Any, Any]:
    own: dict[Any, Any] = {}
    for (key, event), (value, _) in zip(items[::2], items[1::2], strict=True):
        if isinstance(key, list | dict):
            raise _error("a key must be plain text; quote text that has braces", event.start_mark)
        if key in own:
            raise _error(f"the key {key!r} appears twice", event.start_mark)
        own[key] = value
    merged = own.pop("<<", [])
    for base in merged if isinstance(merged, list) else [merged]:
        if not isinstance(base, dict):
            raise _error("<< takes keys with values", items[0][1].start_mark)
        own = base | own
    return own


def _error(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _misreading(scalar: Any, lines: list[str]) -> str | None:
    if scalar.tag:
        return "YAML tags are not supported; quote text that starts with !"
    if scalar.style or not scalar.value:
        return None
    if scalar.value[0] + scalar.value[-1] in ("“”", "\u2018\u2019", "„“"):
        return "curly quotes would be part of the value; use straight ones"
    end = scalar.end_mark
    after = lines[end.line][end.column : end.column + 3]
    if after[:2] == " #" and after[2:].isdigit():
        return "# starts a comment and would cut this text short; quote the text"
    return None
