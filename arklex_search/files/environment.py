"""Keys and certificates, from the environment and `.env` files."""

import io
import os
import re
import zlib
from pathlib import Path
from urllib.parse import urlsplit

from dotenv.parser import Binding, parse_stream
from dotenv.variables import parse_variables

from arklex_search.errors import UsageError, keep_secret
from arklex_search.files.disk import read_text
from arklex_search.text.urls import is_loopback

_OUR_VARIABLE = re.compile(r"_API_KEY|ARKLEX_SEARCH_")
_EXPORTED = "ARKLEX_SEARCH_FROM_DOTENV"  # kept in the environment, so that child processes know too


class Environment:
    """One bot's variables: the shell's, then those of the `.env` in each of `folders`.

    Libraries and builders' code read `os.environ`, so a file's values go there too. No other bot
    takes them from there.
    """

    def __init__(self, *folders: Path) -> None:
        self._values: dict[str, str] = {}
        for path in (folder / ".env" for folder in folders):
            if path.is_file():
                self._values = self._read(path) | self._values
        for name, value in self._values.items():
            keep_secret(name, value)
            if not os.environ.get(name):
                os.environ[name] = value
                os.environ[_EXPORTED] = f"{os.environ.get(_EXPORTED, '')} {_mark(name, value)}"

    def get(self, name: str) -> str:
        """The variable's value, or an empty text."""
        value = os.environ.get(name, "").strip()
        from_shell = value and _mark(name, value) not in os.environ.get(_EXPORTED, "").split()
        return value if from_shell else self._values.get(name, "")

    def _read(self, path: Path) -> dict[str, str]:
        written: dict[str, str] = {}
        values: dict[str, str] = {}
        for line in parse_stream(io.StringIO(read_text(path))):
            text, value = line.original.string, (line.value or "").strip()
            known = {
                name: self.get(name) or values.get(name) for name in re.findall(r"{(\w+)", value)
            }
            known = {name: found for name, found in known.items() if found}
            # The file is shared with other tools, whose lines are not ours to judge.
            if _OUR_VARIABLE.search(text.split("=")[0].split("#")[0]) and (
                problem := _problem(line, written, set(known))
            ):
                number = line.original.line + text.split(text.strip())[0].count("\n")
                raise UsageError(f"{path}, line {number}: {problem}")
            if line.key and line.key.isidentifier() and value:
                written[line.key] = value
                values[line.key] = "".join(part.resolve(known) for part in parse_variables(value))
        return {name: value for name, value in values.items() if value}


def _mark(name: str, value: str) -> str:
    return f"{name}:{zlib.crc32(os.fsencode(value)) % 0x10000:x}"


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
