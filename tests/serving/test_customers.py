"""What the server tells a customer, and whom it takes them for."""

import gzip
import json
import logging
import re
import time

import jwt
import pytest

from arklex_search import Bot, ServiceError, UsageError
from arklex_search.language.replies import is_clear_yes
from arklex_search.server.app import create_app
from arklex_search.server.logs import JsonLines
from arklex_search.server.page import STATIC, WORDS, YES_AND_NO
from tests.serving.bots import (
    QUESTION,
    REPLY,
    SIGNING_SECRET,
    WRONG,
    events_of,
    eventually,
    make_bot,
    token,
)
from tests.shop import Shop

API, SITE = "api-key-0123456789", "site-key-0123456789"
BUILDER = {"Authorization": f"Bearer {API}"}
GUEST = {"Authorization": f"Bearer {SITE}", "X-Visitor": "v"}
ASK = {"message": QUESTION, "conversation_id": "c"}


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("ARKLEX_SEARCH_API_KEYS", f"shop:{API}")
    monkeypatch.setenv("ARKLEX_SEARCH_SITE_KEYS", f"shop:{SITE}")
    monkeypatch.setenv("ARKLEX_SEARCH_IDENTITY_SECRET", SIGNING_SECRET)


def signed(identity):
    return GUEST | {"X-Identity": identity}


def test_only_the_builder_is_told_of_routes_timings_and_vendors(host):
    failure = ServiceError("refused_key", "tavily", "check TAVILY_API_KEY")
    client = host(make_bot(results=failure)[0])
    completion = {"messages": [{"role": "user", "content": QUESTION}]}
    private = re.compile(r'(?i)tavily|SearchWorker|refused_key|"total"')
    for headers in (GUEST, signed(token("ann")), BUILDER):
        client.headers.update({"X-Identity": ""} | headers)
        responses = [
            client.post("/chat", json=ASK),
            client.post("/chat", json=ASK | {"stream": True}),
            client.post("/ai-web-search-agent", json={"prompt": QUESTION}),
            client.post("/v1/chat/completions", json=completion),
            client.post("/v1/chat/completions", json=completion | {"stream": True}),
            client.get("/conversations/c"),
        ]
        assert [each.status_code for each in responses] == [502, 200, 502, 502, 200, 200]
        assert {bool(private.search(each.text)) for each in responses} == {headers is BUILDER}
        assert responses[0].json()["status"] == "search_failed"


def test_quiet_grounding_tells_a_visitor_no_verdict(host):
    client = host(make_bot(f"{REPLY} {WRONG}", grounding="quiet")[0])
    for headers, wanted in ((GUEST, ["unchecked"] * 2), (BUILDER, ["supported", "unsupported"])):
        answer = client.post("/chat", json=ASK, headers=headers).json()
        [turn] = client.get("/conversations/c", headers=headers).json()["turns"]
        assert answer["status"] == "answered" and answer["claims"][0]["quotes"]
        for claims in (answer["claims"], turn["answer"]["claims"]):
            assert [claim["verdict"] for claim in claims] == wanted


def test_refusals_name_no_setting_and_the_log_has_the_reason(host, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "arklex_search")
    bot, _ = make_bot(server={"daily_cap": {"searches": 0}})
    client = host(bot)
    capped = client.post("/chat", json=ASK, headers=GUEST)
    assert capped.status_code == 429 and capped.headers["retry-after"] in capped.text.replace(
        ",", ""
    )
    assert (
        "cap" not in capped.text and "cap" in client.post("/chat", json=ASK, headers=BUILDER).text
    )
    foreign = client.get("/bot", headers=GUEST | {"Origin": "https://other.example"})
    assert foreign.status_code == 403 and "allowed_origins" not in foreign.text
    eventually(lambda: "allowed_origins" in "".join(map(JsonLines().format, caplog.records)))

    async def unready(self, turn):
        raise UsageError("set docs in the config")

    monkeypatch.setattr(Bot, "run", unready)
    bot.config.server.daily_cap.searches = None
    assert client.post("/chat", json=ASK, headers=GUEST).status_code == 503
    [event] = events_of(client.post("/chat", json=ASK | {"stream": True}, headers=GUEST))
    assert event["error"]["message"] == "the assistant is unavailable; try again later"
    assert "20,000" in client.post("/chat", json={"message": "x" * 20_001}, headers=GUEST).text


def test_a_signed_user_acts_and_sees_none_of_the_builders_records(host):
    client, ann = host((shop := Shop()).bot), signed(token("ann"))

    def say(message, headers):
        answer = client.post("/chat", json=ASK | {"message": message}, headers=headers).json()
        return answer["status"], answer["pending"]

    assert say("Cancel my order", GUEST) == ("no_evidence", None)
    say("Cancel my order", ann)
    status, pending = say("A-17", ann)
    assert (status, pending["kind"], pending["worker"], pending["notes"]) == (
        "answered",
        "confirm",
        "",
        {},
    )
    assert (say("yes", ann), shop.ran) == (("answered", None), [("A-17", "ann")])
    assert client.get("/conversations/c", headers=ann).json()["actions"] == []
    assert "Worker" not in client.get("/conversations/c/export", headers=ann).text
    assert len(client.get("/conversations/c?user=ann", headers=BUILDER).json()["actions"]) == 1
    assert client.get("/conversations/c", headers=signed(token("bob"))).status_code == 404
    assert client.get("/conversations/c?user=bob", headers=ann).status_code == 403
    assert client.get("/metrics", headers=ann | BUILDER).status_code == 403


def test_a_forged_expired_or_endless_token_is_refused(host, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "arklex_search")
    client, soon = host(make_bot()[0]), time.time() + 60
    claims = [{"sub": "ann"}, {"exp": soon}]
    claims += [{"sub": "ann", "exp": exp} for exp in (soon * 1000, 10**400, float("inf"), "x", [])]
    claims += [{"sub": sub, "exp": soon} for sub in ("", 17, "a\n", "\ud800", "a" * 201)]
    key, other_algorithm = (jwt.Key.load(SIGNING_SECRET, name) for name in ("HS256", "HS512"))
    bad = [jwt.api_jws.encode(json.dumps(each).encode(), key) for each in claims]
    bad += [token("ann", -1), token("ann", 2 * 86400), token("ann", secret="x" * 32), "ann"]
    good = {"sub": "ann", "exp": soon}
    bad += [jwt.encode(good, None, "none"), jwt.encode(good, other_algorithm)]
    for each in bad:
        response = client.post("/chat", json=ASK, headers=signed(each))
        assert (response.status_code, response.json()["error"]["type"]) == (401, "invalid_identity")
    eventually(lambda: len(caplog.records) == len(bad))
    logged = "".join(map(JsonLines().format, caplog.records))
    assert "ExpiredSignature" in logged and "eyJ" not in logged
    assert client.get("/bot", headers=signed(token("ann", 86400))).status_code == 200

    monkeypatch.delenv("ARKLEX_SEARCH_IDENTITY_SECRET")
    assert host(make_bot()[0]).get("/bot", headers=signed(token("ann"))).status_code == 401
    for secret in ("short", SIGNING_SECRET):
        monkeypatch.setenv("ARKLEX_SEARCH_IDENTITY_SECRET", secret)
        monkeypatch.setenv("ARKLEX_SEARCH_SITE_KEYS", SIGNING_SECRET)
        with pytest.raises(UsageError, match="32 or more characters, and none of the keys"):
            create_app(make_bot()[0])


def test_reading_and_turns_have_separate_limits(host, monkeypatch):
    monkeypatch.setattr("arklex_search.server.callers.READS_PER_MINUTE", 2)
    client = host(make_bot(server={"requests_per_minute": 1})[0])
    assert [client.get("/conversations", headers=GUEST).status_code for _ in range(3)] == [
        200,
        200,
        429,
    ]
    callers = (GUEST, GUEST | {"X-Visitor": "other"}, signed(token("ann")))
    assert [client.post("/chat", json=ASK, headers=each).status_code for each in callers] == [
        200,
        429,
        200,
    ]


def test_the_pages_words_follow_the_builder_and_the_language(host):
    words = {"send": {"it": "Invia"}, "stop": "Halt"}
    client = host(make_bot(server={"page": {"words": words}}, greeting={"it": "Ciao"})[0])
    for asked, said in {"nl,IT-ch": "Invia", "pt-BR,en": "Enviar", "nl": "Send"}.items():
        found = client.get("/page", params={"languages": asked}).json()["words"]
        assert (found["send"], found["stop"]) == (said, "Halt")
    assert client.get("/bot?language=it", headers=GUEST).json()["greeting"] == "Ciao"
    wrong = {
        "'send'": {"words": {"sned": "x"}},
        "quotes": {"color": "red"},
        "image": {"logo": __file__},
    }
    for advice, page in wrong.items():
        with pytest.raises(UsageError, match=advice):
            create_app(make_bot(server={"page": page})[0])

    for texts in WORDS.values():
        assert texts.keys() == YES_AND_NO.keys()
        assert len({tuple(re.findall(r"{\w+}", text)) for text in texts.values()}) == 1
    for yes, no in YES_AND_NO.values():
        assert is_clear_yes(yes, "cancel order") and not is_clear_yes(no, "cancel order")


def test_the_widget_is_small_and_is_not_sent_twice(host):
    assert sum(len(gzip.compress(path.read_bytes())) for path in STATIC.iterdir()) < 50_000
    client = host(make_bot()[0])
    first = client.get("/static/chat.js")
    assert (first.headers["content-encoding"], first.headers["cache-control"]) == (
        "gzip",
        "no-cache",
    )
    assert (
        client.get("/static/chat.js", headers={"If-None-Match": first.headers["etag"]}).status_code
        == 304
    )
    assert client.get("/conversations", headers=GUEST).headers["cache-control"] == "no-store"
