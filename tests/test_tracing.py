import json
import os
import re
import subprocess
import sys

from tests.bots import PAGE, QUESTION, openai_at, said, tavily_at
from tests.loopback import Reply, openai_reply, tavily_reply

KEY = "secret-0123456789"


def test_a_turn_is_one_trace_with_no_key_in_it(serve, tmp_path):
    collector = serve(lambda _: {})
    broken = serve(lambda _: Reply({"error": {"message": f"no quota for {KEY}"}}, 400))
    replies = iter(["X200 battery life", "One charge is good for 18 hours [1].", "C1: no"])
    model = serve(lambda request: openai_reply(request, next(replies)))
    config = {
        "model": openai_at(broken),
        "planner_model": openai_at(model),
        "fallback_models": [openai_at(model)],
        "review_model": openai_at(model),
        "workers": [tavily_at(serve(lambda _: tavily_reply(PAGE)))],
    }
    (tmp_path / "bot.json").write_text(json.dumps(config))
    (tmp_path / "history.json").write_text(json.dumps(said(QUESTION, "A long time.")))
    settings = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": collector.url}
    settings |= {"LANGSMITH_API_KEY": "none", "OPENAI_API_KEY": KEY}
    settings["LANGSMITH_DISABLE_RUN_COMPRESSION"] = "true"
    # In a process of its own, since LangSmith reads its variables once.
    arguments = ["ask", "-c", "bot.json", "--history", "history.json", "How long exactly is that?"]
    command = [sys.executable, "-m", "arklex_search", *arguments]
    subprocess.run(command, cwd=tmp_path, env=os.environ | settings, check=True)

    sent = b"".join(request.body for request in collector.requests).decode()
    assert len(set(re.findall(r'"trace_id": ?"([^"]+)"', sent))) == 1
    names = set(re.findall(r'"name": ?"([^"]+)"', sent))
    assert {"turn", "plan", "search_engine", "tool_generator", "ChatOpenAI"} <= names
    assert "no quota for" in sent and "Check each claim" in sent
    assert KEY not in sent
