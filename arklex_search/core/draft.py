"""An answer being written: its text passes the checks on the way to the reader."""

from collections.abc import Sequence
from contextlib import aclosing

from arklex_search.core.citations import Citations
from arklex_search.core.llm import with_failover
from arklex_search.core.turn import Turn
from arklex_search.core.types import Answer, Source
from arklex_search.errors import ModelError
from arklex_search.models.model import Model, Prompt
from arklex_search.text.thinking import END_OF_THINKING


class Draft:
    """Writes one answer from `sources` by a model."""

    def __init__(self, sources: Sequence[Source], turn: Turn) -> None:
        self._sources, self._turn = list(sources), turn

    async def by_model(self, prompt: Prompt) -> Answer:
        """Raises `ModelError` if every model fails before any text is sent."""
        return await with_failover(
            self._turn, lambda model, seconds: self._write(model, prompt, seconds)
        )

    def refusal(self, models_words: str | None = None) -> Answer:
        """The refusal is not sent here, so that a fallback worker can still take the turn."""
        turn = self._turn
        text = turn.phrase("no_evidence")
        worded = "no_evidence" in turn.config.messages
        if models_words and not (worded or turn.language in turn.rules.PHRASES["no_evidence"]):
            text = models_words
        if lead_in := "".join(turn.log.sent):  # sent before the reply turned out to hold nothing
            text = lead_in + ("" if lead_in[-1].isspace() else "\n") + text
        return Answer(text=text, status="no_evidence", sources=self._sources)

    async def _write(self, model: Model, prompt: Prompt, seconds: float) -> Answer:
        turn, sent, answer = self._turn, self._turn.log.sent, Answer(text="")
        self._begin()
        try:
            try:
                await self._read(model, prompt, seconds)
            except ModelError as error:
                if not sent and self._reader.refusal is None:
                    raise
                answer = turn.failure(error)
            await self._citations.add(self._reader.close(cut=bool(answer.error)))
            await self._citations.finish()
        finally:
            await self._citations.abandon()
        claims = self._citations.claims
        declined = self._citations.dropped or self._reader.refused_late
        if not sent or (declined and not (claims or answer.error)):
            return self.refusal(self._reader.refusal)
        if declined and not answer.error and not any(claim.sources for claim in claims):
            answer.status = "no_evidence"  # what it wrote stands, and no refusal follows it
        written = {"text": "".join(sent), "sources": self._sources, "claims": claims}
        return answer.model_copy(update=written)

    async def _read(self, model: Model, prompt: Prompt, seconds: float) -> None:
        turn, limit, length = self._turn, self._turn.config.limits.answer_chars, 0
        reply = model.stream(prompt, turn.log.usage, seconds, total_seconds=turn.seconds_left)
        async with aclosing(reply):
            async for text in reply:
                if END_OF_THINKING in text:
                    text = text.rpartition(END_OF_THINKING)[2]
                    if not turn.log.sent:
                        await self._citations.abandon()
                        self._begin()
                        length = 0
                text = (text if length else text.lstrip())[: limit + 1 - length]
                await self._citations.add(self._reader.feed(text))
                if (length := length + len(text)) > limit:
                    raise ModelError("bad_request", model.name, f"{model.name} wrote too much")
                if self._reader.refusal is not None and length > 400:
                    break
        if not length:
            raise ModelError("outage", model.name, f"{model.name} sent an empty reply")

    def _begin(self) -> None:
        sources, turn = self._sources, self._turn
        self._reader = turn.setup.read_reply(sources, turn, bool(sources))
        self._citations = Citations(sources, turn, turn.say, review=True)
