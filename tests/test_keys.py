"""A key serves only its own bot, and goes only to its own vendor."""

import json

import pytest

from arklex_search import Bot
from tests.bots import CITED, PAGE, QUESTION, tavily_at
from tests.loopback import Reply, openai_reply, tavily_reply
from tests.test_models import bot_with

KEY = "secret-0123456789"


def test_each_bot_has_only_its_own_env_file(serve, tmp_path):
    def respond(request):
        return tavily_reply(PAGE) if request.path == "/search" else openai_reply(request, CITED)

    servers, bots = {name: serve(respond) for name in ("one", "two", "keyless")}, {}
    for name, server in servers.items():
        (folder := tmp_path / name).mkdir()
        (folder / "bot.json").write_text(json.dumps({"workers": [tavily_at(server)]}))
        keys = f"KEY={name}\nOPENAI_API_KEY=${{KEY}}\nTAVILY_API_KEY={name}\n"
        if name != "keyless":
            (folder / ".env").write_text(f"{keys}OPENAI_BASE_URL={server.url}")
        bots[name] = Bot.from_file(folder / "bot.json")
    for name, bot in bots.items():
        assert bot.ask(QUESTION).status == "answered"
        sent = [request.headers["Authorization"] for request in servers[name].requests]
        assert sent == ([None] if name == "keyless" else [f"Bearer {name}"] * 2)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("vendor", ["openai", "anthropic", "gemini", "ollama", "tavily", "exa"])
def test_a_key_goes_to_another_host_only_if_it_is_named(vendor, named, serve, monkeypatch):
    proxy = serve(lambda _: Reply({"error": {"code": 401, "message": "Who is this?"}}, 401))
    monkeypatch.setenv("HTTP_PROXY", proxy.url)  # so that the other host is never looked up
    monkeypatch.setenv(variable := f"{vendor.upper()}_API_KEY", KEY)
    block = {"base_url": "http://gateway.example"} | ({"api_key_env": variable} if named else {})
    if vendor in ("tavily", "exa"):
        bot = Bot({"workers": {"name": "SearchWorker", "providers": {"name": vendor, **block}}})
    else:
        bot = bot_with({"name": f"{vendor}:m", **block})
    answer = bot.ask(QUESTION)
    assert (answer.status != "answered", answer.error.kind) == (True, "refused_key")
    assert any(KEY in str(request.headers) for request in proxy.requests) == named
    assert (variable if named else "api_key_env") in answer.error.message
