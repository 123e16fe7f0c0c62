"""JSON and YAML files as data, with errors that name the file, line and cause."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from arklex_search.errors import UsageError
from arklex_search.files.disk import MAX_BYTES, read_text
from arklex_search.files.plain_yaml import LINE_BREAK, decimal, load_yaml

MAX_DEPTH = 50
_INDENT = re.compile(r"^[ \xa0-]*(?:[\w-]+:\xa0)?", re.MULTILINE)
# What the line that a parser stopped at probably has wrong with it.
_HINTS = {
    r"^\s*```": "remove the code fence",
    r"[“”]": "use straight quotes",
    r"\\[^\"]": "in double quotes, double each backslash",
}
_JSON_HINTS = {r"^\s*[\]}]|,\s*[\]}]": "no comma before a bracket", r"(?<!:)/[/*]": "no comments"}
_YAML_HINTS = {
    r"^ *\t": "indent with spaces, not tabs",
    r": .*(?::(?: |$)|[\[{*])": "quote the text",
}


def read_data(path: Path) -> Any:
    """The content of a JSON or YAML file. A repeated key is an error."""
    text = read_text(path)
    if not text.strip():
        raise UsageError(f"{path}: the file is empty")
    text = _INDENT.sub(lambda indent: indent[0].replace("\xa0", " "), text)
    try:
        if path.suffix.lower() == ".json":
            data = json.loads(text, object_pairs_hook=unique_keys, parse_float=decimal)
        else:
            data = load_yaml(text, MAX_BYTES, MAX_DEPTH)
        check_expansion(data, MAX_BYTES, MAX_DEPTH)
    except json.JSONDecodeError as error:
        hint = _hint(text.split("\n")[error.lineno - 1], _JSON_HINTS)
        problem = f"not valid JSON: {error.msg}{hint}"
        raise UsageError(f"{path}, line {error.lineno}: {problem}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        problem = ", ".join(filter(None, [error.context, error.problem]))
        if type(error) is not yaml.MarkedYAMLError:  # the parser's own, not one of ours
            hint = _hint("".join(LINE_BREAK.split(text)[line : line + 1]), _YAML_HINTS)
            problem = f"not valid YAML: {problem}{hint}"
        raise UsageError(f"{path}, line {line + 1}: {problem}") from None
    except RecursionError:
        raise UsageError(f"{path}: nested more than {MAX_DEPTH} deep") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{path}: {error}") from None
    return data


def check_expansion(data: Any, max_size: int, max_depth: int) -> None:
    """Refuse data that is too deep, or too large once its YAML aliases are written out."""
    level, size = [data], 0
    for _ in range(max_depth + 1):
        below: list[Any] = []
        for value in level:
            size += len(value) if isinstance(value, str | list | dict) else 0
            if size > max_size:
                raise ValueError(f"larger than the limit of {max_size:,} bytes once expanded")
            if isinstance(value, list | dict):
                below += value.values() if isinstance(value, dict) else value
        if not (level := below):
            return
    raise ValueError(f"nested more than {max_depth} deep")


def _hint(line: str, hints: dict[str, str]) -> str:
    fitting = (hint for sign, hint in (_HINTS | hints).items() if re.search(sign, line[:300]))
    return next((f" ({hint})" for hint in fitting), "")


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} appears twice in one object")
        mapping[key] = value
    return mapping
