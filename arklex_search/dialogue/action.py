"""A builder's function as an action: its parameters, their checks, and its words."""

import asyncio
import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, get_type_hints

from pydantic import AfterValidator, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from arklex_search.config.options import Imported
from arklex_search.core.turn import Turn
from arklex_search.language import replies
from arklex_search.language.dates import parse_date
from arklex_search.language.terms import terms, words
from arklex_search.text.plain import one_line

_SUPPLIED = ("user", "idempotency_key")
_LONGEST_VALUE = 2000
_AS_TYPED = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False)


class Rejected(Exception):
    """Raise it from an action that has changed nothing. With a `field`, that is asked again."""

    def __init__(self, reason: str, field: str | None = None) -> None:
        super().__init__(reason)
        self.field = field


class Field:
    """A parameter that the user gives. Its values are kept in their JSON form."""

    def __init__(self, parameter: inspect.Parameter, hint: Any) -> None:
        self.name, self.label = parameter.name, parameter.name.replace("_", " ").strip()
        self.required, self.default = parameter.default is parameter.empty, parameter.default
        self.type = TypeAdapter[Any](list[hint], config=_AS_TYPED)  # a bare model takes no config
        whole = self.type.json_schema()
        self.schema: dict[str, Any] = whole["items"]
        for name, definition in whole.get("$defs", {}).items():
            if self.schema.get("$ref") == f"#/$defs/{name}":
                self.schema = {
                    k: v
                    for k, v in (definition | {"description": ""} | self.schema).items()
                    if v and k not in ("$ref", "title")
                }
        self.kind = next(iter(self.schema.get("anyOf", [])), {}) | self.schema
        self.takes_any_text = self.kind.get("type") == "string" and not {
            "enum",
            "pattern",
            "format",
        } & {*self.kind}

    def checked(self, value: Any) -> Any:
        """Raises `Rejected`. 0 and false are values."""
        if value == "" or len(str(value)) > _LONGEST_VALUE:
            raise Rejected("", self.name)
        if isinstance(value, bool) and self.kind.get("type") in ("integer", "number"):
            raise Rejected("", self.name)
        try:
            return self.type.dump_python(self.type.validate_python([value]), mode="json")[0]
        except ValidationError as error:
            problem = error.errors()[0]
            worded = not re.search("pattern|parsing|_type", problem["type"])  # for a customer
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".") + "."
            raise Rejected(reason * worded, self.name) from None

    def read(self, message: str, turn: Turn) -> Any:
        """The value in a reply, without a model: all of it, or the one part that fits."""
        parts: list[Any] = replies.figures_in(message)
        if self.kind.get("type") == "boolean":
            parts = [True] * replies.is_clear_yes(message) + [False] * replies.is_no(message)
        elif choices := self.kind.get("enum"):
            said = f" {' '.join(words(message))} "
            parts = [each for each in choices if f" {' '.join(words(str(each)))} " in said]
        elif self.kind.get("format") == "date":  # a bare number would pass for a timestamp
            return self.checked(parse_date(replies.bare_value(message), turn.today) or "")
        try:
            return self.checked(replies.bare_value(message))
        except Rejected:
            if len(parts) != 1:
                raise
        return self.checked(parts[0])

    def question(self, turn: Turn) -> str:
        """A description that is a question is asked as it is."""
        about = self.schema.get("description") or ", ".join(map(str, self.kind.get("enum", [])))
        if "?" in about:
            return str(about)
        hints = {"boolean": "yes/no", "date": "YYYY-MM-DD"}
        about = about or hints.get(self.kind.get("format") or self.kind.get("type", ""))
        name = f"{self.label} ({about.rstrip('.')})" if about else self.label
        return turn.phrase("ask_value").replace("{name}", name)


class Action:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not (inspect.isroutine(function) and (about := inspect.getdoc(function))):
            raise ValueError("an action is a function with a docstring, which the user is shown")
        self.function, self.name = function, function.__name__
        self.purpose = one_line(about.partition("\n\n")[0])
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

    @property
    def needs_user(self) -> bool:
        user = self._parameters.get("user")
        return user is not None and user.default is user.empty

    @cached_property
    def schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {n: f.schema for n, f in self.fields.items()}}

    def match(self, message: str) -> float:
        """How plainly the message asks for this. It needs the verb of its name or purpose."""
        said, named, purpose = (
            terms(message),
            terms(self.name.replace("_", " ")),
            terms(self.purpose),
        )
        verbs, others = {*named[:1], *purpose[:1]}, {*named[1:], *purpose[1:]}
        if verbs.isdisjoint(said):
            return 0
        shared = len(others.intersection(said))
        if replies.is_question(message):  # "What does it cost to cancel?" is for the documents
            return 0.3
        return (
            1 - 0.1 / (1 + shared)
            if shared or said[0] in verbs or replies.figures_in(message)
            else 0.4
        )

    def summary(self, values: Mapping[str, Any]) -> str:
        """What would be done, with every value exactly as the function would get it."""
        lines = (
            f"- {self.fields[name].label}: `{_shown(value)}`" for name, value in values.items()
        )
        return "\n".join([self.purpose, *lines])

    def completed(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """In the function's order, and with the defaults that it would use."""
        whole = {}
        for name, field in self.fields.items():
            with suppress(Rejected):
                if name in values or not (field.required or field.default is None):
                    whole[name] = values[name] if name in values else field.checked(field.default)
        return whole

    async def run(self, values: Mapping[str, Any], user: str | None, key: str) -> Any:
        given = {name: self.fields[name].type.validate_python([v])[0] for name, v in values.items()}
        supplied = zip(_SUPPLIED, (user, key), strict=True)
        given |= {name: value for name, value in supplied if name in self._parameters}
        result = await asyncio.to_thread(self.function, **given)
        return await result if inspect.isawaitable(result) else result


def _shown(value: Any) -> str:
    """Nothing in it can end its code span, start a line or hide."""
    text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
    return "".join(c if c.isprintable() and c != "`" else f"\\u{ord(c):04x}" for c in text)


ActionOption = Annotated[Imported, AfterValidator(Action)]
