"""The tools that AgentWorker offers a model. Every one of them returns sources."""

import asyncio
import inspect
import json
import zlib
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Annotated, Any

from langchain_core.messages.tool import ToolCall
from pydantic import PlainValidator, TypeAdapter, ValidationError, ValidationInfo

from arklex_search import plugins
from arklex_search.config.options import ExistingPath
from arklex_search.core.hosts import tool_name
from arklex_search.core.turn import Colleague, Turn
from arklex_search.core.types import MessageState, Plan, Source
from arklex_search.errors import ArklexError, ServiceError, UsageError, unknown_name
from arklex_search.text.plain import one_line
from arklex_search.workers.search import SearchEngine

Lookup = Callable[[dict[str, Any]], Awaitable[list[Source]]]


def _load_tool(value: Any, info: ValidationInfo) -> Any:
    """A LangChain tool from `file.py:function`, a function, or a tool."""
    from langchain_core.tools import BaseTool, tool

    if isinstance(value, str):
        file, _, name = value.rpartition(":")
        if not file.lower().endswith(".py"):
            raise ValueError("write a tool as file.py:function")
        module = plugins.load_file(
            TypeAdapter(ExistingPath).validate_python(file, context=info.context)
        )
        if not hasattr(module, name):
            raise ValueError(unknown_name("function", name, vars(module)))
        value = getattr(module, name)
    if isinstance(value, BaseTool):
        return value
    if not callable(value) or not inspect.getdoc(value):
        raise ValueError("a tool is a function with a docstring, which tells the model its use")
    return tool(value)


OwnTool = Annotated[Any, PlainValidator(_load_tool, json_schema_input_type=str)]


class Toolbox:
    """One step's tools. Only `addresses` may be read, so that a page cannot have data sent out."""

    def __init__(self, own_tools: Sequence[Any], addresses: Sequence[str], turn: Turn) -> None:
        self._addresses, self._turn = addresses, turn
        self._lookups: dict[str, Lookup] = {}
        self.definitions: list[dict[str, Any]] = []
        if turn.web:
            self._offer("web_search", "Search the web.", _one_text("query"), self._search)
            about = "Read a page that the user or a search gave."
            self._offer("read_page", about, _one_text("url"), self._read)
        for worker in turn.workers.values():
            if worker.name not in (turn.worker, "MessageWorker", "SearchWorker", "AgentWorker"):
                self._offer(
                    tool_name(worker.name),
                    worker.description,
                    _one_text("query"),
                    partial(self._ask, worker),
                )
        for tool in own_tools:
            self._offer(tool.name, tool.description, _without_user(tool), partial(self._run, tool))

    async def call(self, call: ToolCall, seconds: float) -> list[Source]:
        """Raises `UsageError` for a call that the model got wrong, else `ServiceError`."""
        name = call["name"]
        if name not in self._lookups:
            raise UsageError(unknown_name("tool", name, self._lookups))
        try:
            async with asyncio.timeout(seconds):
                return await self._lookups[name](call["args"])
        except ArklexError:
            raise
        except ValidationError:
            raise UsageError("the arguments do not fit the tool") from None
        except TimeoutError:
            raise ServiceError("timeout", name, f"{name} did not answer in time") from None
        except Exception as error:
            raise ServiceError("bug", name, f"{name} raised {type(error).__name__}") from None

    async def look_up(self, query: str) -> list[Source]:
        """One plain search or, with no web, one question to each worker."""
        lookups = [self._search] if self._turn.web else self._lookups.values()
        found = await asyncio.gather(*(lookup({"query": query}) for lookup in lookups))
        return [source for sources in found for source in sources]

    def _offer(
        self, name: str, description: str, parameters: dict[str, Any], lookup: Lookup
    ) -> None:
        function = {"name": name, "description": description, "parameters": parameters}
        self.definitions.append({"type": "function", "function": function})
        self._lookups[name] = lookup

    async def _search(self, arguments: dict[str, Any]) -> list[Source]:
        return await SearchEngine().retrieve(_text(arguments, "query"))

    async def _read(self, arguments: dict[str, Any]) -> list[Source]:
        url, turn = _text(arguments, "url"), self._turn
        if url not in self._addresses or turn.web is None:
            raise UsageError("only an address from the user or a search result can be read")
        return await turn.web.read([url], turn)

    async def _ask(self, worker: Colleague, arguments: dict[str, Any]) -> list[Source]:
        query = _text(arguments, "query")
        state: MessageState = {"message": query, "history": [], "plan": Plan(worker.name, query)}
        return await worker.find_sources(state, self._turn)

    async def _run(self, tool: Any, arguments: dict[str, Any]) -> list[Source]:
        if "user" in tool.args:
            if self._turn.user is None:
                raise UsageError("nobody is signed in")
            arguments = arguments | {"user": self._turn.user}
        result = await tool.ainvoke(arguments)
        items = result if isinstance(result, list) else [] if result is None else [result]
        if all(isinstance(item, Source) for item in items):
            return items
        # What was asked belongs to the result: "24" alone backs no sentence.
        asked = ", ".join(str(value) for key, value in arguments.items() if key != "user")
        title = one_line(f"{tool.name.replace('_', ' ')} {asked}")
        url = f"tool:{tool.name}#{zlib.crc32(asked.encode()):x}"
        return [Source(url=url, title=title, kind="database", passages=list(map(_as_row, items)))]


def _one_text(name: str) -> dict[str, Any]:
    return {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]}


def _text(arguments: dict[str, Any], name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str) or not value.strip():
        raise UsageError(f"{name} must be a text")
    return value.strip()


def _without_user(tool: Any) -> dict[str, Any]:
    """The tool's parameters as the model sees them: `user` is ours to fill in."""
    from langchain_core.utils.function_calling import convert_to_openai_function

    schema: dict[str, Any] = convert_to_openai_function(tool)["parameters"]
    schema["properties"].pop("user", None)
    return schema | {"required": [name for name in schema.get("required", []) if name != "user"]}


def _as_row(item: Any) -> str:
    if isinstance(item, dict):
        return "; ".join(f"{key}: {value}" for key, value in item.items())
    return item if isinstance(item, str) else json.dumps(item, default=str, ensure_ascii=False)
