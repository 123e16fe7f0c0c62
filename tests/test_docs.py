"""The manual's examples run, and it leaves nothing out."""

import json
import re
import shlex
import shutil

import pytest
import yaml

import arklex_search
from arklex_search import WORKER_REGISTRY, Bot
from arklex_search.cli.main import main, parser
from arklex_search.config.bot import parse_config
from arklex_search.schemas import config_schema, task_schema
from arklex_search.search.providers.base import PROVIDER_REGISTRY
from tests.bots import PAGES as SAMPLE_PAGES
from tests.bots import ROOT

PAGES = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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
    text = PAGES[ROOT / "docs/extending.md"]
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
    assert blocks(PAGES[ROOT / "README.md"], "text")[0] in capsys.readouterr().out


def test_every_command_key_and_public_name_is_in_the_manual():
    commands = parser()._subparsers._group_actions[0].choices
    names = {*commands, *arklex_search.__all__}
    for command in commands.values():
        names |= {
            action.option_strings[0] for action in command._actions[1:] if action.option_strings
        }
    for schema in (config_schema(), task_schema()):
        names |= {key for keys in nested(schema, "properties") for key in keys}
    assert {
        name for name in names if not re.search(rf"(?<!\w){re.escape(name)}\b", MANUAL)
    } == set()


def nested(data, key):
    for name, value in data.items() if isinstance(data, dict) else enumerate(data):
        if name == key:
            yield value
        if isinstance(value, dict | list):
            yield from nested(value, key)


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        prose = re.sub(r"(?s)```.*?```|`[^`\n]+`", "code", text)
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            linked = (page.parent / target).resolve() if target else page
            assert linked.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", PAGES.get(linked, ""), re.MULTILINE)
            slugs = [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in headings]
            assert not anchor or anchor in slugs, f"{page.name}: {target}#{anchor}"
