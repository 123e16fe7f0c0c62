"""Builders' code: files named in a config, and classes that configs can name."""

import sys
import zlib
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from arklex_search.errors import UsageError, unknown_name

T = TypeVar("T")


class Registry(dict[str, type[T]]):
    """Classes by name: registered in Python, or offered by an installed package."""

    def __init__(self, kind: str) -> None:
        self._kind, self._group = kind, f"arklex_search.{kind}s"

    def find(self, name: str) -> type[T]:
        for entry in () if name in self else entry_points(group=self._group, name=name):
            try:
                loaded = entry.load()
            except Exception as error:
                raise UsageError(f"{entry.value} failed to load: {error}") from error
            if isinstance(loaded, type):  # a module registers its classes itself
                self[name] = loaded
        if name not in self:
            known = {*self, *entry_points(group=self._group).names}
            raise UsageError(unknown_name(self._kind, name, known))
        return self[name]


def load_file(path: Path) -> ModuleType:
    """Import a Python file, once."""
    name = f"arklex_plugin_{zlib.crc32(bytes(path.resolve())):08x}"
    if name in sys.modules:
        return sys.modules[name]
    spec = spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise UsageError(f"{path} is not a Python file")
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        del sys.modules[name]
        raise UsageError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    return module
