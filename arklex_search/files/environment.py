"""Keys and certificates, from the environment and `.env` files."""

import io
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from dotenv.parser import Binding, parse_stream
from dotenv.variables import parse_variables

from arklex_search.errors import UsageError, keep_secret
from arklex_search.files.disk import read_text
from arklex_search.text.urls import is_loopback

_OUR_VARIABLE = re.compile(r"_API_KEY|ARKLEX_SEARCH_")
# What libraries read for the whole process, and so cannot be one bot's own.
_PROCESS_WIDE = re.compile(
    r"(?i)\w+_PROXY|SSL_CERT_\w+|\w+_CA_BUNDLE|(?:LANGSMITH|LANGCHAIN|HF)_\w+|ARKLEX_SEARCH_HOME"
)


class Environment:
    """One bot's variables: the shell's, then those of the `.env` in each of `folders`."""

    def __init__(self, *folders: Path) -> None:
        self._values: dict[str, str] = {}
        for path in (folder / ".env" for folder in folders):
            if path.is_file():
                self._values = self._read(path) | self._values
        for name, value in self._values.items():
            keep_secret(name, value)
            if _PROCESS_WIDE.fullmatch(name):
                os.environ[name] = self.get(name)

    def get(self, name: str) -> str:
        """The variable's value, or an empty text."""
        return os.environ.get(name, "").strip() or self._values.get(name, "")

    def _read(self, path: Path) -> dict[str, str]:
        written: dict[str, str] = {}
        values: dict[str, str] = {}
        for line in parse_stream(io.StringIO(read_text(path))):
            text, value = line.original.string, (line.value or "").strip()
            used = re.findall(r"{(\w+)", value)
            known = {name: found for name in used if (found := self.get(name) or values.get(name))}
            # The file is shared with other tools, whose lines are not ours to judge.
            is_ours = _OUR_VARIABLE.search(text.split("=")[0].split("#")[0])
            if is_ours and (problem := _problem(line, written, set(known))):
                number = line.original.line + text.split(text.strip())[0].count("\n")
                raise UsageError(f"{path}, line {number}: {problem}")
            if line.key and line.key.isidentifier() and value:
                written[line.key] = value
                values[line.key] = "".join(part.resolve(known) for part in parse_variables(value))
        return {name: value for name, value in values.items() if value}


def _problem(line: Binding, earlier: dict[str, str], known: set[str]) -> str | None:
    name, value = line.key or "", (line.value or "").strip()
    if not name.isidentifier() or line.value is None:
        return "write it as NAME=value, with any quotes closed"
    if value and earlier.get(name, value) != value:
        return f"{name} is set twice"
    if not value.isprintable() or set(value) & set("“”\u2018\u2019"):
        return f"{name} holds a curly quote, an invisible character or a backslash in quotes"
    if not known.issuperset(re.findall(r"\$\{(\w+)\}", value)):
        return f"{name} uses a ${{VARIABLE}} that is not set"
    return None


def may_have_key(base_url: str, vendor_url: str) -> bool:
    """Whether a vendor's usual key may go to `base_url`: the vendor's own host, or this machine."""
    given, vendor = urlsplit(base_url), urlsplit(vendor_url)
    at_vendor = f".{given.hostname}".endswith(f".{vendor.hostname}")
    return is_loopback(given.hostname or "") or (at_vendor and given.scheme == vendor.scheme)


def ca_bundle() -> str | None:
    """The file of trusted certificates, under any of the names that tools give it."""
    names = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
    return next(filter(None, map(os.environ.get, names)), None)
