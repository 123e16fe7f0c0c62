"""The base of every block of settings, and the kinds of value that blocks share."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from arklex_search.errors import UnknownKeyError, unknown_name
from arklex_search.plugins import load_file

T = TypeVar("T")


class Options(BaseModel):
    """A block of a config or task file. An unknown key is an error that names the nearest one."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    shorthand: ClassVar[str | None] = None
    """The key that a bare string stands for: `- tavily` is `- name: tavily`."""

    @model_validator(mode="before")
    @classmethod
    def _read_block(cls, data: Any) -> Any:
        if isinstance(data, str | int | float) and cls.shorthand:
            return {cls.shorthand: data}
        if not isinstance(data, dict):
            return data
        data = {key: value for key, value in data.items() if key != "$schema"}
        for key in data if cls.model_config["extra"] == "forbid" else ():
            if key not in _keys(cls):
                raise UnknownKeyError(str(key), _keys(cls))
        # A key left blank takes its default.
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        schema = handler(core)
        if cls.shorthand:
            handler.resolve_ref_schema(schema)["type"] = ["object", "string"]
        return schema


@cache
def _keys(block: type[Options]) -> set[str]:
    return {field.alias or name for name, field in block.model_fields.items()}


class _OrJustOne:
    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Any:
        many = handler(core)
        return {"anyOf": [many, many["items"]]}


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    try:
        return (folder / Path(str(path).replace("\\", "/")).expanduser()).resolve()
    except RuntimeError:  # `~` before an unknown user, or a loop of links
        raise ValueError(f"{path} does not exist") from None


def _existing(path: Path) -> Path:
    with suppress(OSError):
        if path.exists():
            return path
    raise ValueError(f"{path} does not exist or cannot be reached")


def _web_address(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError("must start with http:// or https://")
    return url.strip()


def _by_language(texts: dict[str, str]) -> dict[str, str]:
    """Keyed as a message's language is found: `pt-BR` and `PT` are `pt`."""
    found: dict[str, str] = {}
    for key, text in texts.items():
        code = re.split("[-_]", key.strip().lower())[0]
        if not re.fullmatch("[a-z]{2}|default", code):
            raise ValueError(f"{key!r} is not a two-letter language code, such as en, or default")
        if found.setdefault(code, text) != text:
            raise ValueError(f"the language {code!r} has two texts; regions are not told apart")
    return found


def _imported(value: Any, info: ValidationInfo) -> Any:
    """What `file.py:name` names. A Python object stands for itself."""
    if not isinstance(value, str):
        return value
    file, _, name = value.strip().rpartition(":")
    if not file.lower().endswith(".py"):
        raise ValueError("write it as file.py:name")
    found = load_file(_existing(_beside_the_file(Path(file), info)))
    for part in name.split("."):
        if not hasattr(found, part):
            raise ValueError(unknown_name("name", part, (n for n in dir(found) if n[0] != "_")))
        found = getattr(found, part)
    return found


WORKER_ID = r"^[^\W\d][\w-]{0,63}$"
Imported = Annotated[Any, PlainValidator(_imported, json_schema_input_type=str)]
RelativePath = Annotated[Path, AfterValidator(_beside_the_file)]
ExistingPath = Annotated[RelativePath, AfterValidator(_existing)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
BaseUrl = Annotated[WebAddress, AfterValidator(lambda url: url.rstrip("/"))]
OneOrMore = Annotated[
    list[T], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v]), _OrJustOne()
]
Localized = Annotated[
    dict[str, str],
    BeforeValidator(
        lambda text: {"default": text} if type(text) is str else text,
        json_schema_input_type=str | dict[str, str],
    ),
    AfterValidator(_by_language),
]


class WorkerOptions(Options):
    """The options that every worker has."""

    id: str | None = Field(default=None, pattern=WORKER_ID)
    """What `fallback`, the planner and answers call it. By default, its class name."""
    description: str | None = None
    """What routing reads, in place of the worker's own description."""
    fallback: str | None = None
    """The worker that takes over when this one finds no evidence."""
