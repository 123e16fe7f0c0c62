"""The `server` block of a bot config."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from arklex_search.config.options import BaseUrl, ExistingPath, Localized, OneOrMore, Options


def _origin(url: str) -> str:
    """The address as a browser writes it in `Origin`."""
    parts = urlsplit(url.lower())
    if parts.path or parts.query or not parts.hostname or "*" in url:
        raise ValueError("must be one site with no path, such as https://shop.example.org")
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"


def _color(color: str) -> str:
    if not re.fullmatch("#([0-9a-fA-F]{3}){1,2}", color):
        raise ValueError('write it in quotes, as "#0f766e"')
    return color if color[4:] else re.sub(r"\w", r"\g<0>\g<0>", color)


def _image(path: Path) -> Path:
    kinds = (".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico")
    if not (path.suffix.lower() in kinds and path.is_file()):
        raise ValueError(f"must be an image file: {', '.join(kinds)}")
    return path


class PageConfig(Options):
    """How the web page and the widget look."""

    title: str = ""
    """By default, the bot's role."""
    color: Annotated[str, AfterValidator(_color)] = "#0f766e"
    logo: Annotated[ExistingPath, AfterValidator(_image)] | None = None
    words: dict[str, Localized] = Field(default_factory=dict)
    """Your own wording for buttons and notices: one text, or one for each language code."""


class DailyCap(Options):
    """The most that may be spent in one UTC day."""

    searches: NonNegativeInt | None = None
    tokens: NonNegativeInt | None = None


class ServerConfig(Options):
    """How `arklex-search serve` faces its callers."""

    name: Annotated[str, Field(max_length=200)] | None = None
    """Keeps this bot's conversations and spending apart from other bots' in one store."""
    allowed_origins: OneOrMore[Annotated[BaseUrl, AfterValidator(_origin)]] = Field(
        default_factory=list
    )
    """Sites whose pages may call the server."""
    page: PageConfig = Field(default_factory=PageConfig)
    allow_keyless_search: bool = False
    """Serve beyond loopback on a search service's keyless tier."""
    requests_per_minute: PositiveInt | None = None
    """For each caller. By default 120 for an end user, and 12,000 for a key that names none."""
    max_turns: PositiveInt = 300
    """Turns in flight in one process. More get a 503."""
    retention_days: Annotated[int, Field(gt=0, le=36_500)] | None = None
    """Stored turns and records are deleted at this age. By default they are kept."""
    daily_cap: DailyCap = Field(default_factory=DailyCap)
    """For all callers together."""
    daily_cap_per_user: DailyCap = Field(default_factory=DailyCap)
    """For each key and user."""
