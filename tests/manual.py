"""Reads the manual, and lists where it and the product disagree.

Each reference table is found by its first heading, and must name exactly what the product has.
Code elsewhere in the text may name only things that exist.
"""

import ast
import builtins
import re
import shlex
import typing
from contextlib import redirect_stderr
from functools import cache
from io import StringIO

import arklex_search as arklex
from arklex_search.cli.main import parser
from arklex_search.errors import ErrorKind
from arklex_search.models.vendors import VENDORS
from arklex_search.schemas import config_schema, task_schema
from arklex_search.search.providers.base import PROVIDER_REGISTRY
from arklex_search.server.app import create_app
from tests.bots import ROOT
from workers.database_worker import DatabaseWorker

PAGES = {
    page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
# Other projects' names that the manual mentions and our code does not.
FOREIGN = {"astream_events", "configurable", "custom", "nostream", "SecretStr", "--preload", "nav"}
FOREIGN |= {"Cookie", "Origin", "FORWARDED_ALLOW_IPS", "SSL_CERT_DIR"}
FOREIGN |= {"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"}

_FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_PLACEHOLDER = re.compile(r"[A-Z]+|SITE_KEY")


def blocks(text, language):
    return [code for kind, code in _FENCE.findall(text) if kind == language]


def spans(text):
    return re.findall(r"`([^`\n]+)`", _FENCE.sub("", text))


def table(pages, heading):
    """The rows under that first heading, each as a dict from heading to cell."""
    pattern = rf"^\| {re.escape(heading)} \|.*\n(?:\|.*\n)+"
    found = re.search(pattern, "\n".join(pages.values()), re.MULTILINE)
    if not found:
        return []
    head, _, *rows = (line[2:-1].split("|") for line in found[0].splitlines())
    return [{k.strip(): v.strip() for k, v in zip(head, row, strict=True)} for row in rows]


def names(cell):
    """`ask QUESTION` and `stage(name)` name `ask` and `stage`."""
    return {re.split(r"[ (]", span)[0] for span in spans(cell)}


def faults(pages):
    checks = (_wrong_tables, _wrong_defaults, _wrong_inputs, _wrong_commands, _unknown_names)
    return [fault for check in (*checks, _missing_variables, _dead_links) for fault in check(pages)]


def _differences(place, documented, real):
    yield from (f"{place}: the product has no {name}" for name in sorted(documented - real))
    yield from (f"{place}: {name} is not documented" for name in sorted(real - documented))


def _wrong_tables(pages):
    def documented(heading):
        return {name for row in table(pages, heading) for name in names(row[heading])}

    for heading, real in (key_tables() | _name_tables()).items():
        yield from _differences(heading, documented(heading), set(real))
    for kind in (arklex.Bot, arklex.Turn, arklex.BaseWorker, arklex.Provider):
        listed = documented(heading := f"On `{kind.__name__}`")  # not all its members are public
        yield from _differences(heading, listed, listed & _members(kind) or {"the table"})


def _wrong_defaults(pages):
    def plain(value):
        text = re.sub("[`,]", "", str(value)).lower().replace(" mb", "000000")
        return text.removesuffix(".0")

    for heading, keys in key_tables().items():
        for row in table(pages, heading):
            for name in names(row[heading]) & keys.keys():
                default = keys[name].get("default")
                if default not in (None, "") and plain(row.get("Default", default)) != plain(
                    default
                ):
                    yield f"{heading}: the default of {name} is {default}"


def _wrong_inputs(pages):
    commands = {
        f"{command} {name}"
        for row in table(pages, "Command")
        for command in names(row["Command"])
        for name in names(row["Does"])
        if name.startswith("--")
    }
    yield from _differences("Command", commands, _options())
    routes = {
        f"{_route(*spans(row['Route'])[0].split())} {name}".strip()
        for row in table(pages, "Route")
        for name in {"", *names(row["Takes"])}
    }
    yield from _differences("Route", routes, _routes())


def _wrong_commands(pages):
    for page, text in pages.items():
        code = "\n".join([*(code for _, code in _FENCE.findall(text)), *spans(text)])
        for line in re.findall(r"(?:^|\$ |bin/)arklex-search (.*)", code, re.MULTILINE):
            try:
                with redirect_stderr(StringIO()):
                    _parser().parse_args(shlex.split(line.partition(" > ")[0], comments=True))
            except SystemExit:
                yield f"{page}: `arklex-search {line}` is not a valid command"


def _unknown_names(pages):
    for page, text in pages.items():
        own = _identifiers("\n".join(blocks(text, "python")))
        own |= set(re.findall(r"[\w./-]+", " ".join(code for _, code in _FENCE.findall(text))))
        for span in spans(text):
            if not (span in own or _exists(span)):
                yield f"{page}: the product has no {span}"


def _exists(span):
    """Whether a span that looks like a name is one. Any other code passes."""
    if route := re.fullmatch(r"(GET|POST|PUT|DELETE) (/\S+)", span):
        return _route(*route.groups()) in _routes()
    name = re.sub(r"\(.*\)$|: [^;]*$", "", span)
    if name.startswith("--"):
        return name.split()[0] in _vocabulary()
    if re.fullmatch(r"[\w./-]*\w(\.py|\.yaml|\.toml|/)", name) and name != "file.py":
        return any(path.endswith(f"/{name}") for path in _paths())
    if not re.fullmatch(r"[A-Za-z]\w*(\.\w+)*", name) or re.search(r"\.(json|db|onnx|txt)$", name):
        return True
    first, *rest = name.split(".")
    if rest and first in ("limits", "server", "messages"):
        return rest[-1] in _block(_config(), first, *rest[:-1])
    owners = {"answer": arklex.Answer, "turn": arklex.Turn, "bot": arklex.Bot}
    if rest and first in owners:
        return rest[0] in _members(owners[first])
    return bool(_PLACEHOLDER.fullmatch(name)) or {first, *rest} <= _vocabulary()


def _missing_variables(pages):
    code = " ".join(span for text in pages.values() for span in spans(text))
    for name in sorted(_vocabulary() - {"ARKLEX_SEARCH_FROM_DOTENV"}):  # that one is internal
        if re.fullmatch(r"ARKLEX_SEARCH_\w+|[A-Z]+_API_KEY", name) and name not in code:
            yield f"{name} is not documented"


def _dead_links(pages):
    for page, text in pages.items():
        prose = re.sub(r"`[^`\n]+`", "code", _FENCE.sub("", text))
        folder = ROOT if page == "README.md" else ROOT / "docs"
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            linked = folder / (target or page)
            titles = re.findall(r"^#+ (.*)", pages.get(linked.name, ""), re.MULTILINE)
            slugs = [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles]
            if not linked.exists() or (anchor and anchor not in slugs):
                yield f"{page}: the link to {target}#{anchor} is dead"
    for page in pages.keys() - {"README.md"}:
        if f"(docs/{page})" not in pages["README.md"]:
            yield f"README.md: {page} is not listed"


_config, _parser = cache(config_schema), cache(parser)


def _block(schema, *path):
    """The keys, with their schemas, of the block that these keys lead to."""

    def keys(node):
        if "$ref" in node:
            return keys(schema["$defs"][node["$ref"].rpartition("/")[2]])
        inner = [*node.get("anyOf", []), *filter(None, [node.get("items")])]
        found = {name: {} for name in node.get("propertyNames", {}).get("enum", [])}
        for each in inner:
            found |= keys(each)
        return found | node.get("properties", {})

    block = keys(schema)
    for key in path:
        block = keys(block.get(key, {}))
    return {name: node for name, node in block.items() if name != "$schema"}


@cache
def key_tables():
    config, task = _config(), task_schema()
    workers = [getattr(arklex, name) for name in arklex.__all__ if name.endswith("Worker")]
    schemas = {
        worker.__name__: worker.Options.model_json_schema() for worker in (*workers, DatabaseWorker)
    }
    common, search = _block(schemas["BaseWorker"]), schemas["SearchWorker"]
    tables = {}
    for worker, schema in schemas.items():
        shared = _block(search) if worker == "AgentWorker" else common
        tables[f"{worker} key"] = {k: v for k, v in _block(schema).items() if k not in shared}
    provider = _block(arklex.ProviderOptions.model_json_schema())
    return tables | {
        "Bot key": _block(config),
        "Worker key": _block(config, "workers") | common,
        "Model key": _block(config, "model"),
        "Under `messages`": _block(config, "messages"),
        "Under `limits`": _block(config, "limits"),
        "Under `server`": _block(config, "server"),
        "Under `server.page`": _block(config, "server", "page"),
        "Under a daily cap": _block(config, "server", "daily_cap"),
        "Provider key": _block(search, "providers") | provider,
        "Docs key": _block(schemas["RAGWorker"], "docs"),
        "Task key": _block(task)
        | _block(task, "conversations")
        | _block(task, "conversations", "turns"),
        "Under `expect`": _block(task, "conversations", "turns", "expect"),
    }


@cache
def _name_tables():
    providers = [
        n for n, p in PROVIDER_REGISTRY.items() if p.__module__.startswith("arklex_search")
    ]
    models = (arklex.Answer, arklex.Source, arklex.Claim, arklex.Pending)
    return {f"{model.__name__} field": model.model_fields for model in models} | {
        "From `arklex_search`": arklex.__all__,
        "Command": _commands(),
        "Event": [event.__name__ for event in typing.get_args(arklex.Event)],
        "State key": arklex.MessageState.__annotations__,
        "Verdict": typing.get_args(arklex.Claim.model_fields["verdict"].annotation),
        "Error kind": typing.get_args(ErrorKind),
        "Provider": providers,
        "Vendor": VENDORS,
        "On `Query`": _members(arklex.Query),
        "Metric": _served()[1],
    }


def _members(kind):
    fields = getattr(kind, "model_fields", None) or getattr(kind, "__dataclass_fields__", {})
    return {name for name in (*dir(kind), *fields) if not name.startswith("_")}


def _commands():
    return _parser()._subparsers._group_actions[0].choices


def _options():
    return {
        f"{name} {action.option_strings[0]}"
        for name, command in _commands().items()
        for action in command._actions
        if action.option_strings and action.dest not in ("help", "config")
    }


def _route(method, path):
    return f"{method.upper()} {re.sub(r'{.*?}|[A-Z]+', 'ID', path)}"


@cache
def _served():
    """The OpenAPI description, and the names of the metrics."""
    from fastapi.testclient import TestClient

    app = create_app(arklex.Bot({"model": "extractive", "workers": "MessageWorker"}))
    with TestClient(app, "http://127.0.0.1", client=("127.0.0.1", 1)) as client:
        metrics = re.findall(r"# TYPE (arklex_\w+)", client.get("/metrics").text)
    return app.openapi(), {name for name in metrics if not name.endswith("_created")}


@cache
def _routes():
    """Each route alone, and with each of its inputs."""
    api, found = _served()[0], set()
    for path, methods in api["paths"].items():
        for method, about in methods.items():
            inputs = [each["name"] for each in about.get("parameters", []) if each["in"] == "query"]
            for body in about.get("requestBody", {}).get("content", {}).values():
                inputs += _block(body["schema"] | {"$defs": api["components"]["schemas"]})
            found |= {f"{_route(method, path)} {name}".strip() for name in ["", *inputs]}
    return found


@cache
def _paths():
    folders = ("arklex_search", "benchmarks", "configs", "samples", "tests", "workers")
    paths = [*ROOT.iterdir(), *(path for name in folders for path in (ROOT / name).rglob("*"))]
    return [path.as_posix() + "/" * path.is_dir() for path in paths]


def _identifiers(code):
    """The names in code, and its texts of one word. Comments and sentences do not count."""
    found = set()
    for node in ast.walk(ast.parse(code)):
        for field in ("id", "attr", "arg", "name", "module", "value"):
            if isinstance(text := getattr(node, field, None), str) and " " not in text.strip():
                found |= {text, *re.findall(r"\w+", text)}
    return found


@cache
def _vocabulary():
    folders = ("arklex_search", "benchmarks", "workers")
    files = [path for name in folders for path in (ROOT / name).rglob("*.py")]
    found = set().union(*(_identifiers(path.read_text("utf-8")) for path in files))
    tests = " ".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("*.py"))
    found |= {*re.findall(r"\bTEST_[A-Z_]+", tests), *PROVIDER_REGISTRY, *_served()[1]}
    return found | FOREIGN | {*dir(builtins), "true", "false"}
