"""A bot as an MCP server, with a cited answer and plain search as its tools."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from arklex_search.core.bot import Bot
from arklex_search.core.types import Answer, Message, Source
from arklex_search.dialogue.channel import WITHOUT_ACTIONS, through
from arklex_search.errors import ArklexError
from arklex_search.server.audiences import quoted_answer
from arklex_search.text.tokens import clip

RESULT_TOKENS = 500


class Results(BaseModel):
    results: list[Source]


def create_mcp_server(bot: Bot) -> MCPServer:
    purpose = " ".join(filter(None, [bot.config.role, bot.config.user_objective])) or None
    server = MCPServer(
        "arklex-search", instructions=purpose, version=version("arklex-search"), log_level="WARNING"
    )
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=True))

    async def ask(
        question: str,
        history: Annotated[
            tuple[Message, ...], Field(description="Earlier messages, for a follow-up.")
        ] = (),
    ) -> Answer:
        """Look a question up and answer it. In `text`, [n] means that source n backs the
        sentence, [n?] that this could not be checked, and [unverified] that no source does."""
        with _readable_errors(), through(WITHOUT_ACTIONS):
            answer = await bot.aask(question, history=history)
        if answer.error:
            raise ToolError(answer.error.message)
        return quoted_answer(answer)

    async def search(query: str) -> Results:
        """Search the web, and return each page's address, title, date and text, with no answer."""
        with _readable_errors():
            found = await bot.asearch(query)
        return Results(results=[_shortened(source) for source in found])

    tool(ask)
    if bot.setup.webs:
        tool(search)
    return server


def _shortened(source: Source) -> Source:
    return source.model_copy(update={"passages": [clip("\n".join(source.passages), RESULT_TOKENS)]})


@contextmanager
def _readable_errors() -> Iterator[None]:
    try:
        yield
    except ArklexError as error:
        raise ToolError(str(error)) from None
