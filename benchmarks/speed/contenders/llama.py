"""LlamaIndex's `CondensePlusContextChatEngine` over a Tavily retriever."""

from llama_index.core.chat_engine import CondensePlusContextChatEngine
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.llms.openai_like import OpenAILike
from tavily import AsyncTavilyClient


def build(job):
    llm = OpenAILike(
        model=job["model"],
        api_base=job["model_url"],
        is_chat_model=True,
        context_window=128_000,
        timeout=600,
        temperature=0,
        max_tokens=200,
    )
    tavily = AsyncTavilyClient(api_base_url=job["search_url"])

    class Tavily(BaseRetriever):
        def _retrieve(self, query_bundle):
            raise NotImplementedError("the benchmark is async")

        async def _aretrieve(self, query_bundle):
            found = await tavily.search(
                query_bundle.query_str, search_depth="advanced", max_results=5
            )
            nodes = [
                TextNode(text=r["content"], metadata={"url": r["url"]}) for r in found["results"]
            ]
            return [NodeWithScore(node=node, score=1) for node in nodes]

    def start():
        engine = CondensePlusContextChatEngine.from_defaults(Tavily(), llm=llm)

        async def say(message, today):
            async for text in (await engine.astream_chat(message)).async_response_gen():
                yield text

        return say

    return start
