import asyncio
import random
import threading

import pytest

from arklex_search.errors import ServiceError
from arklex_search.search.providers.scripted import ScriptedProvider
from tests.loopback import Reply, tavily_reply
from tests.search.conftest import PAGE, turn_of


def failure(kind, retry_after=None):
    return ServiceError(kind, "first", f"first: {kind}", retry_after)


async def stall(query):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    "reply", [Reply({}, 432), Reply({}, 503), Reply({}, 429, {"Retry-After": "30"})]
)
async def test_the_second_answers_and_later_turns_skip_the_first(reply, serve, web_of):
    server = serve(lambda request: reply)
    web = web_of({"name": "tavily", "base_url": server.url}, ScriptedProvider([PAGE]))
    await web.prepare()
    for query, searches in [("tea", 2), ("coffee", 1)]:
        turn = turn_of(seconds=5)
        assert await web.search(query, turn) == [PAGE]
        assert turn.log.usage.searches == searches
        assert (f"HTTP {reply.status}" in turn.log.warnings[0]) == (query == "tea")
        assert turn.log.warnings[0].startswith("tavily")
    assert len(server.requests) == 1


async def test_no_results_does_not_fail_over(web_of):
    second = ScriptedProvider([PAGE])
    assert await web_of(ScriptedProvider([]), second).search("tea", turn_of()) == []
    assert not second.queries


async def test_a_stalled_provider_leaves_time_for_the_next_and_then_rests(web_of):
    first = ScriptedProvider(stall)
    web = web_of(first, ScriptedProvider([PAGE]))
    before = asyncio.all_tasks()
    for query in ("tea", "coffee"):
        turn = turn_of(seconds=0.8)
        assert await web.search(query, turn) == [PAGE]
        assert "did not answer in time" in turn.log.warnings[0]
    assert first.queries == ["tea"]
    assert asyncio.all_tasks() == before


async def test_a_slow_reply_still_counts_when_the_others_fail(web_of):
    second_was_tried = asyncio.Event()

    async def slow(query):
        await second_was_tried.wait()
        return [PAGE]

    second = ScriptedProvider(lambda query: second_was_tried.set() or failure("quota"))
    web = web_of(ScriptedProvider(slow, stall), second)
    assert await web.search("tea", turn_of(seconds=0.8)) == [PAGE]


async def test_when_all_stall_the_search_ends_as_a_timeout(web_of):
    before = asyncio.all_tasks()
    with pytest.raises(ServiceError) as raised:
        await web_of(ScriptedProvider(stall)).search("tea", turn_of(seconds=0.1))
    assert raised.value.kind == "timeout"
    assert asyncio.all_tasks() == before


@pytest.mark.parametrize(
    "error", [failure("outage"), failure("rate_limit"), failure("rate_limit", 0.02)]
)
async def test_a_passing_failure_is_retried(error, web_of):
    assert await web_of(ScriptedProvider(error, [PAGE])).search("tea", turn_of()) == [PAGE]


async def test_a_lasting_failure_is_not_retried_but_the_next_turn_still_tries(web_of):
    web = web_of(ScriptedProvider(failure("quota"), [PAGE]))
    with pytest.raises(ServiceError):
        await web.search("tea", turn_of())
    assert await web.search("tea", turn_of()) == [PAGE]


async def test_a_long_pause_is_probed_and_ends_at_the_first_success(web_of):
    provider = ScriptedProvider([PAGE])
    web, turns = web_of(provider), [turn_of() for _ in range(50)]
    provider.breaker.trip(failure("rate_limit", 30))
    async with asyncio.timeout(15):
        found = await asyncio.gather(*(web.search(f"tea {n}", t) for n, t in enumerate(turns)))
    assert found == [[PAGE]] * 50
    assert "Waited" in turns[0].log.warnings[0]


async def test_a_pause_that_lasts_gets_few_requests_and_keeps_nobody_waiting(web_of, monkeypatch):
    monkeypatch.setattr("arklex_search.failover._LONGEST_WAIT", 0.6)
    monkeypatch.setattr("arklex_search.failover._PROBE_SECONDS", 0.2)
    provider = ScriptedProvider(failure("rate_limit", 30))
    web = web_of(provider)
    searches = [web.search(f"tea {n}", turn_of()) for n in range(50)]
    provider.breaker.trip(failure("rate_limit", 30))
    errors = await asyncio.wait_for(asyncio.gather(*searches, return_exceptions=True), 15)
    assert {error.kind for error in errors} == {"rate_limit"}
    assert len(provider.queries) < 10


async def test_one_users_error_text_never_reaches_the_next(web_of):
    first = ScriptedProvider(lambda query: ServiceError("outage", "first", f"choked on {query}"))
    web = web_of(first, ScriptedProvider([PAGE]))
    await web.search("divorce lawyers", turn_of())
    await web.search("tea", turn := turn_of())
    assert turn.log.warnings == ["scripted is unavailable; used scripted instead."]


async def test_a_refused_key_is_never_hidden(web_of):
    second = ScriptedProvider([PAGE], [PAGE], failure("outage"))
    web = web_of(ScriptedProvider(failure("refused_key")), second)
    for query in ("tea", "tea", "coffee"):
        turn = turn_of()
        await web.search(query, turn)
        assert turn.log.warnings == ["scripted refused its key."]
    with pytest.raises(ServiceError, match="outage") as raised:
        await web.search("milk", turn_of())
    assert raised.value.kind == "refused_key"


async def test_a_bug_in_one_provider_does_not_stop_the_next(web_of):
    turn = turn_of()
    web = web_of(ScriptedProvider(KeyError("hits")), ScriptedProvider([PAGE]))
    assert await web.search("tea", turn) == [PAGE]
    assert "KeyError" in turn.log.warnings[0]


async def test_nearly_every_search_survives_a_third_of_calls_failing(web_of):
    chance = random.Random(1)

    def flaky(query):
        if chance.random() >= 0.3:
            return [PAGE]
        kind = chance.choice(["timeout", "rate_limit", "quota", "outage", "outage", "outage"])
        return failure(kind, 0.01 if kind == "rate_limit" else None)

    web = web_of(ScriptedProvider(flaky), ScriptedProvider(flaky))
    searches = (web.search(f"tea {n}", turn_of()) for n in range(300))
    assert (await asyncio.gather(*searches, return_exceptions=True)).count([PAGE]) >= 294


async def test_searches_do_not_queue_and_connections_are_reused(serve, web_of):
    everyone = threading.Barrier(110)
    server = serve(lambda request: everyone.wait(10) * 0 or tavily_reply())
    web = web_of({"name": "tavily", "base_url": server.url})
    seen = []
    for _ in range(2):
        await asyncio.gather(*(web.search(f"tea {n}", turn_of()) for n in range(110)))
        seen.append(set(server.connections))
    assert len(server.requests) == 220
    assert seen[0] == seen[1]
