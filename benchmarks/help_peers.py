"""LlamaIndex's and Haystack's retrieval, run by `help_centres` in an environment that has them.

Both get our embedding model, and show as many words as we did. Their chat set-ups rewrite only
follow-ups, for which they get the recorded queries. Other rows give them those for every question.
"""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from haystack import Document
from haystack.components.joiners import DocumentJoiner
from haystack.components.preprocessors import DocumentSplitter
from haystack.components.retrievers.in_memory import (
    InMemoryBM25Retriever,
    InMemoryEmbeddingRetriever,
)
from haystack.document_stores.in_memory import InMemoryDocumentStore
from huggingface_hub import hf_hub_download
from llama_index.core import SimpleDirectoryReader, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.node_parser import SentenceSplitter
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
settings = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
settings.padding, settings.truncation = None, Truncation(max_length=256)
tokenizer = settings.compile()


@cache
def embed(text):
    ids = np.array([tokenizer.encode(text).ids], np.int64)
    given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    vector = session.run(None, given)[0][0].mean(axis=0)
    return (vector / np.linalg.norm(vector)).tolist()


class Embedding(BaseEmbedding):
    def _get_query_embedding(self, query):
        return embed(query)

    async def _aget_query_embedding(self, query):
        return embed(query)

    _get_text_embedding = _get_query_embedding


@cache
def llama_index(folder, chunk_size):
    documents = SimpleDirectoryReader(folder, recursive=True).load_data()
    splitter = SentenceSplitter(chunk_size=chunk_size, chunk_overlap=chunk_size // 5)
    index = VectorStoreIndex.from_documents(
        documents, embed_model=Embedding(), transformations=[splitter]
    )
    retriever = index.as_retriever(similarity_top_k=20)
    return lambda query: [node.text for node in retriever.retrieve(query)]


@cache
def haystack(folder, hybrid):
    pages = [Document(content=path.read_text("utf-8")) for path in sorted(folder.rglob("*.md"))]
    pieces = DocumentSplitter(split_by="word", split_length=200).run(pages)["documents"]
    store = InMemoryDocumentStore()
    embedded = {p.content: Document(content=p.content, embedding=embed(p.content)) for p in pieces}
    store.write_documents(list(embedded.values()))
    by_meaning = InMemoryEmbeddingRetriever(store, top_k=20)
    by_words = InMemoryBM25Retriever(store, top_k=20)
    joiner = DocumentJoiner(join_mode="reciprocal_rank_fusion")

    def find(query):
        lists = [by_meaning.run(embed(query))["documents"]]
        lists += [by_words.run(query)["documents"]] if hybrid else []
        return [each.content for each in joiner.run(lists)["documents"]]

    return find


SETUPS = {
    "LlamaIndex, 1,024-token chunks": (llama_index, 1024),
    "LlamaIndex, 256-token chunks": (llama_index, 256),
    "Haystack, embeddings": (haystack, False),
    "Haystack, hybrid": (haystack, True),
}


def shown(build, setting, question, rewrites):
    find = build(Path(sys.argv[1], question["centre"]), setting)
    queries = question["queries"] if rewrites or question["history"] else [question["question"]]
    words = question["words"] // len(queries)
    return "\n".join(" ".join(" ".join(find(query)).split()[:words]) for query in queries)


if __name__ == "__main__":
    questions = json.load(sys.stdin)
    results = {
        name + ", rewritten" * rewrites: [shown(*setup, each, rewrites) for each in questions]
        for rewrites in (False, True)
        for name, setup in SETUPS.items()
    }
    json.dump(results, sys.stdout)
