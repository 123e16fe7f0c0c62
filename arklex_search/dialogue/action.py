"""A builder's function as an action: its parameters, their checks, and its words."""

import asyncio
import inspect
import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Annotated, Any, get_type_hints

import pydantic
from pydantic import AfterValidator, ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from arklex_search.config.options import Imported
from arklex_search.core.turn import Turn
from arklex_search.language import replies
from arklex_search.language.dates import parse_date
from arklex_search.language.terms import terms, words
from arklex_search.language.topic import subjects
from arklex_search.text.plain import one_line

_SUPPLIED = ("user", "idempotency_key")
_LONGEST_VALUE = 2000
_TIMES = {"date": "YYYY-MM-DD", "date-time": "YYYY-MM-DD HH:MM", "time": "HH:MM"}
_HINTS = _TIMES | {"boolean": "yes/no"}
_AS_TYPED = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False)


class Rejected(Exception):
    """Raise it from an action that has changed nothing. With a `field`, that is asked again."""

    def __init__(self, reason: str, field: str | None = None) -> None:
        super().__init__(reason)
        self.field = field


class Field:
    """A parameter that the user gives. Its values are kept in a JSON form."""

    def __init__(self, parameter: inspect.Parameter, hint: Any) -> None:
        self.name, self.label = parameter.name, parameter.name.replace("_", " ").strip()
        self.required, self.default = parameter.default is parameter.empty, parameter.default
        if isinstance(info := self.default, FieldInfo):  # as in `count: int = Field(1, ge=1)`
            self.required = info.is_required()
            self.default = info.get_default(call_default_factory=True)
            hint = Annotated[hint, pydantic.Field(description=info.description), *info.metadata]
        self._adapter = TypeAdapter[Any](list[hint], config=_AS_TYPED)  # a bare model takes none
        whole = self._adapter.json_schema()
        if "writeOnly" in str(whole):
            raise ValueError(f"{self.name} is a secret, but values are shown and stored")
        self.schema: dict[str, Any] = _inlined(whole["items"], whole.get("$defs", {}))
        form = next(iter(self.schema.get("anyOf", [])), {}) | self.schema
        self.kind: str = form.get("format") or form.get("type", "")
        self.choices: list[Any] = form.get("enum", [])
        self.takes_any_text = self.kind == "string" and not (self.choices or "pattern" in form)

    def value(self, kept: Any) -> Any:
        """As the function gets it."""
        return self._adapter.validate_python([kept])[0]

    def shown(self, kept: Any) -> Any:
        return self._adapter.dump_python([self.value(kept)], mode="json")[0]

    def checked(self, given: Any) -> Any:
        """The form to keep. Raises `Rejected`. 0 and false are values."""
        is_flag = isinstance(given, bool) and self.kind in ("integer", "number")
        is_timestamp = self.kind in _TIMES and re.fullmatch(r"[\d.]+", str(given))
        if given == "" or is_flag or is_timestamp or len(str(given)) > _LONGEST_VALUE:
            raise Rejected("", self.name)
        try:
            value, tidied = self.value(given), self.shown(given)
        except ValidationError as error:
            problem = error.errors()[0]
            worded = not re.search("pattern|parsing|_type", problem["type"])  # for a customer
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".") + "."
            raise Rejected(reason * worded, self.name) from None
        with suppress(ValidationError):  # a validator that converts must not convert twice
            if self.value(tidied) == value:
                return tidied
        return given

    def read(self, message: str, turn: Turn) -> Any:
        """The value in a reply, without a model: all of it, or the one part that fits."""
        whole: Any = replies.bare_value(message)
        parts: list[Any] = replies.figures_in(message) * replies.has_plain_value(message)
        if self.kind == "boolean":
            parts = [True] * replies.is_clear_yes(message) + [False] * replies.is_no(message)
        elif self.choices:
            said = f" {' '.join(words(message))} " * replies.has_plain_value(message)
            parts = [each for each in self.choices if f" {' '.join(words(str(each)))} " in said]
        elif self.kind == "date":
            whole, parts = str(parse_date(whole, turn.today) or ""), []
        elif self.kind == "array":
            whole, parts = re.split(r"\s*[,;\n]\s*", whole), []
        try:
            return self.checked(whole)
        except Rejected:
            if len(parts) != 1:
                raise
        return self.checked(parts[0])

    def question(self, turn: Turn) -> str:
        """A description that is a question is asked as it is."""
        about = self.schema.get("description") or ", ".join(map(str, self.choices))
        if "?" in about:
            return str(about)
        about = about or _HINTS.get(self.kind)
        name = f"{self.label} ({about.rstrip('.')})" if about else self.label
        return turn.phrase("ask_value").replace("{name}", name)


class Action:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not (inspect.isroutine(function) and (about := inspect.getdoc(function))):
            raise ValueError("an action is a function with a docstring, which the user is shown")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise ValueError(f"{function.__name__} must return its result, not yield it")
        self.function, self.name = function, function.__name__
        self.purpose = one_line(re.split(r"\n\s*(?:\n|:|\w+:\n)", about)[0])
        self.doing = self.name.replace("_", " ")
        named, described = terms(self.doing), terms(self.purpose)
        self.verbs, self.objects = {*named[:1], *described[:1]}, {*named[1:], *described[1:]}
        self._parameters = inspect.signature(function).parameters
        self.fields: dict[str, Field] = {}
        try:
            hints = get_type_hints(function, include_extras=True)
            for name, parameter in self._parameters.items():
                if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                    raise ValueError(f"{self.name}: {name} must be a plain, named parameter")
                if name not in _SUPPLIED:
                    self.fields[name] = Field(parameter, hints[name])
        except (KeyError, NameError, PydanticUserError) as error:
            cause = str(error).partition("\n")[0][:100]
            raise ValueError(
                f"{self.name}: each parameter needs a type that JSON can hold: {cause}"
            ) from None
        self.schema = {name: field.schema for name, field in self.fields.items()}
        user = self._parameters.get("user")
        self.needs_user = user is not None and user.default is user.empty

    def shown(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Every value that the function would get, defaults included, in its order."""
        return {
            name: field.shown(values[name])
            if name in values
            else to_jsonable_python(field.default, fallback=str)
            for name, field in self.fields.items()
            if name in values or field.default is not None
        }

    def summary(self, shown: Mapping[str, Any]) -> str:
        lines = (f"- {name.replace('_', ' ').strip()}: `{_inert(shown[name])}`" for name in shown)
        return "\n".join([self.purpose, *lines])

    async def run(self, values: Mapping[str, Any], user: str | None, key: str) -> Any:
        given = {
            n: f.value(values[n]) if n in values else f.default for n, f in self.fields.items()
        }
        supplied = zip(_SUPPLIED, (user, key), strict=True)
        given |= {name: value for name, value in supplied if name in self._parameters}
        result = await asyncio.to_thread(self.function, **given)
        return await result if inspect.isawaitable(result) else result


def requested(actions: Collection[Action], message: str) -> dict[Action, int]:
    """The actions that the message plainly asks for, each with how many of its words it uses."""
    asked: dict[Action, int] = {}
    for clause in re.split(r"[.,;!?](?!\w)| and ", message[:400]):
        verb, _, rest = replies.request_in(clause).partition(" ")
        verbs, said = terms(verb), terms(f"{verb} {rest}")
        is_bare = not subjects(rest) or (replies.figures_in(clause) and len(said) < 4)
        for action in () if replies.denies(clause) else actions:
            shared = len(action.objects.intersection(said))
            if action.verbs.intersection(verbs) and (shared or is_bare):
                asked[action] = max(shared, asked.get(action, 0))
    return asked


def _inlined(schema: Any, definitions: Mapping[str, Any], depth: int = 0) -> Any:
    """Without references, titles and the docstrings of classes, none of which are for the user."""
    if isinstance(schema, list):
        return [_inlined(each, definitions, depth) for each in schema]
    if not isinstance(schema, dict):
        return schema
    target = definitions.get(str(schema.get("$ref")).rpartition("/")[2], {}) if depth < 5 else {}
    whole = {key: target[key] for key in target if key not in ("title", "description")} | schema
    return {
        k: _inlined(v, definitions, depth + bool(target)) for k, v in whole.items() if k != "$ref"
    }


def _inert(value: Any) -> str:
    """Nothing in it can end its code span, start a line or hide."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = ("yes" if value else "no") if isinstance(value, bool) else text
    return "".join(c if c.isprintable() and c != "`" else f"\\u{ord(c):04x}" for c in text)


ActionOption = Annotated[Imported, AfterValidator(Action)]
