"""Documents in PostgreSQL with pgvector, some for everyone and some for one customer.

Needs `pip install langchain-postgres`. In a config: `retriever: pgvector_store.py:for_customer`.
"""

import os
from functools import cache
from typing import Any

from langchain_openai import OpenAIEmbeddings
from langchain_postgres import PGEngine, PGVectorStore


@cache
def store() -> Any:
    engine = PGEngine.from_connection_string(os.environ["DOCUMENTS_URL"])
    model = OpenAIEmbeddings(model="text-embedding-3-small", check_embedding_ctx_length=False)
    return PGVectorStore.create_sync(engine, model, "passages", metadata_columns=["customer"])


def for_customer(user: str) -> Any:
    only_theirs = {"customer": {"$in": [user, "everyone"]}}
    return store().as_retriever(search_kwargs={"k": 6, "filter": only_theirs})
