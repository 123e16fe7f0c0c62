"""Search by meaning: a tiny real ONNX model, vendors' clients on loopback, and a builder's own."""

import asyncio
import hashlib
import json
import os
import subprocess
import sys
import threading

import numpy as np
import onnx
import pytest
from langchain_core.embeddings import Embeddings

from arklex_search import Bot, UsageError
from arklex_search.documents import collection, vectors
from arklex_search.files import user_folder
from tests.loopback import Reply

MEANINGS = [("refunds", "money"), ("parking", "car"), ("breakfast", "eat")]
ASKED = "Can I have my money back?"


def vector(text):
    return [float(any(word in text.lower() for word in words)) for words in MEANINGS] + [0.1]


class Own(Embeddings):
    def __init__(self, turn=0):
        self.texts, self.turn = [], turn

    def embed_documents(self, texts):
        self.texts += [text for text in texts if "?" not in text]
        return list(map(self.embed_query, texts))

    def embed_query(self, text):
        return np.roll(vector(text), self.turn).tolist()


@pytest.fixture
def docs(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "a.txt").write_text("The refunds are paid within 30 days.")
    (folder / "b.txt").write_text("The parking is free.")
    (folder / "c.txt").write_text("The breakfast is at seven.")
    return folder


@pytest.fixture
def model_folder(tmp_path):
    """A model that looks each word's vector up."""
    known = ["[UNK]", *(word for words in MEANINGS for word in words)]
    table = onnx.numpy_helper.from_array(np.array([vector(w) for w in known], np.float32), "table")
    graph = onnx.parser.parse_graph(
        "g (int64[b, n] input_ids, int64[b, n] attention_mask) => (float[b, n, 4] out)"
        "{ out = Gather(table, input_ids) }"
    )
    graph.initializer.append(table)
    model = onnx.helper.make_model(
        graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)]
    )
    (folder := tmp_path / "model/onnx").mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    words = {
        "type": "WordLevel",
        "vocab": {w: n for n, w in enumerate(known)},
        "unk_token": "[UNK]",
    }
    settings = {"version": "1.0", "model": words, "pre_tokenizer": {"type": "Whitespace"}}
    (folder.parent / "tokenizer.json").write_text(json.dumps(settings))
    return folder.parent


def bot_over(docs, embeddings):
    worker = {"name": "RAGWorker", "docs": docs, "embeddings": embeddings}
    return Bot({"model": "extractive", "workers": [worker]})


def found(bot, question=ASKED):
    return [source.url for source in bot.ask(question).sources]


def test_a_model_in_a_folder_finds_what_keywords_cannot(docs, model_folder):
    assert (bot := bot_over(docs, model_folder)).prepare() == []
    assert found(bot)[0] == "docs/a.txt"
    assert found(bot_over(docs, "none")) == []


def test_the_default_model_is_fetched_from_its_hub_once(docs, model_folder, serve, tmp_path):
    def hub(request):
        path = model_folder / request.path.partition("/resolve/main/")[2]
        if not path.is_file():
            return Reply(status=404, headers={"X-Error-Code": "EntryNotFound"})
        tag = hashlib.sha256(path.read_bytes()).hexdigest()
        return Reply(path.read_bytes(), headers={"X-Repo-Commit": "a" * 40, "ETag": f'"{tag}"'})

    server, config = serve(hub), tmp_path / "bot.yaml"
    config.write_text("workers: [{name: RAGWorker, docs: docs}]")
    hub_settings = {
        "HF_ENDPOINT": server.url,
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_OFFLINE": "0",
    }
    command = [sys.executable, "-m", "arklex_search", "ask", "--json", "--config", config, ASKED]
    for fetches in (True, False):
        server.requests.clear()
        run = subprocess.run(command, env=os.environ | hub_settings, capture_output=True, text=True)
        assert "docs/a.txt" in run.stdout and "keywords" not in run.stderr
        assert bool(server.requests) == fetches


@pytest.mark.skipif(
    not os.environ.get("TEST_EMBEDDINGS"), reason="set it to the real model's folder"
)
def test_the_real_model_reads_a_paraphrase(docs):
    (bot := bot_over(docs, os.environ["TEST_EMBEDDINGS"])).prepare()
    assert found(bot, "I want to be reimbursed")[0] == "docs/a.txt"
    assert found(bot, "Where do I leave my vehicle?")[0] == "docs/b.txt"


@pytest.mark.parametrize("cause", ["[documents]", "could not be downloaded", "only English"])
def test_without_vectors_keywords_work_and_one_notice_says_why(docs, monkeypatch, caplog, cause):
    if cause == "[documents]":
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    elif cause == "only English":
        for name in "defg":
            (docs / f"{name}.txt").write_text("Das Hotel ist in der Stadt und hat eine Sauna.")
    (notice,) = (bot := bot_over(docs, "local:no/such" if "down" in cause else "local")).prepare()
    assert "keywords alone" in notice and cause in notice
    answer = bot.ask("Is parking free?")
    assert (answer.status, answer.warnings, caplog.messages) == ("answered", [], [])


@pytest.mark.parametrize("vendor", ["openai", "ollama"])
def test_a_vendors_model_is_used_only_when_named(docs, serve, vendor, monkeypatch):
    def respond(request):
        made = list(map(vector, request.json["input"]))
        data = [{"index": n, "embedding": each} for n, each in enumerate(made)]
        return {"model": "small", "data": data, "embeddings": made}

    server = serve(respond)
    monkeypatch.setenv("MY_KEY", "secret-key")
    bot = bot_over(
        docs, {"name": f"{vendor}:small", "base_url": server.url, "api_key_env": "MY_KEY"}
    )
    assert bot.prepare() == [] and found(bot)[0] == "docs/a.txt"
    assert server.requests[0].headers["Authorization"] == "Bearer secret-key"

    server.respond = lambda request: Reply({"error": "no such key: secret-key"}, 401)
    answer = bot.ask("Is parking free?")
    assert answer.status == "answered" and "keywords alone" in answer.warnings[0]
    (notice,) = bot_over(docs, bot.config.workers[0].embeddings).prepare()
    assert "keywords alone" in notice and "secret-key" not in notice


def test_each_text_is_embedded_once_until_the_model_changes(docs):
    bot_over(docs, Own()).prepare()
    (docs / "b.txt").write_text("The parking costs 5 euros.")
    (docs / "a.txt").touch()
    bot_over(docs, same := Own()).prepare()
    assert same.texts == ["b\nThe parking costs 5 euros."]
    bot_over([docs / "a.txt", docs / "b.txt"], another_list := Own()).prepare()
    assert another_list.texts == []
    (bot := bot_over(docs, other := Own(turn=1))).prepare()
    assert len(other.texts) == 3 and found(bot)[0] == "docs/a.txt"


def test_a_damaged_index_of_another_list_costs_nothing(docs):
    (user_folder("cache") / "other.sqlite").write_bytes(b"x" * 5000)
    assert (bot := bot_over(docs, Own())).prepare() == []
    assert found(bot)[0] == "docs/a.txt"


async def test_keywords_answer_meanwhile_and_interrupted_work_is_kept(docs, monkeypatch):
    monkeypatch.setattr(vectors, "_BATCH", 1)
    monkeypatch.setattr(collection, "_PATIENCE_SECONDS", 0)
    stalled = threading.Event()

    class Stalling(Own):
        async def aembed_documents(self, texts):
            if self.texts:
                stalled.set()
                await asyncio.Event().wait()
            return self.embed_documents(texts)

    await (bot := bot_over(docs, Stalling())).aprepare(wait=False)
    await asyncio.to_thread(stalled.wait, 20)
    answer = await bot.aask("Is parking free?")
    assert answer.status == "answered" and "still being made" in answer.warnings[0]
    await bot.aclose()

    steps = []
    await bot_over(docs, rest := Own()).aprepare(lambda *step: steps.append(step))
    assert len(rest.texts) == 2 and steps[-1] == ("Embedding passages", 2, 2)


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        ("lokal", "there is no folder lokal; write local"),
        ("anthropic:claude", "openai:MODEL"),
        ({"name": "local"}, "take settings"),
        (3, "write local"),
        ("openai:small", "needs a key"),
    ],
)
def test_a_bad_setting_is_a_clear_error(docs, value, problem):
    with pytest.raises(UsageError, match=problem):
        bot_over(docs, value).prepare()
