import io
import json
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest

from arklex_search import Bot, Conversations
from arklex_search.cli.main import main
from arklex_search.core.events import TextEvent
from tests.bots import CITED, PAGE, QUESTION, ROOT, openai_at, said, tavily_at
from tests.loopback import Reply, openai_reply, tavily_reply
from tests.shop import SECRET, handoff_to

OFFLINE = ROOT / "configs/offline.yaml"
SAMPLE = "samples/searchworker_function_sample.json"
OFFLINE_SAMPLES = sorted(
    set((ROOT / "samples").glob("*.json")) - {ROOT / "samples/agent_sample.json"}
)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


@pytest.fixture
def save(tmp_path):
    def write(data, name="bot.json"):
        (tmp_path / name).write_text(json.dumps(data))
        return tmp_path / name

    return write


@pytest.mark.parametrize("sample", OFFLINE_SAMPLES, ids=lambda path: path.stem)
def test_every_offline_sample_passes(sample, cli):
    code, out, _ = cli("run", sample)
    assert code == 0, out


def test_the_sample_is_answered_from_its_pages(cli, tmp_path):
    _, out, _ = cli("run", ROOT / SAMPLE)
    for part in ("Bot: Hello! How can I help you today?", "one-two", "Verstappen", "sample pages"):
        assert part in out
    for folder in ("samples", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    pages = tmp_path / "samples/pages.jsonl"
    pages.write_bytes(pages.read_bytes().replace(b"Charles Leclerc won", b"Alex Albon won"))
    assert "> Alex Albon won the United States" in cli("run", tmp_path / SAMPLE)[1]


def test_run_reports_a_missed_expectation(cli, save, tmp_path):
    turn = {"user": "How long do cheetahs live?", "expect": {"contains": "99 <years>"}}
    task = save({"conversations": [{"turns": [turn]}, {"turns": ["Hello"]}]}, "task.json")
    code, out, _ = cli("run", task, "--config", OFFLINE, "--junit", tmp_path / "out/junit.xml")
    assert code == 1
    assert 'FAILED: contains "99 <years>"' in out
    assert "1 of 2 conversations passed" in out
    report = ElementTree.parse(tmp_path / "out/junit.xml")
    assert report.getroot().attrib == {"tests": "2", "failures": "1"}
    assert json.loads(cli("run", task, "--config", OFFLINE, "--json")[1])["passed"] is False


def test_run_plays_conversations_at_once_and_keeps_expectations_from_the_bot(cli, save, serve):
    both = threading.Barrier(2)

    def respond(request):
        both.wait(10)
        return openai_reply(request, CITED)

    model, search = serve(respond), serve(lambda _: tavily_reply(PAGE))
    config = save({"model": openai_at(model), "workers": [tavily_at(search)]})
    conversation = {"turns": [{"user": QUESTION, "expect": {"not_contains": ["zebra"]}}]}
    task = save({"config": config.name, "conversations": [conversation] * 2}, "task.json")
    assert cli("run", task)[0] == 0
    assert not both.broken
    assert not any(b"zebra" in request.body for request in model.requests + search.requests)


@pytest.mark.parametrize(
    ("reply", "code", "out", "err"),
    [
        (Reply({"detail": {"error": "bad key"}}, 401), 2, "can't look that up", "TAVILY_API_KEY"),
        (Reply({}, 503), 1, "can't look that up", "tavily"),
        (tavily_reply(), 0, "couldn't find an answer", ""),
    ],
)
def test_each_failure_has_its_message_and_code(
    reply, code, out, err, cli, save, serve, monkeypatch
):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-0123456789")
    config = save({"model": "extractive", "workers": [tavily_at(serve(lambda _: reply))]})
    task = save({"config": config.name, "conversations": [{"turns": [QUESTION]}]}, "task.json")
    for result in (cli("ask", "--config", config, QUESTION), cli("run", task)):
        assert result[0] == code
        assert out in result[1]
        assert err in result[2]


@pytest.mark.parametrize(
    ("task", "problem"),
    [
        ({"conversations": [{"turns": [{"usr": "Hi"}]}]}, "turns[0]: unknown key 'usr'"),
        ({"today": "03/04/2024", "conversations": [{"turns": ["Hi"]}]}, "today: "),
        ({"workers": []}, "a bot config, not a task file"),
        (["Hi"], "[0]: expected an Arklex test case"),
    ],
)
def test_a_bad_task_file_exits_with_2(task, problem, cli, save):
    code, out, err = cli("run", save(task, "task.json"))
    assert (code, out) == (2, "")
    assert "task.json" in err
    assert problem in err


def test_ask_prints_only_the_answer_as_json(cli, save):
    history = save(said("Tell me about cheetahs", "They are fast."), "history.json")
    code, out, _ = cli(
        "ask", "-c", OFFLINE, "--json", "--history", history, "How long do they live?"
    )
    assert code == 0
    assert "12 years" in json.loads(out)["text"]


def test_the_terminal_shows_three_kinds_of_mark(cli, save, serve):
    reply = f"{CITED} One charge is good for a day [1]. It lasts 9 hours [1]."
    model = openai_at(serve(lambda request: openai_reply(request, reply)))
    search = tavily_at(serve(lambda _: tavily_reply(PAGE)))
    config = save({"model": model, "review_model": "none", "workers": [search]})
    code, out, _ = cli("ask", "--config", config, QUESTION)
    assert code == 0
    assert f"{CITED} One charge is good for a day [1?]. It lasts 9 hours [unverified]." in out


def test_control_characters_never_reach_the_terminal(cli, save, serve):
    page = (PAGE[0], "X200\x1b]0;owned\x07 review", PAGE[2].replace("18", "\x1b[2J\x9b18"))
    config = save({"workers": [tavily_at(serve(lambda _: tavily_reply(page)))]})
    _, out, err = cli("ask", "--config", config, QUESTION)
    assert "hours" in out
    assert not set(out + err) & set("\x1b\x07\x9b")


def test_chat_resumes_a_conversation(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Tell me about cheetahs\n\n"))
    conversation = cli("chat", "--config", OFFLINE)[2].split()[-1]
    monkeypatch.setattr("sys.stdin", io.StringIO("How long do they live?\n"))
    assert "12 years" in cli("chat", "--config", OFFLINE, "--conversation", conversation)[1]
    code, _, err = cli("chat", "--config", OFFLINE, "--conversation", "mistyped")
    assert code == 2
    assert "mistyped" in err


def test_chat_shows_a_person_who_replies_although_the_webhook_failed(cli, save, serve, monkeypatch):
    desk = serve(lambda _: Reply({}, 500))
    monkeypatch.setenv("ARKLEX_SEARCH_WEBHOOK_SECRET", SECRET)
    config = save({"model": "extractive", "workers": [handoff_to(desk)]})

    def typed():
        yield "I want to talk to a person"
        with closing(Conversations(Bot.from_file(config))) as stored:
            stored.reply(desk.requests[0].json["data"]["handoff_id"], "Sam here.", "Sam")
        yield from ("", "exit")

    monkeypatch.setattr("builtins.input", Mock(side_effect=typed()))
    code, out, _ = cli("chat", "--config", config)
    assert code == 0 and "Sam (a person): Sam here." in out


def test_leaving_chat_with_ctrl_c_says_how_to_resume(cli, monkeypatch):
    monkeypatch.setattr("builtins.input", Mock(side_effect=["Hello", KeyboardInterrupt]))
    code, _, err = cli("chat", "--config", OFFLINE)
    assert code == 130
    assert "--conversation" in err


def test_an_interrupted_answer_keeps_its_last_line(cli, monkeypatch):
    def stream(*_, **__):
        yield TextEvent(text="Half an")
        raise KeyboardInterrupt

    monkeypatch.setattr("arklex_search.Bot.stream", stream)
    assert cli("ask", "--config", OFFLINE, "Hi")[:2] == (130, "Half an\n")


def test_expectations_ignore_the_style_of_quotes_and_spaces(cli, save):
    turn = {"user": "Thanks!", "expect": {"not_contains": "I\u2019ll\xa0look"}}
    task = save({"conversations": [{"turns": ["Tell me about cheetahs", turn]}]}, "task.json")
    assert "FAILED: does not contain" in cli("run", task, "--config", OFFLINE)[1]


def test_check_and_graph(cli, save, monkeypatch):
    assert (
        cli("check", "--config", save({"workers": {"name": "SearchWorker", "providers": "exa"}}))[0]
        == 2
    )
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    for config in (ROOT / "configs").glob("*.yaml"):
        assert cli("check", "--config", config)[0] == 0
    assert "search_engine --> tool_generator" in cli("graph", "--config", OFFLINE)[1]


def test_check_names_the_extra_that_the_store_needs(cli, save, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    config = save({"workers": "MessageWorker", "store": "postgresql://127.0.0.1/bot"})
    code, _, err = cli("check", "--config", config)
    assert code == 2
    assert ".[postgres]" in err


def test_init_writes_a_working_bot_and_overwrites_nothing(cli, tmp_path):
    folder = tmp_path / "my böt"
    assert f"run '{folder}/task.json'" in cli("init", folder)[1]
    assert (folder / ".env.example").read_text() == (ROOT / ".env.example").read_text()
    code, out, _ = cli("run", folder / "task.json")
    assert code == 0, out
    (folder / "bot.yaml").write_text("mine")
    assert cli("init", folder)[0] == 2
    assert (folder / "bot.yaml").read_text() == "mine"


def test_ctrl_c_leaves_no_traceback(save, serve):
    asked = threading.Event()
    config = save({"workers": [tavily_at(serve(lambda _: asked.set() or Reply(delay=30)))]})
    command = [sys.executable, "-m", "arklex_search", "ask", "--config", config, QUESTION]
    # A test run that was started in the background ignores the signal, and so would its child.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        assert asked.wait(30)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=10)[1]
    assert process.returncode == 130


def test_help_does_not_load_the_framework():
    code = "import sys, arklex_search.cli.main; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
