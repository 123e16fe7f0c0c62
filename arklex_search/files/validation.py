"""Data as settings, with errors that name the place in the file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from arklex_search.errors import UnknownKeyError, UsageError
from arklex_search.files.disk import MAX_BYTES, read_text

Model = TypeVar("Model", bound=BaseModel)
Place = Sequence[str | int]


def validate(model: type[Model], data: Any, path: Path | None, within: Place = ()) -> Model:
    """`data`, found at `within` in the file `path`, as `model`. Paths are relative to the file."""
    try:
        return model.model_validate(data, context={"folder": path.parent if path else Path()})
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:10]:
            cause = problem.get("ctx", {}).get("error")
            key = cause.key if isinstance(cause, UnknownKeyError) else ""
            where = locate(path, [*within, *problem["loc"]], key)
            problems.append(f"{where}: {_plain(problem['msg'])}")
        raise UsageError("\n".join(problems)) from None


def locate(path: Path | None, place: Place, key: str = "") -> str:
    """A place in a file, as `bot.yaml, line 3: workers[0]`. The line is `key`'s, if it has one."""
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    line = ""
    if path and path.suffix.lower() in (".yaml", ".yml"):
        with suppress(UsageError, yaml.YAMLError):
            node = _nodes(read_text(path, MAX_BYTES // 10))  # a huge file is not parsed again
            for step in [*place, key]:
                below = {}
                if isinstance(node, yaml.MappingNode):
                    below = {str(name.value): (name, value) for name, value in node.value}
                elif isinstance(node, yaml.SequenceNode):
                    below = {str(n): (item, item) for n, item in enumerate(node.value)}
                if str(step) in below:  # it is not where a single item stands for a list
                    start, node = below[str(step)]
                    line = f", line {start.start_mark.line + 1}"
    return ": ".join(filter(None, [f"{path or 'config'}{line}", steps.lstrip(".")]))


@lru_cache(maxsize=1)
def _nodes(text: str) -> Any:
    return yaml.compose(text, yaml.CSafeLoader)


def _plain(message: str) -> str:
    message = re.sub(r"a valid dictionary( or instance of \w+)?", "keys with values", message)
    return message.removeprefix("Value error, ")
