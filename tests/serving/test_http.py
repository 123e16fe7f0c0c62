import asyncio
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from arklex_search import Conversations, ServiceError
from arklex_search.conversations.store import Store
from arklex_search.server import event_stream
from arklex_search.server.logs import JsonLines
from tests.serving.bots import FACT, PAGE, QUESTION, REPLY, events_of, eventually, make_bot
from tests.serving.test_store import spent

ASK = {"message": QUESTION}
SHOP, APP, SITE = (f"{name}-key-0123456789" for name in ("shop", "app1", "site"))
SHOP_SITE = "https://shop.example.org"


def bearer(key, **headers):
    return {"Authorization": f"Bearer {key}", **headers}


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setenv("ARKLEX_SEARCH_API_KEYS", f"shop:{SHOP}, shop:{SHOP}-next,{APP}")
    monkeypatch.setenv("ARKLEX_SEARCH_SITE_KEYS", SITE)


def test_a_prompt_gives_a_response_with_sources(host):
    client = host(make_bot()[0])
    reply = client.post("/ai-web-search-agent", json={"prompt": QUESTION}).json()
    assert (reply["response"], reply["sources"][0]["url"]) == (REPLY, PAGE.url)
    assert client.get("/health").json() == {"status": "ok"}
    metrics = client.get("/metrics").text
    assert 'arklex_turns_total{status="answered",worker="SearchWorker"} 1.0' in metrics
    assert 'arklex_claims_total{verdict="supported"} 1.0' in metrics
    assert 'arklex_stage_seconds_count{stage="search"} 1.0' in metrics
    assert 'arklex_requests_total{code="200",route="/ai-web-search-agent"} 1.0' in metrics


def test_two_replicas_serve_alternate_turns(host, store):
    one, two = (host(make_bot(store=store)[0]) for _ in range(2))
    *events, last = events_of(one.post("/chat", json={**ASK, "stream": True}))
    assert [event["type"] for event in events[:4]] == ["routed", "searching", "sources", "text"]
    assert "".join(event.get("text", "") for event in events) == last["answer"]["text"] == REPLY
    same = {"conversation_id": last["conversation_id"]}
    assert PAGE.url in two.post("/chat", json={"message": "source?", **same}).json()["text"]
    one.post("/chat", json={"message": "thanks", **same})

    path = f"/conversations/{last['conversation_id']}"
    said = [QUESTION, "source?", "thanks"]
    assert [turn["message"] for turn in two.get(path).json()["turns"]] == said
    [exported] = two.get(f"{path}/export").json()["conversations"]
    assert [turn["user"] for turn in exported["turns"]] == said
    assert two.delete(path).status_code == 204
    assert (one.get(path).status_code, one.get("/conversations").json()) == (404, [])


@pytest.mark.parametrize(("kind", "code"), [("refused_key", 502), ("quota", 503), ("timeout", 504)])
def test_the_answers_error_decides_the_status(host, kind, code):
    client = host(make_bot(results=ServiceError(kind, "search", "it failed"))[0])
    response = client.post("/chat", json=ASK)
    assert (response.status_code, response.json()["status"]) == (code, "search_failed")


def test_a_locked_store_fails_in_time_and_holds_up_no_stateless_turn(host, store, monkeypatch):
    for module in ("writer", "store", "schema"):
        monkeypatch.setattr(f"arklex_search.conversations.{module}.STORE_SECONDS", 1)
    bot, provider = make_bot(store=store)
    client = host(bot)
    with closing(Conversations(bot)) as other:
        with other.store.engine.connect() as db:
            tables = "LOCK arklex_conversations, arklex_spending"
            db.exec_driver_sql("BEGIN IMMEDIATE" if db.dialect.name == "sqlite" else tables)
            refused = client.post("/chat", json={**ASK, "stream": True})
            assert (refused.status_code, provider.queries) == (503, [])
            assert refused.json()["error"]["message"] == "the store is unavailable"
            stateless = client.post("/ai-web-search-agent", json={"prompt": QUESTION})
            assert stateless.json()["status"] == "answered"
            assert client.get("/health").status_code == 503
        eventually(lambda: client.get("/health").status_code == 200 and spent(other))
        assert spent(other).searches == 1


@pytest.mark.parametrize("kind", ["document", "database"])
def test_own_sources_carry_only_the_cited_quotes(host, kind):
    own = PAGE.model_copy(update={"kind": kind})
    client = host(make_bot(results=[own])[0])
    responses = [
        client.post("/chat", json={**ASK, "conversation_id": "c"}),
        client.post("/chat", json={**ASK, "stream": True}),
        client.post("/ai-web-search-agent", json={"prompt": QUESTION}),
        client.get("/conversations/c"),
    ]
    assert responses[0].json()["sources"][0]["passages"] == [FACT]
    for response in responses:
        assert FACT in response.text and "Piastri" not in response.text


def test_without_keys_only_this_machines_own_pages_are_served(host):
    bot, provider = make_bot()
    client = host(bot)
    for headers in (
        {"Host": "rebound.example"},
        {"Host": "localhost.example:80", "Origin": "http://localhost.example:80"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
    ):
        assert client.post("/chat", json=ASK, headers=headers).status_code == 403
    assert provider.queries == []
    for name in ("localhost:8000", "[::1]:8000"):
        own = {"Host": name, "Origin": f"http://{name}"}
        assert client.post("/chat", json=ASK, headers=own).status_code == 200


def test_conversations_belong_to_a_key_and_user(host, keys):
    client = host(make_bot()[0])
    for path in ("/conversations", "/metrics", "/v1/models", "/bot"):
        assert client.get(path, headers=bearer("wrong")).status_code == 401
    assert client.post("/chat", json=ASK).status_code == 401
    assert client.get("/health").status_code == client.get("/").status_code == 200

    anns = {**ASK, "conversation_id": "c", "user": "ann"}
    client.post("/chat", json=anns, headers=bearer(SHOP))
    for key, user in ((SHOP, "bob"), (APP, "ann")):
        other = {"headers": bearer(key), "params": {"user": user}}
        assert client.get("/conversations", **other).json() == []
        assert client.get("/conversations/c", **other).status_code == 404
        assert client.delete("/conversations/c", **other).status_code == 404
        own = client.post("/chat", json=anns | {"user": user, "message": "source?"}, **other)
        assert (own.status_code, PAGE.url in own.text) == (200, False)
    rotated = bearer(f"{SHOP}-next")
    assert client.get("/conversations/c?user=ann", headers=rotated).json()["turn_count"] == 1


def test_visitors_name_no_user_and_see_only_their_own(host, keys):
    client = host(make_bot(server={"allowed_origins": "https://Shop.example.org:443/"})[0])
    preflight = {"Origin": SHOP_SITE, "Access-Control-Request-Method": "POST"}
    allowed = client.options("/chat", headers=preflight).headers["access-control-allow-origin"]
    assert allowed == SHOP_SITE
    assert client.post("/chat", json=ASK, headers={"Origin": SHOP_SITE}).status_code == 401
    client.post("/chat", json=ASK, headers=bearer(SHOP))
    for nameless in (bearer(SITE), bearer(SHOP, Origin=SHOP_SITE)):
        one, other = nameless | {"X-Visitor": "one"}, nameless | {"X-Visitor": "other"}
        assert client.post("/chat", json={**ASK, "user": "ann"}, headers=one).status_code == 403
        assert client.get("/metrics", headers=one).status_code == 403
        for headers in (one, nameless):
            assert client.post("/chat", json=ASK, headers=headers).status_code == 200
        seen = [client.get("/conversations", headers=who).json() for who in (one, other, nameless)]
        assert list(map(len, seen)) == [1, 0, 0]


def test_a_visitor_with_no_secret_reaches_no_conversation(host, keys):
    client, site = host(make_bot()[0]), {"headers": bearer(SITE)}
    name = client.post("/chat", json=ASK, **site).json()["conversation_id"]
    for response in (
        client.get(f"/conversations/{name}", **site),
        client.get(f"/conversations/{name}/export", **site),
        client.delete(f"/conversations/{name}", **site),
        client.post("/chat", json={"message": "repeat that", "conversation_id": name}, **site),
    ):
        assert (response.status_code, "X-Visitor" in response.text) == (403, True)


def test_unfinished_uploads_take_no_slot_from_the_backend(host, keys):
    client = host(make_bot(server={"max_turns": 8})[0])
    with ExitStack() as uploads:
        for _ in range(8):
            upload = HTTPConnection(client.base_url.host, client.base_url.port)
            uploads.callback(upload.close)
            upload.request("POST", "/chat", b"{", bearer(SITE, **{"Content-Length": "99"}))
        eventually(lambda: client.post("/chat", json=ASK, headers=bearer(SITE)).status_code == 503)
        assert client.post("/chat", json=ASK, headers=bearer(SHOP)).json()["status"] == "answered"


@pytest.mark.parametrize("route", ["/chat", "/v1/chat/completions"])
def test_a_stream_opens_at_once_and_is_kept_alive(host, route, monkeypatch):
    monkeypatch.setattr("arklex_search.server.event_stream.KEEP_ALIVE_SECONDS", 0.05)
    release = threading.Event()

    async def held(query):
        await asyncio.to_thread(release.wait, 30)
        return [PAGE]

    body = ASK if route == "/chat" else {"messages": [{"role": "user", "content": QUESTION}]}
    client = host(make_bot(results=held)[0])
    with client.stream("POST", route, json=body | {"stream": True}, timeout=10) as response:
        lines = response.iter_lines()
        for _ in range(3):
            next(line for line in lines if line.startswith(":"))
        release.set()
        assert "Leclerc" in "".join(lines)


async def test_words_are_written_in_batches_but_the_first_at_once(monkeypatch):
    monkeypatch.setattr(event_stream, "_GATHER_SECONDS", 60)
    written = asyncio.Queue()
    with closing(event_stream.Outbox(written.put_nowait)) as outbox:
        await asyncio.to_thread(outbox.add, "one ", True)
        assert await written.get() == "one "
        for word in ("two ", "three "):
            outbox.add(word, True)
            await asyncio.sleep(0.01)
        outbox.add("answer")
        assert await written.get() == "two three answer"


def test_blank_fields_count_as_left_out(host):
    client = host(make_bot()[0])
    asked = {"messages": [{"role": "user", "content": QUESTION}], "user": ""}
    asked["stream_options"] = {"include_usage": None}
    assert client.post("/v1/chat/completions", json=asked).status_code == 200
    assert client.post("/chat", json={**ASK, "user": ""}).json()["status"] == "answered"
    assert len(client.get("/conversations?user=").json()) == 1


def test_bad_requests_are_refused_before_any_search(host):
    bot, provider = make_bot(limits={"request_bytes": 30_000})
    client = host(bot)
    for content, code, words in (
        (b" " * 30_001, 413, "30,000 bytes"),
        (iter([b" " * 20_000] * 2), 413, "30,000 bytes"),
        (b"[" * 20_000, 400, "50 deep"),
        (b"{", 422, "JSON"),
        (b'{"mesage": "hi"}', 422, "mesage"),
        (b'{"message": " ", "stream": true}', 400, "empty"),
        (b'{"message": "hi", "user": "\\ud800"}', 422, "user"),
        (json.dumps({"message": "x" * 20_001}), 400, "20,000"),
    ):
        response = client.post(
            "/chat", content=content, headers={"Content-Type": "application/json"}
        )
        assert (response.status_code, words in response.json()["error"]["message"]) == (code, True)
    assert "Content-Type" in client.post("/chat", data=ASK).json()["error"]["message"]
    assert provider.queries == []


@pytest.mark.parametrize(
    "limit", [{"requests_per_minute": 1}, {"daily_cap_per_user": {"tokens": 1}}]
)
def test_a_user_over_a_limit_waits_and_others_do_not(host, limit):
    client = host(make_bot(server=limit)[0])
    replies = [
        client.post("/chat", json={**ASK, "user": user, "stream": True})
        for user in ("ann", "ann", "bob")
    ]
    assert [reply.status_code for reply in replies] == [200, 429, 200]
    assert int(replies[1].headers["retry-after"]) > 0


def test_overload_is_refused_at_once(host):
    release = threading.Event()

    async def held(query):
        await asyncio.to_thread(release.wait, 30)
        return [PAGE]

    bot, provider = make_bot(results=held, server={"max_turns": 1})
    client = host(bot)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.post, "/chat", json=ASK)
        eventually(lambda: provider.queries)
        codes = [client.post("/chat", json=ASK).status_code, client.get("/health").status_code]
        release.set()
    assert [*codes, first.result().status_code] == [503, 200, 200]


@pytest.mark.parametrize("stream", [True, False])
def test_a_client_that_leaves_cancels_its_turn(host, stream):
    cancelled = threading.Event()

    async def endless(query):
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.set()

    bot, provider = make_bot(results=endless)
    client = host(bot)
    connection = HTTPConnection(client.base_url.host, client.base_url.port)
    body = json.dumps({**ASK, "stream": stream})
    connection.request("POST", "/chat", body, {"Content-Type": "application/json"})
    eventually(lambda: provider.queries)
    connection.close()
    assert cancelled.wait(5)
    eventually(lambda: 'code="499",route="/chat"' in client.get("/metrics").text)
    assert "arklex_turns_in_flight 0.0" in client.get("/metrics").text


def test_logs_hold_no_message_text(host, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "arklex_search")
    client = host(make_bot()[0])
    client.post("/chat", json={**ASK, "user": "monaco-fan"})
    monkeypatch.setattr(Store, "append", lambda self, tail, turn, bill: int(turn.message))
    assert client.post("/chat", json=ASK).status_code == 500
    eventually(lambda: len(caplog.records) == 3)
    lines = [JsonLines().format(record) for record in caplog.records]
    assert json.loads(lines[0]).items() >= {"route": "/chat", "code": 200, "searches": 1}.items()
    assert json.loads(lines[1])["exception"] == "ValueError"
    assert "monaco" not in "".join(lines).lower()
