"""From `provider:model` to a LangChain client."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

from arklex_search.config.bot import ModelConfig
from arklex_search.errors import UsageError, keep_secret, require_extra, unknown_name
from arklex_search.files import Environment, ca_bundle, may_have_key
from arklex_search.models.model import Model

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel

EXTRACTIVE = "extractive"
_NO_KEY = "none"  # a local server takes any, and a client given none would look for its own


@dataclass(frozen=True)
class Vendor:
    package: str
    client: str
    url: str
    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    default_model: str | None
    # Retries are off in every client, because the turn decides what it has time for.
    settings: Callable[[str, float], dict[str, Any]]


VENDORS = {
    "openai": Vendor(
        "langchain_openai",
        "arklex_search.models.openai.ChatOpenAI",
        "https://api.openai.com/v1",
        ("OPENAI_API_BASE", "OPENAI_BASE_URL"),
        ("OPENAI_API_KEY",),
        "gpt-5.4-mini",
        lambda key, timeout: {
            "api_key": key,
            "timeout": timeout,
            "max_retries": 0,
            "stream_usage": True,
            "stream_chunk_timeout": None,
        },
    ),
    "anthropic": Vendor(
        "langchain_anthropic",
        "langchain_anthropic.ChatAnthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"),
        ("ANTHROPIC_API_KEY",),
        "claude-haiku-5-5",
        lambda key, timeout: {
            "api_key": key,
            "timeout": timeout,
            "max_retries": 0,
            "max_tokens": 8192,
        },
    ),
    "gemini": Vendor(
        "langchain_google_genai",
        "arklex_search.models.gemini.ChatGoogleGenerativeAI",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL",),
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "gemini-3.8-flash",
        lambda key, timeout: {
            "api_key": key,
            "timeout": max(timeout, 10),  # the API refuses a shorter deadline
            "max_retries": 1,  # counts attempts
        },
    ),
    "ollama": Vendor(
        "langchain_ollama",
        "arklex_search.models.ollama.ChatOllama",
        "https://ollama.com",
        ("OLLAMA_HOST",),
        ("OLLAMA_API_KEY",),
        None,
        lambda key, timeout: {
            "client_kwargs": {"timeout": timeout, "headers": {"Authorization": f"Bearer {key}"}},
            "num_ctx": 8192,  # the server's usual 4,096 is less than our limits allow a prompt
        },
    ),
}
EMBEDDING_CLIENTS = {"openai": "OpenAIEmbeddings", "ollama": "OllamaEmbeddings"}
_EMBEDDING_SETTINGS = {"api_key", "timeout", "client_kwargs"}
_ALIASES = {"google_genai": "gemini", "google": "gemini"}
_LOCAL_OLLAMA = "http://127.0.0.1:11434"
# These may reject a temperature. Open models take one, and at their servers' default they invent.
_HOSTED = re.compile(r"gpt-\d|\bo\d|claude|gemini|\.azure\.", re.IGNORECASE)
_THINKING_GEMINI = re.compile(r"gemini-(?:[3-9]|flash-latest|pro-latest)(?!.*(?:lite|image))")
_THINKING_OPTION = re.compile("thinking|reasoning|effort|output_config")


def default_model(environment: Environment) -> ModelConfig:
    """The model whose key is set, or else none."""
    for name, vendor in VENDORS.items():
        if vendor.default_model and any(map(environment.get, vendor.key_variables)):
            return ModelConfig(name=f"{name}:{vendor.default_model}")
    return ModelConfig(name=EXTRACTIVE)


def configured_model(config: ModelConfig, environment: Environment) -> Model:
    """The name, extra and key are checked now. The slow import waits for the first use."""
    provider, _, name = (part.strip() for part in config.name.partition(":"))
    if not name:
        raise UsageError(f"write the model as provider:model, such as openai:{config.name}")
    provider = _ALIASES.get(provider.lower(), provider.lower())
    if provider not in VENDORS:
        raise UsageError(unknown_name("model provider", provider, VENDORS))
    vendor = VENDORS[provider]
    require_extra(provider, vendor.package, config.name)

    base_url = config.options.get("base_url") or config.base_url
    key, key_hint = _key(config, vendor, base_url, environment)
    # Ollama says nothing while it loads the model and reads the prompt.
    timeout = config.timeout or (60 if provider == "ollama" else 30)
    settings = vendor.settings(key, timeout) | {"model": name, "require_finish_signal": True}
    if url := base_url or _url_in(environment, provider):
        settings["base_url"] = url
    is_open = (base_url or provider == "ollama") and "temperature" not in config.options
    if is_open and not _HOSTED.search(f"{name} {urlsplit(base_url or '').hostname}"):
        settings["temperature"] = 0

    def build() -> "BaseChatModel":
        module, _, kind = vendor.client.rpartition(".")
        client: Callable[..., BaseChatModel] = getattr(import_module(module), kind)
        if bundle := ca_bundle():
            os.environ["SSL_CERT_FILE"] = bundle  # the only name that the vendors' clients read
        try:
            llm = client(**settings | config.options)
        except (TypeError, ValueError) as error:
            raise UsageError(f"{config.name} cannot be set up: {error}") from None
        if any(map(_THINKING_OPTION.search, config.options)):
            return llm
        return llm.model_copy(update=_least_thinking(provider, name, llm))

    return Model(config.name, build, timeout, key_hint, owned=True)


def _key(
    config: ModelConfig, vendor: Vendor, base_url: str | None, environment: Environment
) -> tuple[str, str]:
    """The key to send, and what to tell the builder if it is refused."""
    variables = (config.api_key_env,) if config.api_key_env else vendor.key_variables
    variable = next(filter(environment.get, variables), None)
    if base_url and not config.api_key_env and not may_have_key(base_url, vendor.url):
        return _NO_KEY, "name its variable in api_key_env, since base_url is not the vendor's"
    if not variable and (config.api_key_env or (vendor.default_model and not base_url)):
        raise UsageError(f"{config.name} needs a key: set {variables[0]} in .env or the shell")
    keep_secret("key", key := environment.get(variable) if variable else _NO_KEY)
    return key, f"check {variable or variables[0]}"


def _url_in(environment: Environment, provider: str) -> str | None:
    """The address that the bot's variables give. The client must not read another bot's."""
    vendor = VENDORS[provider]
    if not any(os.environ.get(name) or environment.get(name) for name in vendor.url_variables):
        return None
    usual = _LOCAL_OLLAMA if provider == "ollama" else vendor.url
    return next(filter(None, map(environment.get, vendor.url_variables)), usual)


def _least_thinking(provider: str, name: str, llm: "BaseChatModel") -> dict[str, Any]:
    """Answering from passages needs little thought, and the reader waits for all of it."""
    if provider == "ollama":
        return {"reasoning": "low" if "gpt-oss" in name else False}
    levels: Any = (llm.profile or {}).get("reasoning_effort_levels") or ()
    if (provider == "anthropic" and "low" in levels) or (
        provider == "gemini" and _THINKING_GEMINI.search(name)
    ):
        return {"reasoning_effort": "low"}
    return {}


def configured_embeddings(
    config: ModelConfig, environment: Environment
) -> Callable[[], "Embeddings"]:
    """A vendor's embedding model, under the same rules for keys and addresses as a chat model."""
    provider, _, name = (part.strip() for part in config.name.partition(":"))
    vendor = VENDORS[provider := provider.lower()]
    require_extra(provider, vendor.package, config.name)
    base_url = config.options.get("base_url") or config.base_url
    key, _ = _key(config, vendor, base_url, environment)
    settings = vendor.settings(key, config.timeout or 60)
    settings = {kept: settings[kept] for kept in settings.keys() & _EMBEDDING_SETTINGS}
    if provider == "openai":  # or it would download a tokenizer, and send tokens in place of text
        settings["check_embedding_ctx_length"] = False
    if url := base_url or _url_in(environment, provider):
        settings["base_url"] = url

    def build() -> "Embeddings":
        kind = getattr(import_module(vendor.package), EMBEDDING_CLIENTS[provider])
        return cast("Embeddings", kind(model=name, **settings | config.options))

    return build
