"""The `embeddings` option: from what a builder writes to a LangChain embedding model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import PlainValidator, TypeAdapter, ValidationInfo

from arklex_search.config.bot import ModelConfig
from arklex_search.config.options import ExistingPath, Imported
from arklex_search.files import Environment
from arklex_search.models.vendors import EMBEDDING_CLIENTS, configured_embeddings

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

DEFAULT = "local"
ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
_FORMS = "write local, none, a model's folder, openai:MODEL, ollama:MODEL or file.py:name"


def _parsed(value: Any, info: ValidationInfo) -> Any:
    """`none`, `local`, `local:OWNER/MODEL`, a folder, a vendor's model or a builder's object."""
    if isinstance(value, str | Path) and ".py:" not in str(value):
        kind, _, rest = (part.strip() for part in str(value).partition(":"))
        if kind.lower() in ("none", "local"):
            return f"{kind.lower()}:{rest}".removesuffix(":")
        if not (rest and kind.lower() in EMBEDDING_CLIENTS):
            try:
                return TypeAdapter(ExistingPath).validate_python(value, context=info.context)
            except ValueError:
                raise ValueError(f"there is no folder {value}; {_FORMS}") from None
        value = {"name": value}
    if isinstance(value, dict):
        config = ModelConfig.model_validate(value)
        if config.name.partition(":")[0].strip().lower() not in EMBEDDING_CLIENTS:
            raise ValueError("only openai:MODEL and ollama:MODEL take settings")
        return config
    own = TypeAdapter(Imported).validate_python(value, context=info.context)
    if not (callable(own) or hasattr(own, "aembed_query")):
        raise ValueError(_FORMS)
    return own


EmbeddingsOption = Annotated[Any, PlainValidator(_parsed, json_schema_input_type=str | ModelConfig)]


def loader(option: Any, environment: Environment) -> Callable[[], "Embeddings"]:
    """Keys are checked now. Imports and downloads wait for the call, which blocks."""
    if isinstance(option, ModelConfig):
        return configured_embeddings(option, environment)
    if isinstance(option, str | Path):
        name = option if isinstance(option, Path) else option.partition(":")[2] or ENGLISH_MODEL
        return partial(_local, name)
    return lambda: option() if callable(option) else option


def _local(name: str | Path) -> "Embeddings":
    from arklex_search.documents.onnx_model import load

    return load(name)
