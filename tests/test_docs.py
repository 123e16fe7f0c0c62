"""The manual's examples run, and it names what the product has: no less and no more."""

import json
import re
import shlex
import shutil

import pytest
import yaml

from arklex_search import WORKER_REGISTRY, Bot
from arklex_search.cli.main import main
from arklex_search.config.bot import parse_config
from arklex_search.schemas import config_schema, task_schema
from arklex_search.search.providers.base import PROVIDER_REGISTRY
from tests.bots import PAGES as SAMPLE_PAGES
from tests.bots import ROOT
from tests.manual import PAGES, blocks, faults, key_tables


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for folder in ("configs", "samples", "workers"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    registries = [(registry, dict(registry)) for registry in (WORKER_REGISTRY, PROVIDER_REGISTRY)]
    yield tmp_path
    for registry, before in registries:
        registry.clear()
        registry.update(before)


@pytest.mark.parametrize("page", sorted(PAGES.keys() - {"tutorial.md"}))
def test_examples_run(page, checkout, monkeypatch):
    text, names = PAGES[page], {"__name__": "example"}
    for code in blocks(text, "python"):
        if saved_as := re.match(r"# (\S+\.py)\n", code):
            (checkout / "configs" / saved_as[1]).write_text(code)
        exec(code, names)
    for line in "".join(blocks(text, "sh")).splitlines():
        if re.match(r"arklex-search (ask|run|check|graph|init)", line):
            assert main(shlex.split(line, comments=True)[1:]) == 0, line
    for task in blocks(text, "json"):
        if "conversations" in json.loads(task):
            (checkout / "samples/example.json").write_text(task)
            assert main(["run", "samples/example.json"]) == 0
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(variable, "none")
    for config in map(yaml.safe_load, blocks(text, "yaml")):
        Bot(parse_config({"workers": "SearchWorker"} | config, checkout / "configs/example.yaml"))


def test_the_example_router_ranker_and_checker_answer_together(checkout):
    text = PAGES["extending.md"].partition("## Router")[2]
    for code in blocks(text, "python"):
        assert code.count("\n") < 30
        (checkout / "configs" / code.split()[1]).write_text(code)
    config = yaml.safe_load(blocks(text, "yaml")[0])
    config["workers"][1] = {"name": "SearchWorker", "providers": [SAMPLE_PAGES]}
    answer = Bot(parse_config(config, checkout / "configs/a.yaml")).ask("Can I return a ticket?")
    assert (answer.status, answer.worker) == ("answered", "handbook+SearchWorker")
    assert "30 days" in answer.claims[0].quote


def test_the_readme_shows_real_output(checkout, capsys):
    main(["run", "samples/searchworker_function_sample.json"])
    assert blocks(PAGES["README.md"], "text")[0] in capsys.readouterr().out


def test_the_manual_and_the_product_agree():
    assert faults(PAGES) == []


def test_every_block_of_a_config_or_task_file_has_a_table():
    tabled = {name for keys in key_tables().values() for name in keys} | {"$schema"}
    for schema in (config_schema(), task_schema()):
        for block in (schema, *schema["$defs"].values()):
            assert block.get("properties", {}).keys() <= tabled


@pytest.mark.parametrize(
    ("page", "true", "false", "fault"),
    [
        # What the docs lack. Each of these names stays in the manual as a word or another key.
        ("configuration.md", "`role`, `domain`, ", "`role`, ", "Bot key: domain is not"),
        ("search.md", "| `timeout` | 20 |", "| | 20 |", "Provider key: timeout is not"),
        ("serving.md", "| `name` | |", "| | |", "Under `server`: name is not"),
        ("command-line.md", "| `check` |", "| check |", "Command: check is not"),
        ("command-line.md", "`--json` prints the results", "", "Command: run --json is not"),
        ("serving.md", "`GET /health`", "`GET /metrics`", "Route: GET /health is not"),
        ("serving.md", "`prompt`, `user`", "`prompt`", "-agent user is not"),
        ("python.md", "`worker`, `queries`", "`queries`", "Answer field: worker is not"),
        ("python.md", "| `words`, `terms`", "| `terms`", "`arklex_search`: words is not"),
        ("python.md", "| On `Bot` |", "| Method |", "On `Bot`: the table is not"),
        ("actions.md", "`ARKLEX_SEARCH_SECRET`", "a secret", "ARKLEX_SEARCH_SECRET is not"),
        ("README.md", "(docs/agent.md)", "(docs/actions.md)", "agent.md is not listed"),
        # What the product lacks, though most of these are its names in another place.
        ("search.md", "| `country` |", "| `country`, `language` |", "has no language"),
        ("command-line.md", "| `graph` |", "| `graph`, `search` |", "has no search"),
        ("command-line.md", "`--port` (8000)", "`--port`, `--json`", "has no serve --json"),
        ("serving.md", "`GET /health`", "`POST /health`", "has no POST /health"),
        ("serving.md", "`prompt`, `user`", "`prompt`, `user`, `stream`", "-agent stream"),
        ("python.md", "| `text` |", "| `text`, `title` |", "Answer field: the product has no"),
        ("python.md", "| `Rejected` |", "| `Rejected`, `Owner` |", "has no Owner"),
        ("python.md", "`ask`, `aask`", "`ask`, `chat`", "On `Bot`: the product has no chat"),
        ("planning.md", "`limits.evidence_tokens`", "`limits.tokens`", "has no limits.tokens"),
        ("planning.md", "`answer.worker`", "`answer.name`", "has no answer.name"),
        ("planning.md", "`planner_model`", "`routing_model`", "has no routing_model"),
        ("actions.md", "`POST /chat`", "`POST /message`", "has no POST /message"),
        ("architecture.md", "`pyproject.toml`", "`layers.toml`", "has no layers.toml"),
        ("store.md", "erase USER", "erase --user USER", "not a valid command"),
        ("search.md", "| `max_results` | 5 |", "| `max_results` | 8 |", "max_results is 5"),
        ("agent.md", "search.md#privacy", "search.md#secrets", "#secrets is dead"),
    ],
)
def test_a_wrong_manual_is_caught(page, true, false, fault):
    assert true in PAGES[page]
    found = faults(PAGES | {page: PAGES[page].replace(true, false, 1)})
    assert any(fault in each for each in found), found
