"""A builder's LangChain retriever in place of our index."""

import asyncio
import inspect
import zlib
from collections.abc import Sequence
from itertools import zip_longest
from typing import Annotated, Any

from pydantic import AfterValidator

from arklex_search.config.options import Imported
from arklex_search.core.turn import Turn
from arklex_search.core.types import Source
from arklex_search.errors import ServiceError
from arklex_search.text.plain import one_line


def _usable(given: Any) -> Any:
    if not (hasattr(given, "ainvoke") or callable(given)):
        raise ValueError("must be a LangChain retriever, or a function that returns one")
    return given


RetrieverOption = Annotated[Imported, AfterValidator(_usable)]


class ExternalRetriever:
    """A function that takes `user` is called on every turn, and one that does not, once."""

    def __init__(self, given: Any) -> None:
        self._make, self._retriever = given, given if hasattr(given, "ainvoke") else None
        user = inspect.signature(given).parameters.get("user") if self._retriever is None else None
        self._per_user, self._needs_user = bool(user), user and user.default is user.empty

    async def retrieve(self, queries: Sequence[str], turn: Turn) -> list[Source]:
        """The queries' results in turn, each in the retriever's order."""
        if self._needs_user:  # a filter on None may well match everyone's
            turn.require_user()
        try:
            async with asyncio.timeout(turn.seconds_left / 2):
                retriever = await self._for(turn.user)
                results = await asyncio.gather(*map(retriever.ainvoke, queries))
        except TimeoutError:
            cause = "the retriever did not answer in time"
            raise ServiceError("timeout", "retriever", cause) from None
        except Exception as error:  # its text may quote a customer's data
            cause = f"the retriever raised {type(error).__name__}"
            raise ServiceError("outage", "retriever", cause) from error
        found = (_source(each, turn) for row in zip_longest(*results) for each in row if each)
        return list({(source.url, *source.passages): source for source in found}.values())

    async def _for(self, user: str | None) -> Any:
        if self._retriever is not None:
            return self._retriever
        made = await asyncio.to_thread(self._make, **({"user": user} if self._per_user else {}))
        made = await made if inspect.isawaitable(made) else made
        self._retriever = None if self._per_user else made
        return made


def _source(document: Any, turn: Turn) -> Source:
    about = document.metadata
    name = one_line(str(about.get("url") or about.get("source") or ""))
    if "://" not in name:  # loaders give the host's whole path, which is not for customers
        name = "/".join(name.replace("\\", "/").split("/")[-2:]).lstrip("/")
    return Source(
        url=name or f"document:{document.id or zlib.crc32(document.page_content.encode())}",
        title=one_line(str(about.get("title") or name.rpartition("/")[2])),
        published=turn.rules.parse_date(str(about.get("date") or ""), turn.today),
        kind="document",
        passages=[document.page_content],
    )
