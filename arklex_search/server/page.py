"""The web page and the widget: their files, their look and their words."""

import tomllib
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, Query
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from arklex_search.config.bot import Phrase
from arklex_search.core.turn import Setup, Turn
from arklex_search.errors import UsageError, unknown_name

STATIC = Path(__file__).with_name("static")
WORDS: dict[str, dict[str, str]] = tomllib.loads(STATIC.with_name("words.toml").read_text("utf-8"))
# An SVG may hold styles and pictures, but may run nothing.
_LOGO_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"
# What the buttons send must be read as a clear yes or no, so the builder cannot reword it.
YES_AND_NO = {
    "en": ("Yes", "No"),
    "es": ("Sí", "No"),
    "fr": ("Oui", "Non"),
    "de": ("Ja", "Nein"),
    "pt": ("Sim", "Não"),
    "zh": ("是", "不"),
    "ja": ("はい", "いいえ"),
}


class Look(BaseModel):
    title: str
    color: str
    language: str
    words: dict[str, str]


class Phrases(BaseModel):
    """The bot's phrases that a page must know in an answer, in each of their wordings."""

    unverified: list[str]
    model_failed: list[str]
    confirm: dict[str, tuple[str, str]]


def phrases(setup: Setup, language: str) -> Phrases:
    def wordings(name: Phrase) -> dict[str, str]:
        # Where languages share a wording, the last counts.
        codes = [*setup.config.messages.get(name, ()), *YES_AND_NO, language]
        return {Turn(setup, language=code).phrase(name): code for code in codes}

    asked = wordings("confirm").items()
    return Phrases(
        unverified=list(wordings("unverified")),
        model_failed=list(wordings("model_failed")),
        confirm={text: YES_AND_NO.get(code, YES_AND_NO["en"]) for text, code in asked},
    )


def add_page(app: FastAPI, setup: Setup) -> None:
    config, page = setup.config, setup.config.server.page
    for name in page.words.keys() - WORDS.keys():
        raise UsageError(f"server.page.words: {unknown_name('key', name, WORDS)}")
    spoken = set(YES_AND_NO).union(config.greeting, *page.words.values()) - {"default"}

    @app.get("/page")
    async def look(languages: Annotated[str, Query(max_length=500)] = "") -> Look:
        """The look of a chat page, in the first of `languages` that the bot has. Needs no key."""
        wanted = (tag.strip().partition("-")[0] for tag in languages.lower().split(","))
        language = next((code for code in wanted if code in spoken), "en")

        def word(stock: dict[str, str], given: dict[str, str]) -> str:
            found = given.get(language) or given.get("default") or stock.get(language)
            return found or given.get("en") or stock["en"]

        words = {name: word(stock, page.words.get(name, {})) for name, stock in WORDS.items()}
        return Look(title=page.title, color=page.color, language=language, words=words)

    def serve(route: str, path: Path, headers: dict[str, str] | None = None) -> None:
        app.get(route, include_in_schema=False)(lambda: FileResponse(path, headers=headers))

    serve("/", STATIC / "index.html")
    serve("/docs", STATIC / "docs.html")
    serve("/widget.js", STATIC / "widget.js")
    serve("/logo", page.logo or STATIC / "icon.svg", {"Content-Security-Policy": _LOGO_POLICY})
    app.mount("/static", GZipMiddleware(StaticFiles(directory=STATIC)))
