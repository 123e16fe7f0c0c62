"""A small sentence-embedding model, run on this machine."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from langchain_core.embeddings import Embeddings
from tokenizers import Tokenizer, Truncation

from arklex_search.errors import UsageError
from arklex_search.forking import per_process

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MOST_TOKENS = 256
_threads = per_process(
    lambda: ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "arklex-search-embed")
)


class OnnxEmbeddings(Embeddings):
    """One text a run: nothing is padded, and a vector does not depend on its batch."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        settings = Tokenizer.from_file(str(tokenizer))
        settings.padding, settings.truncation = None, Truncation(max_length=_MOST_TOKENS)
        self._tokenizer = settings.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # its own threads would not survive a fork
        self._model = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._model.get_inputs()]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(_threads().map(self.embed_query, texts))

    def embed_query(self, text: str) -> list[float]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        tokens = self._model.run(None, {name: given[name] for name in self._inputs})[0][0]
        vector: list[float] = tokens.mean(axis=0).tolist()
        return vector


@cache
def load(name: str | Path) -> OnnxEmbeddings:
    """From a folder, or by its name on the Hugging Face hub."""
    return OnnxEmbeddings(_file(name, *_WEIGHTS), _file(name, "tokenizer.json"))


def _file(model: str | Path, *names: str) -> Path:
    if isinstance(model, Path):
        found = [model / name for name in names if (model / name).is_file()]
    else:
        found = _from_hub(model, names)
    if not found:
        raise UsageError(f"{model} has no {names[-1]}")
    return found[0]


def _from_hub(model: str, names: tuple[str, ...]) -> list[Path]:
    """Once a file is in the hub's cache, no request is made."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    for name in names:
        if isinstance(cached := try_to_load_from_cache(model, name), str):
            return [Path(cached)]
    for name in names:
        try:
            with suppress(errors.RemoteEntryNotFoundError):
                return [Path(hf_hub_download(model, name))]
        except Exception as error:  # its messages run to many lines
            raise UsageError(f"{model} could not be downloaded ({type(error).__name__})") from None
    return []
