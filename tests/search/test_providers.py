"""One contract for every HTTP provider, against loopback servers, and then each one's traps."""

import logging
import traceback
from datetime import date

import pytest

from arklex_search.errors import ServiceError
from tests.loopback import Reply, tavily_reply
from tests.search.conftest import turn_of

KEY = "k3y-0f-the-bu1lder"
DAY = date(2026, 12, 17)


def shaped(keys, published, pages):
    return [dict(zip(keys.split(), (*page, published), strict=False)) for page in pages]


REPLIES = {
    "tavily": lambda pages: tavily_reply(*((*p, "Thu, 17 Dec 2026 13:00:00 GMT") for p in pages)),
    "brave": lambda pages: {
        "web": {"results": shaped("url title description page_age", "2026-12-17T13:00:00", pages)}
        if pages
        else None
    },
    "exa": lambda pages: {
        "results": shaped("url title text publishedDate", "2026-12-17T00:00:00.000Z", pages)
    },
    "firecrawl": lambda pages: {
        "success": True,
        "data": {"news": shaped("url title snippet date", "Dec 17, 2026", pages)} if pages else {},
    },
    "serpapi": lambda pages: {
        "search_metadata": {"status": "Success"},
        **(
            {"organic_results": shaped("link title snippet date", "Dec 17, 2026", pages)}
            if pages
            else {"error": "Google hasn't returned any results for this query."}
        ),
    },
    "searxng": lambda pages: {
        "results": shaped("url title content publishedDate", "2026-12-17T13:00:00", pages),
        "unresponsive_engines": [],
    },
}
every_provider = pytest.mark.parametrize("name", REPLIES)


@pytest.fixture
def service(serve, web_of, monkeypatch):
    def start(name, reply, key=KEY, **options):
        monkeypatch.setenv(f"{name.upper()}_API_KEY", key)
        server = serve(lambda request: reply)
        return web_of({"name": name, "base_url": server.url}, **options), server

    return start


@every_provider
async def test_results_are_read_and_filtered_by_domain(name, service):
    hosts = ["help.example.org", "notexample.org", "example.org.other.test", "old.example.org"]
    urls = [*(f"https://{host}/a" for host in hosts), "javascript://example.org/%0Aalert(1)"]
    reply = REPLIES[name]([(url, "Tea\n\x1b time", "Tea is a drink.") for url in urls])
    web, server = service(name, reply, include_domains="example.org", exclude_domains=hosts[3])
    for _ in ("from the service", "from the cache"):
        (source,) = await web.search("what is tea", turn_of())
        assert (source.url, source.published) == (urls[0], DAY)
        assert (source.title.split(), source.passages) == (["Tea", "time"], ["Tea is a drink."])
    (request,) = server.requests
    sent = f"{request.params} {request.body} {request.headers}"
    assert "what is tea" in sent
    assert "example.org" in sent
    assert KEY in sent or name == "searxng"


@every_provider
async def test_no_results_is_not_a_failure(name, service):
    web, _ = service(name, REPLIES[name]([]))
    assert await web.search("tea", turn_of()) == []


@every_provider
@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Reply(f"bad key {KEY}", 401), "refused_key"),
        (Reply({}, 402), "quota"),
        (Reply({}, 429, {"Retry-After": "300"}), "rate_limit"),
        (Reply({"error": f"no such field beside {KEY}"}, 400), "bad_request"),
        (Reply("<h1>Bad gateway</h1>", 502), "outage"),
        (Reply('{"results": [{"url"'), "outage"),
        (Reply([]), "outage"),
        (Reply({"results": []}, cut=True), "outage"),
    ],
)
async def test_failures_are_told_apart_and_leak_nothing(name, reply, kind, service, caplog):
    caplog.set_level(logging.DEBUG)
    web, _ = service(name, reply)
    question = "what is oolong"
    with pytest.raises(ServiceError) as raised:
        await web.search(question, turn_of())
    assert (raised.value.kind, raised.value.service) == (kind, name)
    assert raised.value.retry_after == (300 if kind == "rate_limit" else None)
    shown = caplog.text + "".join(traceback.format_exception(raised.value))
    assert name == "searxng" or KEY not in shown
    assert "oolong" not in shown


@every_provider
async def test_a_long_message_fits_and_keeps_its_question(name, service):
    web, server = service(name, REPLIES[name]([]), include_domains=["example.org", "example.net"])
    background = " ".join(f"We took it on trip{n} and it was fine." for n in range(40))
    await web.search(f"{background} so does the X200 charge over USB-C?", turn_of())
    (request,) = server.requests
    sent = request.params.get("q") or request.json["query"]
    assert "does the X200 charge over USB-C?" in sent
    assert len(sent) <= (500 if name == "firecrawl" else 400)
    assert name != "brave" or len(sent.split()) <= 50


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tavily", {"time_range": "week", "country": "norway", "search_depth": "advanced"}),
        ("brave", {"freshness": "pw", "country": "NO", "text_decorations": "false"}),
        ("exa", {"startPublishedDate": "2026-12-10T00:00:00.000Z", "userLocation": "NO"}),
        ("firecrawl", {"tbs": "qdr:w", "country": "NO", "limit": 5}),
        ("serpapi", {"tbs": "qdr:w", "gl": "no", "engine": "google"}),
        ("searxng", {"time_range": "week", "format": "json"}),
    ],
)
async def test_options_are_sent_in_each_services_terms(name, expected, service):
    web, server = service(name, REPLIES[name]([]), time_range="week", country="NO")
    turn = turn_of(today=DAY)
    await web.search("tea", turn)
    (request,) = server.requests
    assert expected.items() <= (request.params or request.json).items()


@pytest.mark.parametrize(
    ("name", "reply", "kind", "hint"),
    [
        ("tavily", Reply({}, 432), "quota", "used up its quota"),
        ("tavily", Reply({}, 433), "quota", "used up its quota"),
        ("tavily", Reply({}, 401), "refused_key", "TAVILY_API_KEY"),
        ("brave", Reply({"code": "SUBSCRIPTION_TOKEN_INVALID"}, 422), "refused_key", "BRAVE_API"),
        ("brave", Reply({"code": "QUOTA_LIMITED"}, 429), "quota", "429"),
        ("serpapi", Reply("Your account has run out of searches.", 429), "quota", "429"),
        ("serpapi", {"search_metadata": {"status": "Error"}, "error": "down"}, "outage", "down"),
        ("firecrawl", {"success": False, "error": "down"}, "outage", "down"),
        ("searxng", Reply("Forbidden", 403), "bad_request", "search.formats"),
        ("searxng", {"results": [], "unresponsive_engines": [["a", "x"]]}, "outage", "engines"),
    ],
)
async def test_each_services_own_errors(name, reply, kind, hint, service):
    web, _ = service(name, reply)
    with pytest.raises(ServiceError, match=hint) as raised:
        await web.search("tea", turn_of())
    assert raised.value.kind == kind


async def test_tavily_is_keyless_without_a_key_and_its_sales_text_is_not_passed_on(service):
    capped = Reply({"error": {"code": "daily_cap_reached", "message": "Pay now"}}, 429)
    web, server = service("tavily", capped, key=" ")
    with pytest.raises(ServiceError, match="set TAVILY_API_KEY") as raised:
        await web.search("tea", turn_of())
    (request,) = server.requests
    assert request.headers["X-Tavily-Access-Mode"] == "keyless"
    assert "Authorization" not in request.headers
    assert (raised.value.kind, web.describe()) == ("quota", "tavily (keyless)")
    assert "Pay" not in str(raised.value)


@pytest.mark.parametrize("options", [{"topic": "news"}, {"depth": "fast"}])
async def test_tavily_gets_no_country_where_it_would_reject_one(options, service):
    web, server = service("tavily", tavily_reply(), country="uk", **options)
    await web.search("tea", turn_of())
    assert "country" not in server.requests[0].json


async def test_a_question_about_now_adds_no_filter_and_keeps_undated_pages(service):
    reply = tavily_reply(("https://example.org/fees", "Fees", "One. [...] Two."))
    web, server = service("tavily", reply)
    (source,) = await web.search("current passport renewal fee", turn_of())
    assert (source.published, source.passages) == (None, ["One.", "Two."])
    assert not {"time_range", "start_date"} & set(server.requests[0].json)


async def test_a_missing_key_is_reported_without_a_request(service):
    web, server = service("brave", {}, key="")
    assert web.problems() == ["brave needs a key: set BRAVE_API_KEY"]
    with pytest.raises(ServiceError, match="set BRAVE_API_KEY"):
        await web.search("tea", turn_of())
    assert not server.requests


async def test_brave_markup_is_removed_and_an_unlisted_country_is_not_sent(service):
    page = ("https://example.org/", "A &amp; B", "<strong>1 &lt; 2</strong>")
    web, server = service("brave", REPLIES["brave"]([page]), country="Singapore")
    (source,) = await web.search("tea", turn_of())
    assert (source.title, source.passages) == ("A & B", ["1 < 2"])
    assert server.requests[0].params["country"] == "ALL"


async def test_searxng_commands_are_searched_as_words(service):
    web, server = service("searxng", REPLIES["searxng"]([]))
    await web.search("!!g tea :fr <3 wow!", turn_of())
    assert server.requests[0].params["q"] == "g tea fr 3 wow!"


@every_provider
async def test_a_malformed_result_costs_only_itself(name, service):
    def spoil(data):
        if isinstance(data, dict):
            return {key: spoil(value) for key, value in data.items()}
        odd = {"url": 5, "link": [], "title": {}, "content": 7, "description": 7, "highlights": 7}
        return [None, "text", odd, *data] if isinstance(data, list) and data else data

    web, _ = service(name, spoil(REPLIES[name]([("https://example.org/", "Tea", "A drink.")])))
    assert [source.title for source in await web.search("tea", turn_of())] == ["Tea"]


@every_provider
async def test_an_error_under_status_200_is_not_taken_for_no_results(name, service):
    web, _ = service(name, {"message": "upstream unavailable"})
    with pytest.raises(ServiceError, match=f"{name} is unavailable"):
        await web.search("tea", turn_of())


@pytest.mark.parametrize("country", ["HK", "PR"])
async def test_tavily_gets_no_country_that_it_does_not_know(country, service):
    web, server = service("tavily", tavily_reply(), country=country)
    await web.search("tea", turn_of())
    assert "country" not in server.requests[0].json


@pytest.mark.parametrize(
    ("query", "language"), [("Wie viel kostet der Tee?", "de"), ("お茶はいくらですか", "jp")]
)
async def test_brave_is_told_the_language_and_not_left_to_assume_a_country(
    query, language, service
):
    web, server = service("brave", REPLIES["brave"]([]))
    await web.search(query, turn_of())
    assert {"country": "ALL", "search_lang": language}.items() <= server.requests[0].params.items()
