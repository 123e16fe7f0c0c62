import json
import random
import time
from shutil import which
from types import SimpleNamespace

import pytest
from langchain_core.tracers.context import collect_runs

from arklex_search import Bot, ServiceError, UsageError, assembly
from arklex_search.failover import CircuitBreaker
from arklex_search.testing import ScriptedProvider
from tests.bots import CITED, FACT, QUESTION, openai_at, said, source
from tests.loopback import Reply, openai_reply

KEY = "secret-0123456789"
HALVES = (CITED[:12], CITED[12:])


def bot_with(model, *fallbacks, **config):
    workers = [{"name": "SearchWorker", "providers": [ScriptedProvider([source()])]}]
    return Bot({"model": model, "fallback_models": list(fallbacks), "workers": workers, **config})


def sse(events, named=False):
    lines = [
        (f"event: {e['type']}\n" if named else "") + f"data: {json.dumps(e)}\n\n" for e in events
    ]
    return Reply(chunks=lines, headers={"Content-Type": "text/event-stream"})


def anthropic_reply(request):
    usage = {"input_tokens": 50, "output_tokens": 0}
    start = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    blocks = [("thinking", "Perhaps 24 hours."), *(("text", half) for half in HALVES)]
    events = [{"type": "message_start", "message": {**start, "usage": usage}}]
    for index, (kind, text) in enumerate(blocks):
        empty = {"type": kind, kind: ""} | ({"signature": ""} if kind == "thinking" else {})
        delta = {"type": f"{kind}_delta", kind: text}
        events += [
            {"type": "content_block_start", "index": index, "content_block": empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    end = {"delta": {"stop_reason": "end_turn"}, "usage": usage | {"output_tokens": 9}}
    return sse([*events, {"type": "message_delta", **end}, {"type": "message_stop"}], named=True)


def gemini_reply(request):
    parts = [{"text": "Perhaps 24 hours.", "thought": True}, *({"text": h} for h in HALVES)]
    events = [{"candidates": [{"content": {"role": "model", "parts": [p]}}]} for p in parts]
    events[-1]["candidates"][0]["finishReason"] = "STOP"
    usage = {"promptTokenCount": 50, "candidatesTokenCount": 9, "totalTokenCount": 59}
    events[-1]["usageMetadata"] = usage
    return sse(events)


def ollama_reply(request):
    texts = ["<think>Perhaps 24 hours.</think>", *HALVES, ""]
    lines = [
        {"model": "m", "message": {"role": "assistant", "content": t}, "done": False} for t in texts
    ]
    lines[-1] |= {"done": True, "done_reason": "stop", "prompt_eval_count": 50, "eval_count": 9}
    return Reply(chunks=[json.dumps(line) + "\n" for line in lines])


def slowly(respond):
    def paced(request):
        reply = respond(request)
        reply.chunks = (time.sleep(0.02) or chunk for chunk in reply.chunks)
        return reply

    return paced


VENDORS = {
    "anthropic": ("ANTHROPIC_API_KEY", anthropic_reply),
    "gemini": ("GOOGLE_API_KEY", gemini_reply),
    "ollama": (None, ollama_reply),
    "openai": ("OPENAI_API_KEY", lambda request: openai_reply(request, CITED)),
}


@pytest.mark.parametrize("vendor", VENDORS)
def test_each_vendors_client_streams_text_and_reports_usage(vendor, serve, monkeypatch):
    variable, respond = VENDORS[vendor]
    if variable:
        monkeypatch.setenv(variable, KEY)
    server = serve(slowly(respond))
    *events, last = bot_with({"name": f"{vendor}:m", "base_url": server.url}).stream(QUESTION)
    answer, (request,) = last.answer, server.requests
    assert (answer.status, answer.text, answer.warnings) == ("answered", CITED, [])
    assert sum(event.type == "text" for event in events) > 1
    read = len(json.dumps(request.json["messages"])) // 4 if vendor == "openai" else 50
    assert answer.usage.prompt_tokens == read
    assert answer.usage.completion_tokens == (7 if vendor == "openai" else 9)
    assert (KEY in str(request.headers)) == bool(variable)


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_stream_that_ends_early_is_not_taken_for_a_whole_answer(vendor, serve):
    def respond(request):
        reply = VENDORS[vendor][1](request)
        reply.chunks = list(reply.chunks)[: -3 if vendor == "anthropic" else -1]
        return reply

    answer = bot_with({"name": f"{vendor}:m", "base_url": serve(respond).url}).ask(QUESTION)
    assert answer.status == "model_failed"
    assert answer.text.startswith("The X200")


@pytest.mark.parametrize(
    ("vendor", "status", "message"),
    [
        ("openai", 401, f"Incorrect API key provided: {KEY}"),
        ("anthropic", 401, f"invalid x-api-key {KEY}"),
        ("gemini", 400, f"API key not valid: {KEY}"),
    ],
)
def test_a_refused_key_fails_the_turn_unseen(vendor, status, message, serve, monkeypatch, caplog):
    variable = VENDORS[vendor][0]
    monkeypatch.setenv(variable, KEY)
    server = serve(lambda _: Reply({"error": {"code": status, "message": message}}, status))
    bot = bot_with({"name": f"{vendor}:m", "base_url": server.url})
    for answer in (bot.ask(QUESTION), bot.ask(QUESTION)):
        assert (answer.status, answer.error.kind) == ("model_failed", "refused_key")
        assert variable in answer.error.message
        assert KEY not in answer.model_dump_json() + caplog.text


@pytest.mark.parametrize(
    ("failure", "warning"),
    [
        (Reply({"error": {"message": f"oops {KEY}"}}, 503), "is unavailable"),
        (Reply({"error": {"code": "insufficient_quota"}}, 429), "quota"),
        (Reply({}, 429, {"Retry-After": "30"}), "rate limited"),
        (Reply({}, 401), "refused its key"),
        (Reply(delay=5), "in time"),
        (Reply("{not json"), "is unavailable"),
    ],
)
def test_the_next_model_answers_and_the_failed_one_rests(failure, warning, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    first, second = serve(lambda _: failure), serve(lambda r: openai_reply(r, CITED))
    bot = bot_with(openai_at(first, "first", timeout=1 if failure.delay else 30), openai_at(second))
    for answer in (bot.ask(QUESTION), bot.ask(QUESTION)):
        assert (answer.status, answer.text) == ("answered", CITED)
        assert warning in answer.warnings[0]
        assert KEY not in answer.warnings[0]
    assert len(first.requests) == 1


def test_a_slow_model_is_not_kept_suspect_by_the_short_tries_it_gets(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("arklex_search.failover.time", SimpleNamespace(monotonic=lambda: now[0]))
    breaker = CircuitBreaker()
    for now[0] in (0, 10):
        breaker.trip(ServiceError("timeout", "model", "too slow"))
    assert breaker.cause
    now[0] = 16
    assert breaker.cause is None


def test_an_outage_ends_in_quotes_with_a_notice(serve):
    answer = bot_with(openai_at(serve(lambda _: Reply({}, 500)))).ask(QUESTION)
    assert answer.status == "answered"
    assert answer.text.startswith("I can't write an answer right now")
    claim = answer.claims[0]
    assert answer.text[claim.start : claim.end] == CITED


def test_text_that_was_sent_stays_and_the_conversation_goes_on(serve):
    cuts = iter([True, False])
    first = serve(lambda request: openai_reply(request, f"{CITED} It also", cut=next(cuts)))
    spare = serve(lambda request: openai_reply(request, CITED))
    bot = bot_with(openai_at(first), openai_at(spare))
    answer = bot.ask(QUESTION)
    assert (answer.status, answer.error.kind) == ("model_failed", "outage")
    assert answer.text.startswith(CITED)
    assert answer.claims[0].quote == FACT
    assert spare.requests == []
    assert bot.ask(QUESTION, [*said(QUESTION), answer]).status == "answered"


def test_the_deadline_ends_a_slow_answer_with_its_sources(serve):
    server = serve(lambda request: openai_reply(request, f"{CITED} " * 200, pause=0.02))
    answer = bot_with(openai_at(server), limits={"turn_seconds": 1.5}).ask(QUESTION)
    assert (answer.status, answer.error.kind) == ("model_failed", "timeout")
    assert answer.cited


def test_the_planner_can_have_a_cheaper_model(serve):
    server = serve(
        lambda r: openai_reply(r, "X200 battery" if r.json["model"] == "mini" else CITED)
    )
    bot = bot_with(openai_at(server, "main"), planner_model=openai_at(server, "mini"))
    bot.ask("How long does it last?", said("Tell me about the X200", "It is a laptop."))
    assert [request.json["model"] for request in server.requests] == ["mini", "main"]


def test_only_open_models_are_given_a_temperature(serve):
    server = serve(VENDORS["openai"][1])
    unset = {"options": {"temperature": None}}
    for model in (
        openai_at(server, "qwen"),
        openai_at(server, "gpt-6.2-sol"),
        openai_at(server, **unset),
    ):
        bot_with(model).ask(QUESTION)
    assert [request.json.get("temperature") for request in server.requests] == [0, None, None]


def test_the_default_is_the_model_whose_key_is_set(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert (
        assembly.summary(Bot().setup) == "Search: tavily (keyless). Model: extractive (no model)."
    )
    (tmp_path / ".env").write_text("OPENAI_API_KEY=\r\nANTHROPIC_API_KEY=k", encoding="utf-16")
    assert "anthropic:" in assembly.summary(Bot().setup)


@pytest.mark.parametrize(
    ("name", "problem"),
    [("gpt-5.4-mini", "provider:model"), ("opnai:x", "'openai'"), ("openai:x", "OPENAI_API_KEY")],
)
def test_a_model_that_cannot_work_is_refused_at_load(name, problem):
    with pytest.raises(UsageError, match=problem):
        bot_with(name)


def test_model_clients_honour_proxy_variables(serve, monkeypatch):
    proxy, direct = serve(lambda _: Reply({}, 400)), serve(VENDORS["openai"][1])
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    for vendor in VENDORS:
        before = len(proxy.requests)
        bot_with({"name": f"{vendor}:m", "base_url": direct.url}).ask(QUESTION)
        assert len(proxy.requests) > before, vendor
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert direct.requests == []
    assert bot_with(openai_at(direct)).ask(QUESTION).status == "answered"
    assert len(direct.requests) == 1


@pytest.mark.skipif(not which("openssl"), reason="needs openssl to make a certificate")
@pytest.mark.parametrize("vendor", VENDORS)
def test_model_clients_honour_a_ca_bundle(vendor, serve, monkeypatch, tmp_path):
    server = serve(VENDORS[vendor][1])
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(server.use_tls(tmp_path, "IP:127.0.0.1")))
    answer = bot_with({"name": f"{vendor}:m", "base_url": server.url}).ask(QUESTION)
    assert (answer.status, answer.text) == ("answered", CITED)


def test_the_openai_stream_reads_the_same_however_its_bytes_arrive(serve):
    rng, text = random.Random(3), f"{CITED} Voilà, c'est ça?"

    def respond(request):
        reply = openai_reply(request, text)
        data = ": ping\n\n" + "".join(reply.chunks).replace("\\u00e0", "à")
        data, size = data.replace("\n", rng.choice(["\n", "\r\n"])).encode(), rng.randint(20, 400)
        reply.chunks = [data[start : start + size] for start in range(0, len(data), size)]
        return reply

    bot = bot_with(openai_at(serve(respond)))
    answers = [bot.ask(QUESTION) for _ in range(20)]
    assert {(answer.status, answer.text) for answer in answers} == {("answered", text)}


def test_a_callback_sees_the_openai_call_and_changes_nothing(serve):
    bot = bot_with(openai_at(serve(lambda request: openai_reply(request, CITED))))
    unwatched = bot.ask(QUESTION)
    with collect_runs() as collector:
        watched = bot.ask(QUESTION)
    runs = list(collector.traced_runs)
    for run in runs:
        runs += run.child_runs
    (call,) = (run for run in runs if run.name == "ChatOpenAI")
    assert call.outputs["generations"][0][0]["text"] == CITED
    assert (watched.status, watched.text) == (unwatched.status, CITED) == ("answered", CITED)
    assert watched.usage.prompt_tokens == unwatched.usage.prompt_tokens
