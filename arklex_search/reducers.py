"""LangGraph channels for keys that nodes running side by side may all set."""

from collections.abc import Sequence
from typing import Any

from langgraph.channels import AnyValue, LastValue


class Joined(LastValue[Any]):
    """A list that a node replaces, but that nodes running side by side all add to."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update([[item for each in values for item in each or ()]] if values else [])


class Latest(AnyValue[Any]):
    """A value that nodes running side by side may all set."""

    def update(self, values: Sequence[Any]) -> bool:
        return bool(values) and super().update(values)
