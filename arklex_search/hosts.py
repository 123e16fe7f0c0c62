"""A worker inside someone else's LangGraph graph or LangChain agent."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.config import get_stream_writer

from arklex_search import loop
from arklex_search.core.events import AnswerEvent, Event
from arklex_search.core.types import Answer, Message
from arklex_search.dialogue.channel import WITHOUT_ACTIONS, through
from arklex_search.errors import UsageError

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool


def tool_name(worker: str) -> str:
    """`RAGWorker` as `rag_worker`."""
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", worker).lower()


def as_node(name: str, astream: Callable[..., AsyncGenerator[Event, None]]) -> Runnable[Any, Any]:
    async def node(state: Any, config: RunnableConfig) -> dict[str, list[AIMessage]]:
        messages = convert_to_messages(
            state["messages"] if isinstance(state, dict) else state.messages
        )
        spoken = [_ours(message) for message in messages if message.type in ("human", "ai")]
        while spoken and spoken[-1].role != "user":
            spoken.pop()
        if not spoken:
            raise UsageError(f"{name} needs a user's message in the graph's `messages`")
        write, replies = get_stream_writer(), []
        given = {"message": spoken[-1].content, "history": spoken[:-1]}
        async with aclosing(astream(given, **_caller(config))) as events:
            async for event in events:
                write(event)
                if isinstance(event, AnswerEvent):
                    details = {"answer": event.answer.model_dump(mode="json")}
                    replies.append(AIMessage(event.answer.text, response_metadata=details))
        return {"messages": replies}

    def blocking(state: Any, config: RunnableConfig) -> dict[str, list[AIMessage]]:
        return loop.run(node(state, config))

    return RunnableLambda(blocking, node, name=name)


def as_tool(name: str, description: str, aexecute: Callable[..., Awaitable[Any]]) -> "BaseTool":
    from langchain_core.tools import StructuredTool

    async def ask(question: str, config: RunnableConfig) -> tuple[str, dict[str, Any]]:
        with through(WITHOUT_ACTIONS):
            answer: Answer = (await aexecute({"message": question}, **_caller(config)))["answer"]
        notes = [f"[{source.n}] {source.title} {source.url}" for source in answer.cited]
        if answer.error:
            notes.append(f"({answer.status}: {answer.error.message})")
        return "\n".join([answer.text, *notes]), answer.model_dump(mode="json")

    def blocking(question: str, config: RunnableConfig) -> tuple[str, dict[str, Any]]:
        return loop.run(ask(question, config))

    return StructuredTool.from_function(
        blocking, ask, tool_name(name), description, response_format="content_and_artifact"
    )


def _caller(config: RunnableConfig) -> dict[str, Any]:
    return {key: config.get("configurable", {}).get(key) for key in ("user", "today")}


def _ours(message: BaseMessage) -> Message:
    if message.type == "human":
        return Message(role="user", content=message.text)
    if "answer" in message.response_metadata:
        return Answer.model_validate(message.response_metadata["answer"]).as_message()
    return Message(role="assistant", content=message.text)
