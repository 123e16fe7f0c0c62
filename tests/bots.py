"""Small bots for tests."""

from datetime import date
from pathlib import Path

from arklex_search import Bot, Source, Turn
from arklex_search.testing import ScriptedModel, ScriptedProvider

ROOT = Path(__file__).parent.parent
PAGES = {"name": "pages", "path": str(ROOT / "samples/pages.jsonl")}

QUESTION = "How long does the X200 battery last?"
FACT = "The X200 battery lasts 18 hours."
CITED = "The X200 battery lasts 18 hours [1]."
PAGE = ("https://example.org/x200", "X200 review", f"{FACT} The X200 charges over USB-C.")


def source(url=PAGE[0], title=PAGE[1], text=PAGE[2], **fields):
    return Source(url=url, title=title, passages=[text], **fields)


def scripted_bot(*replies, results=None, workers=(), **config):
    """A search bot with its model and provider. With no replies it is extractive."""
    provider = ScriptedProvider([source()] if results is None else results)
    model = ScriptedModel(*replies) if replies else None
    searcher = {"name": "SearchWorker", "providers": [provider]}
    return Bot({"workers": [searcher, *workers], **config}, llm=model), model, provider


def said(*texts):
    """History in which the user and the assistant take turns."""
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def prompt_text(messages):
    return "\n".join(message.text for message in messages)


def openai_at(server, name="test", **settings):
    return {"name": f"openai:{name}", "base_url": f"{server.url}/v1", **settings}


def tavily_at(server):
    return {"name": "SearchWorker", "providers": [{"name": "tavily", "base_url": server.url}]}


def turn_of(message="", history=(), today=None, llm=None, **config):
    """A turn of a bot, for testing one part at a time."""
    bot = Bot({"workers": "MessageWorker", "model": "extractive", **config}, llm=llm)
    return Turn(bot.setup, message, history, today=today or date.today())
