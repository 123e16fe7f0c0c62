"""An answer being written: its text passes the checks on the way to the reader."""

from collections.abc import Sequence
from contextlib import aclosing

from arklex_search.core.llm import with_failover
from arklex_search.core.prompts import background
from arklex_search.core.turn import Turn
from arklex_search.core.types import Answer, MessageState, Source
from arklex_search.errors import ModelError
from arklex_search.language.detection import language_of
from arklex_search.language.phrases import PHRASES
from arklex_search.language.refusal import RefusalGate
from arklex_search.models.model import Model, Prompt
from arklex_search.streaming.sentences import CitationStream
from arklex_search.text.thinking import END_OF_THINKING


class Draft:
    """Writes one answer from `sources`, by a model or from ready text."""

    def __init__(self, state: MessageState, sources: Sequence[Source], turn: Turn) -> None:
        self._question, self._sources, self._turn = state["message"], list(sources), turn
        # An answer may name the topic as the user did earlier, though no source does.
        earlier = [m.content[:300] for m in state.get("history", [])[-6:] if m.role == "user"]
        self._topic = "\n".join([self._question[-1000:], *earlier])

    async def by_model(self, prompt: Prompt) -> Answer:
        """Raises `ModelError` if every model fails before any text is sent."""
        return await with_failover(
            self._turn, lambda model, seconds: self._write(model, prompt, seconds)
        )

    def from_text(self, text: str, notice: str = "") -> Answer:
        citations = self._citations()
        checked = citations.feed(text) + citations.close()
        if not checked.strip():
            return self.refusal()
        self._turn.say(notice + checked)
        claims = [
            claim.model_copy(
                update={"start": claim.start + len(notice), "end": claim.end + len(notice)}
            )
            for claim in citations.claims
        ]
        return Answer(text=notice + checked, sources=self._sources, claims=claims)

    def refusal(self, models_words: str = "") -> Answer:
        """The refusal is not sent here, so that a fallback worker can still take the turn."""
        turn = self._turn
        text = turn.phrase("no_evidence")
        has_phrase = (
            turn.language in PHRASES["no_evidence"] or "no_evidence" in turn.config.messages
        )
        plain = len(models_words) < 200 and not set(models_words) & set("0123456789[<:/\n")
        if models_words and not has_phrase and plain and language_of(models_words) != "en":
            text = models_words
        if lead_in := "".join(turn.sent):  # sent before the reply turned out to hold nothing
            text = lead_in + ("" if lead_in[-1].isspace() else "\n") + text
        return Answer(text=text, status="no_evidence", sources=self._sources)

    async def _write(self, model: Model, prompt: Prompt, seconds: float) -> Answer:
        turn, limit = self._turn, self._turn.config.limits.answer_chars
        gate, citations, length = RefusalGate(self._question), self._citations(), 0
        may_refuse = bool(self._sources)
        try:
            reply = model.stream(prompt, turn.usage, seconds, total_seconds=turn.seconds_left)
            async with aclosing(reply):
                async for text in reply:
                    if END_OF_THINKING in text:
                        text = text.rpartition(END_OF_THINKING)[2]
                        if not turn.sent:
                            gate, citations = RefusalGate(self._question), self._citations()
                            length = 0
                    text = (text if length else text.lstrip())[: limit + 1 - length]
                    turn.say(citations.feed(gate.feed(text) if may_refuse else text))
                    if (length := length + len(text)) > limit:
                        raise ModelError("bad_request", model.name, f"{model.name} wrote too much")
                    if gate.refused and length > 400:
                        break
            if not length:
                raise ModelError("outage", model.name, f"{model.name} sent an empty reply")
            answer = Answer(text="")
        except ModelError as error:
            if not (turn.sent or gate.refused):
                raise
            answer = turn.failure(error)
        turn.say(citations.feed(gate.close()) + citations.close())
        backed = any(claim.verdict != "unsupported" for claim in citations.claims)
        gave_up = (citations.dropped or gate.refused_late) and not (backed or answer.error)
        if gave_up or not turn.sent:
            return self.refusal(gate.explanation).model_copy(update={"claims": citations.claims})
        written = {"text": "".join(turn.sent), "sources": self._sources, "claims": citations.claims}
        return answer.model_copy(update=written)

    def _citations(self) -> CitationStream:
        turn = self._turn
        return CitationStream(
            self._sources,
            question=self._topic,
            today=turn.today,
            strict=turn.config.grounding == "strict",
            unverified=turn.phrase("unverified"),
            background=background(turn.config),
        )
