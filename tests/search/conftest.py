import pytest

from arklex_search.core.types import Source
from arklex_search.files import Environment, validate
from arklex_search.search.options import SearchOptions
from arklex_search.search.web import Web
from tests import bots

PAGE = Source(url="https://example.org/a", title="A", passages=["Tea is a drink."])


def turn_of(seconds=60, page_bytes=5_000_000, **settings):
    return bots.turn_of(limits={"turn_seconds": seconds, "page_bytes": page_bytes}, **settings)


@pytest.fixture
async def web_of():
    """`web_of(*providers, **options)` is a `Web` that is closed after the test."""
    webs = []

    def build(*providers, **options):
        webs.append(
            Web(validate(SearchOptions, {"providers": providers, **options}, None), Environment())
        )
        return webs[-1]

    yield build
    for web in webs:
        await web.close()


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr("arklex_search.failover._BACKOFF_SECONDS", 0.001)
