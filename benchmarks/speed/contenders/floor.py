"""The floor: one search and one streamed model call, with no framework and no history."""

from langchain_openai import ChatOpenAI
from tavily import AsyncTavilyClient


def build(job):
    llm = ChatOpenAI(
        model=job["model"], base_url=job["model_url"], stream_usage=True, temperature=0
    )
    tavily = AsyncTavilyClient(api_base_url=job["search_url"])

    async def say(message, today):
        results = (await tavily.search(message, search_depth="advanced", max_results=5))["results"]
        context = "\n\n".join(f"{result['title']}\n{result['content']}" for result in results)
        async for chunk in llm.astream(
            f"{context}\n\nAnswer briefly from the text above: {message}"
        ):
            yield chunk.text

    return lambda: say
