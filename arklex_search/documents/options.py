"""An entry of `docs`."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Annotated
from urllib.parse import quote

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    TypeAdapter,
    ValidationInfo,
)

from arklex_search.config.options import ExistingPath, OneOrMore, Options
from arklex_search.text.urls import host_of


def _web_address(url: str) -> str:
    if host_of(url := url.strip()) is None:
        raise ValueError("must be an http:// or https:// address with no password in it")
    return url


def _path_or_address(source: str | Path, info: ValidationInfo) -> str | Path:
    if not (typed := str(source).strip()):
        raise ValueError("must name a file, a folder or a web address")
    if "://" not in typed:
        return TypeAdapter(ExistingPath).validate_python(typed, context=info.context)
    return _web_address(typed[:5].lower() + typed[5:]).replace(" ", "%20")


def _template(url: str) -> str:
    if re.search("[{}]", re.sub(r"\{(path|page|name)\}", "", url)):
        raise ValueError("may hold only {path}, {page} and {name} in braces")
    return _web_address(url)


class DocumentSource(Options):
    """A file, a folder or a site."""

    shorthand = "source"

    source: Annotated[str | Path, AfterValidator(_path_or_address)]
    num: PositiveInt = 1
    """For a site, the most pages to read."""
    exclude: OneOrMore[str] = Field(default_factory=list)
    """Patterns of the files or pages to leave out, such as `drafts/**` or `*.json`."""
    url: Annotated[str, AfterValidator(_template)] | None = None
    """Where the files are published. `{path}` stands for a file's path in the folder, `{page}` for
    that without its suffix, and `{name}` for its name without its suffix."""

    def excludes(self, path: str) -> bool:
        """As in `.gitignore`, a pattern may name a folder, and matches at any depth."""
        path = f"/{path.strip('/')}/".casefold()
        for typed in self.exclude:
            pattern = typed.replace("\\", "/").casefold().removeprefix("./").removesuffix("/**")
            anywhere = "" if pattern.startswith("/") else "*"
            forms = {pattern.strip("/"), pattern.replace("**/", "").strip("/")}
            if any(fnmatchcase(path, f"{anywhere}/{form}/*") for form in forms):
                return True
        return False

    def address(self, path: PurePath) -> str | None:
        """Where the file at this path in the folder is published."""
        if not (url := self.url):
            return None
        if "{" not in url and Path(self.source).is_dir():
            url += "/{path}"
        is_front = path.stem.lower() in ("index", "_index", "readme")
        page = path.parent if is_front else path.with_suffix("")
        parts = {"path": path.as_posix(), "page": "/".join(page.parts), "name": path.stem}
        url = url.format_map({name: quote(os.fsencode(part)) for name, part in parts.items()})
        return re.sub(r"(?<!:)/{2,}", "/", url)


DocsEntry = Annotated[
    DocumentSource, BeforeValidator(lambda v: str(v) if isinstance(v, Path) else v)
]
