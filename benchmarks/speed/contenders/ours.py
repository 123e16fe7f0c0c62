"""arklex-search before review, and otherwise with default settings."""

import sys
from pathlib import Path

from arklex_search import Bot, Message

HANDBOOK = Path(__file__).parents[3] / "samples/handbook"


def build(job):
    workers = [
        {"name": "SearchWorker", "providers": {"name": "tavily", "base_url": job["search_url"]}}
    ]
    if job.get("routed"):
        about = "Questions about our tickets and refunds"
        workers.append({"name": "RAGWorker", "description": about, "docs": HANDBOOK})
    model = {"name": f"openai:{job['model']}", "base_url": job["model_url"]}
    config = {"role": job.get("role", "news assistant"), "model": model, "workers": workers}
    bot = Bot(config | {"review_model": job.get("review_model", "none")})

    def start():
        history = []

        async def say(message, today):
            async for event in bot.astream(message, history, today=today):
                if event.type == "text":
                    yield event.text
            if event.answer.error or event.answer.warnings:
                print(event.answer.status, event.answer.warnings, file=sys.stderr)
            yield {"review": event.answer.timings.get("review", 0)}
            history.extend([Message(role="user", content=message), event.answer])

        return say

    return start
