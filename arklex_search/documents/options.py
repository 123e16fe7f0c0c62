"""An entry of `docs`."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, PositiveInt, TypeAdapter, ValidationInfo

from arklex_search.config.options import ExistingPath, Options
from arklex_search.text.urls import host_of


def _path_or_address(source: str | Path, info: ValidationInfo) -> str | Path:
    if "://" not in (typed := str(source).strip()):
        if not typed:
            raise ValueError("must name a file, a folder or a web address")
        return TypeAdapter(ExistingPath).validate_python(typed, context=info.context)
    if host_of(typed) is None:
        raise ValueError("must be an http:// or https:// address with no password in it")
    return typed[:5].lower() + typed[5:].replace(" ", "%20")


class DocumentSource(Options):
    """A file, a folder or a site."""

    shorthand = "source"

    source: Annotated[str | Path, AfterValidator(_path_or_address)]
    num: PositiveInt = 1
    """For a site, the most pages to read."""


DocsEntry = Annotated[
    DocumentSource, BeforeValidator(lambda v: str(v) if isinstance(v, Path) else v)
]
