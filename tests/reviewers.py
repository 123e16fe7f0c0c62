"""A model that answers and reviews, for tests of what the bot does with a review."""

import asyncio
import re
from typing import Any, ClassVar

from pydantic import Field

from arklex_search.testing import ScriptedModel


def is_review(prompt):
    return "Check each claim" in prompt


def judged(prompt, verdicts):
    """A capable reviewer's reply.

    `verdicts` maps words of a claim to "no", "skip", or words of the lines that back it. Any
    other claim is denied.
    """
    lines = re.findall(r"^\((\d+)\) (.*)", prompt, re.M)
    known = {"Rebuilding of": "was rebuilt", **verdicts}
    reply = []
    for label, claim in re.findall(r"^(C\d+): (.*?)(?: \(follows: .*)?$", prompt, re.M):
        said = next((verdict for words, verdict in known.items() if words in claim), "no")
        backing = " ".join(n for n, line in lines if re.search(said, line))
        reply.append(f"{label}: {said if said in ('no', 'skip') else backing}")
    return "\n".join(reply)


class ReviewingModel(ScriptedModel):
    """Always gives `reply`. `judge` is a dict for `judged`, or a function of the prompt."""

    can_review: ClassVar[bool] = True
    reviews: list[str] = Field(default_factory=list)
    wait: Any = None

    def __init__(self, reply, judge, wait=None):
        def respond(messages):
            if not is_review(prompt := "\n".join(message.text for message in messages)):
                return reply(messages) if callable(reply) else reply
            return judge(prompt) if callable(judge) else judged(prompt, judge)

        super().__init__(respond)
        self.wait = wait or (lambda: asyncio.sleep(0))

    async def _astream(self, messages, *args, **kwargs):
        if is_review(messages[0].text):
            self.reviews.append(messages[-1].text)
            await self.wait()
        async for chunk in super()._astream(messages, *args, **kwargs):
            yield chunk
