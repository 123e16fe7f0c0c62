"""An answer that no model wrote: quotes, each set off under its page's title."""

from collections.abc import Sequence

from arklex_search.core.citations import Citations
from arklex_search.core.turn import Turn
from arklex_search.core.types import Answer, Claim, Finding, Source
from arklex_search.evidence.extractive import Excerpt, excerpts
from arklex_search.text.plain import plain_words


async def quote_sources(
    findings: Sequence[Finding], evidence: Sequence[Source], turn: Turn, notice: str
) -> Answer | None:
    """After `notice`, what is likely to answer. With neither, the closest text, named as such."""
    found = []
    for finding in findings:  # each of several steps is quoted as if it were the whole question
        query = finding.step.query or turn.message
        message, history = (query, []) if findings[1:] else (turn.message, turn.history)
        found += excerpts(
            query, finding.sources, message=message, today=turn.today, history=history
        )
    if likely := {excerpt.text: excerpt for excerpt in found if excerpt.likely}:
        return await written(list(likely.values()), evidence, turn, notice)
    if notice or not found:
        return None
    notice = f"{turn.phrase('no_evidence')} {turn.phrase('closest')}"
    answer = await written(found[:1], evidence, turn, notice)
    return answer and answer.model_copy(update={"status": "no_evidence"})


async def written(
    quotes: Sequence[Excerpt], evidence: Sequence[Source], turn: Turn, notice: str = ""
) -> Answer | None:
    """Quotes pass the same filter and check as a model's words. The answer is sent at once."""
    text, claims = notice, list[Claim]()
    for quote in quotes:
        pieces, reader = list[str](), turn.setup.read_reply(evidence, turn, False)
        citations = Citations(evidence, turn, pieces.append, review=False)
        await citations.add([*reader.feed(quote.text), *reader.close()])
        if not (checked := "".join(pieces).rstrip()):
            continue
        margin = "> " * bool(quote.title)
        text += "\n\n" * bool(text)
        if quote.title:
            text += f"{turn.phrase('quoted_from')} “{plain_words(quote.title)}”:\n"
        for claim in citations.claims:
            claim.start, claim.end = (
                len(text) + at + len(margin) * (checked.count("\n", 0, at) + 1)
                for at in (claim.start, min(claim.end, len(checked)))
            )
        text += margin + checked.replace("\n", f"\n{margin}")
        claims += citations.claims
    if text == notice:
        return None
    turn.say(text)
    return Answer(text=text, sources=list(evidence), claims=claims)
