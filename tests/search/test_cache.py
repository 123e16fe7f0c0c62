import asyncio
import time
from datetime import date

from arklex_search.search import cache
from arklex_search.search.providers.scripted import ScriptedProvider
from tests.bots import QUESTION, said, scripted_bot
from tests.search.conftest import PAGE, turn_of


class Held:
    """A reply that waits to be released."""

    def __init__(self):
        self.asked, self.release, self.cancelled = asyncio.Event(), asyncio.Event(), False

    async def __call__(self, query):
        self.asked.set()
        try:
            await self.release.wait()
        except asyncio.CancelledError:
            self.cancelled = True
            raise
        return [PAGE]


async def test_identical_searches_share_one_request(web_of):
    provider = ScriptedProvider([PAGE])
    web, turns = web_of(provider), [turn_of() for _ in range(100)]
    assert await asyncio.gather(*(web.search("tea", turn) for turn in turns)) == [[PAGE]] * 100
    assert len(provider.queries) == sum(turn.log.usage.searches for turn in turns) == 1


async def test_a_shared_request_lasts_while_anyone_waits(web_of):
    reply = Held()
    web = web_of(ScriptedProvider(reply))
    await web.prepare()
    first, second = (asyncio.create_task(web.search("tea", turn_of())) for _ in range(2))
    await reply.asked.wait()
    first.cancel()
    await asyncio.wait([first])
    reply.release.set()
    assert await second == [PAGE]
    assert not reply.cancelled


async def test_it_ends_when_nobody_waits(web_of):
    reply = Held()
    web = web_of(ScriptedProvider(reply, [PAGE]))
    search = asyncio.create_task(web.search("tea", turn_of()))
    await reply.asked.wait()
    search.cancel()
    await asyncio.wait([search])
    assert reply.cancelled
    assert await web.search("tea", turn_of()) == [PAGE]


async def test_callers_cannot_change_what_is_cached(web_of):
    web = web_of(ScriptedProvider([PAGE], []))
    (source,) = await web.search("tea", turn_of())
    source.n = 3
    source.passages.clear()
    assert await web.search("tea", turn_of()) == [PAGE]


async def test_empty_results_and_other_days_are_searched_again(web_of):
    provider = ScriptedProvider([], [PAGE])
    web, other_day = web_of(provider), turn_of(today=date(2020, 1, 1))
    for turn in (turn_of(), turn_of(), turn_of(), other_day):
        await web.search("tea", turn)
    assert len(provider.queries) == 3


async def test_results_last_two_minutes_whatever_the_words(web_of):
    provider = ScriptedProvider([PAGE])
    web = web_of(provider)
    for age, searches in [(0, 1), (110, 1), (125, 2)]:
        web._cache._kept.expire(time.monotonic() + age)
        await web.search("Price of Bitcoin", turn_of())
        assert len(provider.queries) == searches


def test_a_message_that_is_sent_again_is_searched_again():
    bot, _, provider = scripted_bot()
    first = bot.ask(QUESTION)
    again = bot.ask(QUESTION, [*said(QUESTION), first])
    assert (again.status, provider.queries) == ("answered", [QUESTION] * 2)


async def test_the_cache_is_bounded(web_of, monkeypatch):
    monkeypatch.setattr(cache, "_MAX_CHARACTERS", 2500)
    provider = ScriptedProvider([PAGE])
    web = web_of(provider)
    for query in "abcca":
        await web.search(query, turn_of())
    assert provider.queries == list("abca")
