"""One set-up of `benchmarks.speed.documents`, which sends it a JSON request on each line.

A set-up takes the model's folder and gives a function that indexes a folder of pages. That in turn
gives a function from a question to its passages. The peers keep their indexes in memory.
"""

import json
import os
import sys
import tempfile
import time
from functools import partial
from importlib.metadata import distributions
from pathlib import Path

import onnxruntime

MODEL = "local/all-MiniLM-L6-v2"


def ours(model):
    from arklex_search import Bot, loop
    from arklex_search.documents.retrieval import Wording, retrieve

    def index(folder):
        os.environ["ARKLEX_SEARCH_HOME"] = tempfile.mkdtemp(dir=model.parent)  # no vector is reused
        worker = {"name": "RAGWorker", "docs": folder, "embeddings": model}
        bot = Bot({"model": "extractive", "workers": [worker]})
        if notices := [notice for notice in bot.prepare() if "keywords alone" in notice]:
            raise RuntimeError(notices)
        search = bot.workers["RAGWorker"].collection.search
        find = partial(retrieve, history=[], max_tokens=1200)  # as a turn does
        return lambda question: loop.run(search([Wording(question, 1)], None, find))

    return index


def register_with_fastembed():
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), 384, "onnx/model_quantized.onnx"
    )


def llama(model, **chunks):
    from llama_index.core import SimpleDirectoryReader, VectorStoreIndex
    from llama_index.core.node_parser import SentenceSplitter
    from llama_index.embeddings.fastembed import FastEmbedEmbedding

    register_with_fastembed()
    embedding = FastEmbedEmbedding(MODEL, specific_model_path=str(model))

    def index(folder):
        documents = SimpleDirectoryReader(folder, recursive=True).load_data()
        made = VectorStoreIndex.from_documents(
            documents, embed_model=embedding, transformations=[SentenceSplitter(**chunks)]
        )
        return made.as_retriever(similarity_top_k=5).retrieve

    return index


def haystack(model):
    os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
    from haystack.components.converters import TextFileToDocument
    from haystack.components.preprocessors import DocumentSplitter
    from haystack.components.retrievers.in_memory import InMemoryEmbeddingRetriever
    from haystack.document_stores.in_memory import InMemoryDocumentStore
    from haystack_integrations.components.embedders import fastembed

    register_with_fastembed()
    settings = {"progress_bar": False, "model_kwargs": {"specific_model_path": str(model)}}
    for_pages = fastembed.FastembedDocumentEmbedder(MODEL, **settings)
    for_questions = fastembed.FastembedTextEmbedder(MODEL, **settings)

    def index(folder):
        documents = TextFileToDocument().run(sorted(folder.rglob("*.md")))["documents"]
        chunks = DocumentSplitter().run(documents)["documents"]
        store = InMemoryDocumentStore()
        store.write_documents(for_pages.run(chunks)["documents"])
        retriever = InMemoryEmbeddingRetriever(store, top_k=5)
        return lambda question: retriever.run(for_questions.run(question)["embedding"])["documents"]

    return index


SETUPS = {
    "ours": ours,
    "llama": llama,
    "llama_256": partial(llama, chunk_size=256, chunk_overlap=0),
    "haystack": haystack,
}


class Driver:
    def __init__(self, setup, model):
        self._inputs, run = [], onnxruntime.InferenceSession.run

        def recording(session, outputs, given, *rest):
            self._inputs.append(given)
            return run(session, outputs, given, *rest)

        onnxruntime.InferenceSession.run = recording
        self._index = SETUPS[setup](Path(model))

    def index(self, folder):
        self._inputs.clear()
        self._find = self._index(Path(folder))

    def embedded(self):
        """The tokens of each text that the model has read, without padding."""
        return [
            ids[mask == 1].tolist()
            for given in self._inputs
            for ids, mask in zip(given["input_ids"], given["attention_mask"], strict=True)
        ]

    def query(self, questions):
        wall, cpu = [], time.process_time()
        for question in questions:
            start = time.perf_counter()
            self._find(question)
            wall.append(time.perf_counter() - start)
        return {"wall": wall, "cpu": time.process_time() - cpu}

    def versions(self):
        named = ("llama-index-core", "haystack-ai", "fastembed", "onnxruntime")
        return ", ".join(
            sorted(f"{d.name} {d.version}" for d in distributions() if d.name in named)
        )


if __name__ == "__main__":
    replies, sys.stdout = sys.stdout, sys.stderr
    driver = Driver(*sys.argv[1:])
    for line in sys.stdin:
        method, *given = json.loads(line)
        print(json.dumps(getattr(driver, method)(*given)), file=replies, flush=True)
