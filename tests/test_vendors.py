"""Each vendor's own ways of ending, failing and refusing a setting."""

import json
import time
from itertools import chain, repeat

import pytest

from arklex_search import Bot
from arklex_search.testing import ScriptedProvider
from tests.bots import CITED, QUESTION, openai_at, source
from tests.loopback import Reply, openai_reply
from tests.test_models import VENDORS, bot_with, gemini_reply, sse

AGENT = {"name": "AgentWorker", "providers": [ScriptedProvider([source()])]}


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def refusal(status, message, headers=(), **fields):
    return Reply({"error": {"message": message, **fields}}, status, dict(headers))


def in_turn(*replies):
    """Gives the replies, and then answers well."""
    left = chain(replies, repeat(None))
    return lambda request: next(left) or openai_reply(request, CITED)


@pytest.mark.parametrize(
    ("vendor", "good", "bad"),
    [
        ("gemini", "STOP", "RECITATION"),
        ("gemini", "STOP", "PROHIBITED_CONTENT"),
        ("anthropic", "end_turn", "model_context_window_exceeded"),
        ("openai", "stop", "error"),
        ("openai", "stop", "something_new"),
        ("ollama", "stop", "length"),
    ],
)
def test_only_a_good_ending_completes_an_answer(vendor, good, bad, serve):
    def respond(request):
        reply = VENDORS[vendor][1](request)
        reply.chunks = [chunk.replace(f'"{good}"', f'"{bad}"') for chunk in reply.chunks]
        return reply

    answer = bot_with({"name": f"{vendor}:m", "base_url": serve(respond).url}).ask(QUESTION)
    assert (answer.status, answer.text) == ("model_failed", CITED)
    assert bad in answer.error.message


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning", "content"])
def test_thinking_is_not_silence(field, serve):
    def respond(request):
        opening, ending = ("<think>", "</think>") if field == "content" else ("", "")
        thoughts = [delta(**{field: f"{opening * (n == 0)}hmm"}) for n in range(15)]
        reply = sse([*thoughts, delta(content=ending + CITED), delta("stop")])
        reply.chunks = (time.sleep(0.1) or chunk for chunk in reply.chunks)
        return reply

    answer = bot_with(openai_at(serve(respond), timeout=1.2)).ask(QUESTION)
    assert (answer.status, answer.text, answer.warnings) == ("answered", CITED, [])


def test_a_short_retry_after_is_waited_for(serve):
    server = serve(in_turn(refusal(429, "Slow down", {"Retry-After": "1"})))
    answer = bot_with(openai_at(server)).ask(QUESTION)
    assert (answer.status, answer.text, len(server.requests)) == ("answered", CITED, 2)
    assert "Waited" in answer.warnings[-1]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (sse([{"error": {"code": 429, "message": "Slow down"}}]), "rate limited (Slow down)"),
        (Reply({"error": {"code": "insufficient_quota", "message": "Pay"}}), "quota (Pay)"),
        (sse([delta(refusal="I won't"), delta(refusal=" help."), delta("stop")]), "I won't help."),
        (refusal(403, "Territory not supported"), "rejected the request (Territory not supported)"),
        (refusal(401, "The key has expired"), "refused its key (The key has expired)"),
    ],
)
def test_the_real_cause_and_the_vendors_words_are_kept(reply, cause, serve):
    spare = openai_at(serve(in_turn()))
    answer = bot_with(openai_at(serve(lambda _: reply)), spare).ask(QUESTION)
    assert (answer.status, answer.text) == ("answered", CITED)
    assert cause in answer.warnings[0]


def test_a_server_that_ignores_streaming_still_answers(serve):
    choice = {"message": {"role": "assistant", "content": CITED}, "finish_reason": "stop"}
    whole = json.dumps({"choices": [choice]}, indent=1)
    answer = bot_with(openai_at(serve(lambda _: whole))).ask(QUESTION)
    assert (answer.status, answer.text, answer.warnings) == ("answered", CITED, [])


@pytest.mark.parametrize(("span", "cause"), [("Day", "quota"), ("Minute", "rate limited")])
def test_geminis_daily_quota_is_not_a_rate_limit(span, cause, serve):
    details = [{"violations": [{"quotaId": f"GenerateRequestsPer{span}"}]}, {"retryDelay": "36s"}]
    server = serve(lambda _: refusal(429, "Too many", code=429, details=details))
    spare = openai_at(serve(in_turn()))
    answer = bot_with({"name": "gemini:m", "base_url": server.url}, spare).ask(QUESTION)
    assert (answer.status, cause in answer.warnings[0]) == ("answered", True)


@pytest.mark.parametrize("status", [400, 403, 500])
def test_one_users_failure_tells_the_next_nothing_and_only_an_outage_lasts(status, serve):
    echo = refusal(status, "Flagged: my divorce, insufficient_quota", {"Retry-After": "30"})
    first = serve(in_turn(echo))
    bot = bot_with(openai_at(first), openai_at(serve(in_turn())))
    assert "divorce" in bot.ask(QUESTION).warnings[0]
    later = bot.ask(QUESTION)
    assert (later.status, "divorce" in later.model_dump_json()) == ("answered", False)
    assert len(first.requests) == (1 if status == 500 else 2)


def test_a_deployment_that_rejects_a_temperature_is_sent_none(serve):
    def respond(request):
        if "temperature" in request.json:
            return refusal(400, "Unsupported value: 'temperature' does not support 0.0")
        return openai_reply(request, CITED)

    bot = bot_with(openai_at(server := serve(respond), "support-bot"))
    for answer in bot.ask(QUESTION), bot.ask(QUESTION):
        assert (answer.status, answer.text, answer.warnings) == ("answered", CITED, [])
    assert len(server.requests) == 3
    azure = {"name": "openai:support-bot", "base_url": "https://shop.openai.azure.com/openai/v1"}
    assert bot_with(azure).llm.temperature is None


@pytest.mark.parametrize(
    ("model", "options", "sent", "present"),
    [
        ("anthropic:claude-haiku-5-5", {}, '"effort": "low"', True),
        ("anthropic:claude-haiku-4-5", {}, "effort", False),
        ("anthropic:claude-haiku-5-5", {"reasoning_effort": "high"}, '"effort": "high"', True),
        ("gemini:gemini-3.8-flash", {}, 'level": "low"', True),
        ("gemini:gemini-2.5-flash", {}, "thinking", False),
        ("ollama:qwen3", {}, '"think": false', True),
        ("ollama:qwen3", {}, '"num_ctx": 8192', True),
        ("ollama:qwen3", {}, '"truncate": false', True),
    ],
)
def test_models_think_little_and_read_the_whole_prompt(model, options, sent, present, serve):
    server = serve(VENDORS[model.partition(":")[0]][1])
    answer = bot_with({"name": model, "base_url": server.url, "options": options}).ask(QUESTION)
    assert answer.status == "answered"
    assert (sent in json.dumps(server.requests[0].json).lower()) == present


def test_tools_with_reasoning_go_through_the_responses_api(serve):
    call = {"type": "function_call", "id": "f", "call_id": "c", "name": "web_search"}
    outputs = iter([[call | {"arguments": '{"query": "X200 battery"}'}], []])

    def respond(request):
        if request.path.endswith("/responses"):
            head = {"id": "r", "object": "response", "created_at": 1, "model": "m"}
            return head | {"status": "completed", "output": next(outputs)}
        if "tools" in request.json:
            return refusal(
                400,
                "Function tools with reasoning_effort are not supported for gpt-5.4-mini in "
                "/v1/chat/completions. Please use /v1/responses instead.",
            )
        return openai_reply(request, CITED)

    server = serve(respond)
    model = openai_at(server, "gpt-5.4-mini", options={"reasoning_effort": "low"})
    answer = Bot({"model": model, "workers": [AGENT]}).ask(QUESTION)
    assert (answer.status, answer.text, answer.warnings) == ("answered", CITED, [])
    assert answer.queries == ["X200 battery"]
    assert server.requests[1].json["store"] is False


def test_one_bad_tool_call_falls_back_to_a_plain_search(serve):
    bad = refusal(400, "tool call validation failed", code="tool_use_failed")
    answer = Bot({"model": openai_at(serve(in_turn(bad))), "workers": [AGENT]}).ask(QUESTION)
    assert (answer.status, answer.text, answer.queries) == ("answered", CITED, [QUESTION])


def test_gemini_gets_each_tool_results_call_id(serve):
    call = {"functionCall": {"id": "call-7", "name": "web_search", "args": {"query": "X200"}}}
    parts = iter([call, {"text": "DONE"}])

    def respond(request):
        if "tools" not in request.json:
            return gemini_reply(request)
        content = {"role": "model", "parts": [next(parts)]}
        return {"candidates": [{"content": content, "finishReason": "STOP"}]}

    server = serve(respond)
    model = {"name": "gemini:m", "base_url": server.url}
    assert Bot({"model": model, "workers": [AGENT]}).ask(QUESTION).status == "answered"
    *_, asked, result = (content["parts"][0] for content in server.requests[1].json["contents"])
    assert asked["functionCall"]["id"] == result["functionResponse"]["id"] == "call-7"
