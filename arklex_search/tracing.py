"""One LangSmith trace for a whole turn, when LangSmith's usual variables ask for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol, TypeVar

from langsmith.utils import tracing_is_enabled

from arklex_search.errors import without_secrets
from arklex_search.forking import per_process

if TYPE_CHECKING:
    from langsmith import Client

T = TypeVar("T")


class Recorder(Protocol):
    def __call__(self, result: T) -> T: ...


@per_process
def _client() -> "Client":
    from langsmith import Client
    from langsmith.anonymizer import create_anonymizer

    # A model client's error, which may echo the key, is traced before we can rewrite it.
    return Client(anonymizer=create_anonymizer(lambda text, _: without_secrets(text)))


@contextmanager
def traced(name: str, message: str) -> Iterator[Recorder]:
    """Gather what runs inside under one span. Yields a function that records its result."""
    if not tracing_is_enabled():
        yield lambda result: result
        return

    from langsmith import trace, tracing_context

    with tracing_context(client=_client()), trace(name, inputs={"message": message}) as span:

        def record(result: T) -> T:
            span.end(outputs={"output": result})
            return result

        yield record
