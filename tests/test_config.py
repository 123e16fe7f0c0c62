import json
import os

import jsonschema
import pytest
import yaml

from arklex_search import Bot, UsageError, files
from arklex_search.schemas import config_schema, task_schema
from arklex_search.tasks.file import load_tasks
from tests.bots import ROOT

CLEAN = "role: café guide\ngreeting: {no: Hei}\nworkers:\n- name: SearchWorker\n  country: NO\n"


def load(tmp_path, content, name="bot.yaml"):
    (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Bot.from_file(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_reads_the_same_however_it_was_saved(encoding, tmp_path):
    bot = load(tmp_path, ("\n" + CLEAN).replace("\n", "\r\n").encode(encoding), "mön bot.YAML")
    assert (bot.config.role, bot.greeting) == ("café guide", "Hei")
    assert bot.workers["SearchWorker"].options.country.upper() == "NO"
    assert list(bot.workers) == ["SearchWorker", "MessageWorker"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("rol: x\nworkers: [SearchWorker]", "unknown key 'rol'; did you mean 'role'"),
        ("workers: [SerchWorker]", r"workers\[0\]: .*did you mean 'SearchWorker'"),
        ("workers: [{name: SearchWorker, contry: NO}]", r"workers\[0\]: .*'country'"),
        ("workers: [{name: SearchWorker, providers: [tavly]}]", r"providers\[0\].*'tavily'"),
        ("workers: [{name: SearchWorker, fallback: Nobody}]", r"workers\[0\].fallback"),
        ("workers: [SearchWorker, SearchWorker]", "listed twice"),
        ("workers: [{name: X, path: gone.py}]", "gone.py does not exist"),
        ("role: a\nworkers: [SearchWorker]\nrole: b", "line 3.*'role' appears twice"),
        ("workers:\n\t- SearchWorker", "line 2.*not tabs"),
        ("role: x", "workers: Field required"),
        ("", "empty"),
        ("workers:\n- name: SearchWorker\n\n  contry: NO", "line 4: .*'country'"),
        ("role: x\nworkers:\n  name: SearchWorker\n  topic: sport", "line 4: .*topic"),
        ("workers: SearchWorker\nrole: é, we are #1", "line 2.*comment"),
        ("workers: SearchWorker\nprivate_patterns: “ORD-1”", "line 2.*curly"),
        ('workers: SearchWorker\nprivate_patterns: "\\bORD"', "line 2.*backspace"),
        ("workers: {name: SearchWorker, exclude_domains: 'a.org/, b.org'}", "not a domain"),
        ("workers: {name: SearchWorker, exclude_domains: '“a.org”'}", "not a domain"),
        ("workers: SearchWorker\nlimits: {message_chars: 20.000}", "20 or 20000"),
        ("workers: SearchWorker\nlimits: {turn_seconds: inf}", "finite"),
        ("workers: SearchWorker\ngreeting: {english: Hi}", "language code"),
        ("workers: SearchWorker\ngreeting: {pt-BR: Oi, pt-PT: Olá}", "two texts"),
        ("workers: {name: X, path: ~no-such-user/x.py}", "does not exist"),
        ("workers: {name: X, path: " + "x" * 300 + "}", "does not exist"),
        ('workers: {name: X, path: "C:\\Users"}', "double each backslash"),
        ("role: Note: be short", "quote the text"),
        ('role: "never closed', "end of stream"),
        ("role: !!bool x", "tags"),
        (
            "a: &a {" + ",".join(f"k{n}: 1" for n in range(3000)) + "}\nb:\n" + "- <<: *a\n" * 9000,
            "once expanded",
        ),
        ("workers: SearchWorker\nprivate_patterns: '('", "regular expression"),
        ("a: " + "[" * 51 + "]" * 51, "more than 50 deep"),
        ("a: " + "[" * 100_000, "50 deep|nesting depth"),
        ("a: &a [*a]", "names no anchor"),
        ("#" * 2_000_001, "larger than the limit"),
        (
            "k0: &k0 [x]\n"
            + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(30)),
            "once expanded",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_config_names_the_file_place_and_cause(content, problem, tmp_path):
    with pytest.raises(UsageError, match=f"bot.yaml.*(?:{problem})"):
        load(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ('{"a": 1,\n}', "line [12].*comma"),
        ("{\n// why\n}", "no comments"),
        ("{“a”: 1}", "straight"),
    ],
)
def test_bad_json_says_what_to_change(content, problem, tmp_path):
    with pytest.raises(UsageError, match=problem):
        load(tmp_path, content, "bot.json")


def test_an_error_does_not_repeat_a_huge_value(tmp_path):
    with pytest.raises(UsageError, match=r"^.{0,700}choose from"):
        load(tmp_path, json.dumps({"r" * 50_000: 1}), "bot.json")


@pytest.mark.parametrize("name", ["task.json", "task.yaml"])
def test_a_number_where_text_belongs_stays_as_written(name, tmp_path):
    (path := tmp_path / name).write_text('{"conversations": {"user_id": 1.10, "turns": [12.50]}}')
    (conversation,) = load_tasks(path).conversations
    assert (conversation.user_id, conversation.turns[0].user) == ("1.10", "12.50")


def test_valid_utf_8_is_never_taken_for_another_encoding(tmp_path):
    (path := tmp_path / "text").write_text(text := "a=first\n\nb=second\u200b\n", "utf-8")
    assert files.read_text(path) == text


def test_a_config_pasted_from_a_web_page(tmp_path):
    text = "greeting:\n\xa0\xa0PT-br:\xa0Oi\nworkers:\n\xa0-\xa0SearchWorker\n"
    text += "model: {name: extractive, options: {a: .5, b: 1e-3, c: 0.10}}"
    config = load(tmp_path, text).config
    assert config.greeting == {"pt": "Oi"}
    assert json.dumps(config.model.options) == '{"a": 0.5, "b": 0.001, "c": 0.1}'


@pytest.mark.parametrize(
    "lines",
    [
        'export X_API_KEY="a$b "',
        "X_API_KEY=a$b\nX_API_KEY=",
        "# X_API_KEY: old\nanother tool's line\nX_API_KEY = a$b  # mine",
        "PART=a\nX_API_KEY=${PART}$b",
    ],
)
def test_a_key_is_read_however_it_was_typed(lines, tmp_path):
    (tmp_path / ".env").write_text(lines)
    assert files.Environment(tmp_path).get("X_API_KEY") == os.environ["X_API_KEY"] == "a$b"


@pytest.mark.parametrize(
    "line",
    [
        "X_API_KEY: hush",
        '$env:X_API_KEY="hush"',
        'X_API_KEY="hush',
        "X_API_KEY=“hush”",
        "X_API_KEY=hush\u200b",
        "X_API_KEY=hu${hush}",
        "Y_API_KEY=hush",
    ],
)
def test_a_key_that_would_be_misread_is_refused_and_not_shown(line, tmp_path):
    (tmp_path / ".env").write_text(f"Y_API_KEY=first\n\n{line}\n")
    with pytest.raises(UsageError, match=r"\.env, line 3: (?!.*hush)"):
        files.Environment(tmp_path)


def test_a_pages_file_that_is_one_list_says_so(tmp_path):
    (tmp_path / "p.json").write_text('[{"url": "https://example.org", "text": "x"}]')
    with pytest.raises(UsageError, match="line 1: write one page a line"):
        load(tmp_path, "workers: {name: SearchWorker, providers: {name: pages, path: p.json}}")


def test_yaml_anchors_can_be_merged(tmp_path):
    text = "workers:\n- &base {name: SearchWorker, topic: news}\n- {<<: *base, name: AgentWorker}"
    assert load(tmp_path, text).workers["AgentWorker"].options.topic == "news"


def test_an_arklex_config_loads_with_one_notice(tmp_path):
    (tmp_path / "faq.md").write_text("We open at nine.")
    config = {
        "role": "shop assistant",
        "builder_objective": "Be helpful.",
        "rag_docs": [{"source": "faq.md", "type": "file", "num": 1}],
        "task_docs": [{"source": "faq.md"}],
        "tasks": [],
        "workers": [{"id": "1", "name": "FaissRAGWorker", "path": "faiss.py"}, "DefaultWorker"],
    }
    bot = load(tmp_path, json.dumps(config, indent="\t"), "bot.json")
    assert list(bot.workers) == ["RAGWorker", "MessageWorker"]
    (notice,) = bot.prepare()
    assert "task_docs, DefaultWorker" in notice
    with pytest.raises(UsageError, match="task graph"):
        load(tmp_path, '{"nodes": [], "edges": []}', "graph.json")


def test_an_arklex_conversation_file_is_a_task_file(tmp_path):
    cases = [{"description": "hi", "user_utterance": ["Hello"], "expected_conversation": []}]
    (path := tmp_path / "cases.json").write_text(json.dumps(cases))
    assert load_tasks(path).conversations[0].turns[0].user == "Hello"


def test_the_schemas_accept_our_files_and_catch_a_typo():
    configs, tasks = config_schema(), task_schema()
    for path in (ROOT / "configs").glob("*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), configs)
    for path in (ROOT / "samples").glob("*.json"):
        jsonschema.validate(json.loads(path.read_text()), tasks)
    jsonschema.validate({"conversations": [{"turns": ["Hello"]}]}, tasks)
    with pytest.raises(jsonschema.ValidationError, match="contry"):
        jsonschema.validate({"workers": [{"name": "SearchWorker", "contry": "NO"}]}, configs)
