"""The tools that AgentWorker offers a model. Every one of them returns sources."""

import asyncio
import inspect
import json
import zlib
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Annotated, Any

from langchain_core.messages.tool import ToolCall
from pydantic import AfterValidator, ValidationError

from arklex_search.config.options import Imported
from arklex_search.core.privacy import may_read, may_search
from arklex_search.core.protocols import WebSearch
from arklex_search.core.steps import find_sources
from arklex_search.core.turn import Said, Turn
from arklex_search.core.types import Finding, Source, Step
from arklex_search.core.worker import BaseWorker
from arklex_search.dialogue.action import Action
from arklex_search.errors import ServiceError, UsageError, unknown_name
from arklex_search.hosts import tool_name
from arklex_search.text.plain import one_line
from arklex_search.workers.action import ActionWorker

Json = dict[str, Any]
Lookup = Callable[[Json], Awaitable[Sequence[Source]]]


def _as_tool(value: Any) -> Any:
    from langchain_core.tools import BaseTool, tool

    if isinstance(value, BaseTool):
        return value
    if not callable(value) or not inspect.getdoc(value):
        raise ValueError("a tool is a function with a docstring, which tells the model its use")
    return tool(value)


OwnTool = Annotated[Imported, AfterValidator(_as_tool)]


class Toolbox:
    """One round's tools, each of which may take `seconds`."""

    def __init__(
        self, own_tools: Sequence[Any], workers: Sequence[BaseWorker], turn: Turn, seconds: float
    ) -> None:
        self._turn, self._workers, self._seconds = turn, workers, seconds
        self._lookups: dict[str, Lookup] = {}
        self.definitions: dict[str, Json] = {}
        if web := turn.web:
            about = "Search the web."
            self._offer("web_search", about, _one_text("query"), partial(self._search, web))
            about = "Read a page that the user or a search gave."
            self._offer("read_page", about, _one_text("url"), partial(self._read, web))
        for worker in workers:
            ask = partial(self._ask, worker)
            self._offer(tool_name(worker.name), worker.description, _one_text("query"), ask)
        for tool in own_tools:
            self._offer(tool.name, tool.description, _without_user(tool), partial(self._run, tool))
        for worker in turn.setup.workers.values():
            for action in worker.actions.values() if isinstance(worker, ActionWorker) else ():
                about = f"{action.purpose} The user is asked to confirm it first."
                schema = {"type": "object", "properties": action.schema}
                self._offer(action.name, about, schema, partial(self._propose, worker, action))
        if not self.definitions:
            raise UsageError("AgentWorker has nothing to use: give it providers, tools or a worker")

    async def call(self, call: ToolCall) -> Finding:
        """Raises `UsageError` for a call that the model got wrong."""
        name, query = call["name"], call["args"].get("query")
        if name not in self._lookups:
            raise UsageError(unknown_name("tool", name, self._lookups))
        step = Step(name, one_line(query) if isinstance(query, str) else self._turn.message)
        try:
            async with asyncio.timeout(self._seconds):
                return Finding(step, await self._lookups[name](call["args"]))
        except UsageError:
            raise
        except Said as said:
            return Finding(step, said=said.answer)
        except ValidationError:
            raise UsageError("the arguments do not fit the tool") from None
        except ServiceError as error:
            return Finding(step, error=error)
        except TimeoutError:
            failure = ServiceError("timeout", name, f"{name} did not answer in time")
        except Exception as error:
            failure = ServiceError("bug", name, f"{name} raised {type(error).__name__}")
        return Finding(step, error=failure)

    async def look_up(self, query: str) -> list[Finding]:
        """One plain search or, with no web, one question to each worker."""
        if web := self._turn.web:
            return [Finding(Step("", query), await web.search(query, self._turn))]
        steps = (Step(worker.name, query) for worker in self._workers)
        return await asyncio.gather(*(find_sources(s, self._turn, self._seconds) for s in steps))

    def _offer(self, name: str, description: str, parameters: Json, lookup: Lookup) -> None:
        function = {"name": name, "description": description, "parameters": parameters}
        self.definitions[name] = {"type": "function", "function": function}
        self._lookups[name] = lookup

    async def _search(self, web: WebSearch, arguments: Json) -> list[Source]:
        # The gate would search for something else. Asked first, it lets the model try again.
        if not may_search(query := _text(arguments, "query"), self._turn):
            raise UsageError("use only words of the user's or of web results")
        return await web.search(query, self._turn)

    async def _read(self, web: WebSearch, arguments: Json) -> list[Source]:
        if not may_read(url := _text(arguments, "url"), self._turn):
            raise UsageError("only an address from the user or a search result can be read")
        return await web.read([url], self._turn)

    async def _ask(self, worker: BaseWorker, arguments: Json) -> Sequence[Source]:
        step = Step(worker.name, _text(arguments, "query"))
        if (finding := await find_sources(step, self._turn, self._seconds)).error:
            raise finding.error
        if finding.said:
            raise Said(finding.said)
        return finding.sources

    async def _propose(self, worker: Any, action: Action, arguments: Json) -> Any:
        worker.propose(action, {k: v for k, v in arguments.items() if v is not None}, self._turn)

    async def _run(self, tool: Any, arguments: Json) -> list[Source]:
        if "user" in tool.args:
            arguments = arguments | {"user": self._turn.require_user()}
        result = await tool.ainvoke(arguments)
        items = result if isinstance(result, list) else [] if result is None else [result]
        if all(isinstance(item, Source) for item in items):
            return items
        # What was asked belongs to the result: "24" alone backs no sentence.
        asked = ", ".join(str(value) for key, value in arguments.items() if key != "user")
        title = one_line(f"{tool.name.replace('_', ' ')} {asked}")
        url = f"tool:{tool.name}#{zlib.crc32(asked.encode()):x}"
        return [Source(url=url, title=title, kind="database", passages=list(map(_as_row, items)))]


def _one_text(name: str) -> Json:
    return {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]}


def _text(arguments: Json, name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str) or not value.strip():
        raise UsageError(f"{name} must be a text")
    return value.strip()


def _without_user(tool: Any) -> Json:
    """The tool's parameters as the model sees them: `user` is ours to fill in."""
    from langchain_core.utils.function_calling import convert_to_openai_function

    schema: Json = convert_to_openai_function(tool)["parameters"]
    schema["properties"].pop("user", None)
    return schema | {"required": [name for name in schema.get("required", []) if name != "user"]}


def _as_row(item: Any) -> str:
    if isinstance(item, dict):
        return "; ".join(f"{key}: {value}" for key, value in item.items())
    return item if isinstance(item, str) else json.dumps(item, default=str, ensure_ascii=False)
