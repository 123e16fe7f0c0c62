"""What commands write. Results go to standard output or a file, all else to standard error."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Literal, TextIO

from arklex_search.errors import UsageError
from arklex_search.text.plain import one_line, printable

Style = Literal["bold", "dim", "good", "bad", "doubt"]

_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "bad": 31, "good": 32, "doubt": 33}
_CLEAR_LINE = "\r\x1b[K"


def write(text: str, style: Style | None = None, end: str = "\n") -> None:
    print(_styled(text, style, sys.stdout), end=end, flush=True)


def write_json(data: object) -> None:
    from pydantic_core import to_jsonable_python  # not for `--help` to wait for

    print(json.dumps(to_jsonable_python(data), indent=2))


def save(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def note(text: str) -> None:
    status("")
    print(_styled(text, "dim", sys.stderr), file=sys.stderr, flush=True)


def status(text: str) -> None:
    """A line that the next one replaces. Only a person at a terminal sees it."""
    if _is_terminal(sys.stderr):
        line = one_line(text)[: shutil.get_terminal_size().columns - 1]
        print(_CLEAR_LINE + _styled(line, "dim", sys.stderr), end="", file=sys.stderr, flush=True)


def progress(label: str, done: int, total: int) -> None:
    status(f"[{'#' * (20 * done // (total or 1)):20}] {label}: {done:,} of {total:,}")


def _styled(text: str, style: Style | None, stream: TextIO) -> str:
    text = printable(text)
    if text and style and _is_terminal(stream) and not os.environ.get("NO_COLOR"):
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m"
    return text


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"
