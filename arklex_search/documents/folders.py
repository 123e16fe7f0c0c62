"""Which files of a folder are documents."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from arklex_search.documents.formats import SUFFIXES
from arklex_search.documents.options import DocumentSource
from arklex_search.text.plain import one_line


class File(NamedTuple):
    """`url` is its published address, or else its path from the folder's own name on."""

    path: Path
    url: str
    stamp: str


def list_files(docs: Sequence[DocumentSource], notices: list[str]) -> dict[str, File]:
    """The files that `docs` name, by a key. Skipping gets a notice, unless it was meant."""
    local = [(doc, doc.source) for doc in docs if isinstance(doc.source, Path)]
    roots = [root for _, root in local]
    found = (file for doc, root in local for file in _walk(doc, root, _label(root, roots), notices))
    return {ascii(str(file.path)): file for file in found}


def _label(root: Path, roots: Sequence[Path]) -> str:
    """The root's name, after as many parents as it takes to tell `en/faq` from `fr/faq`."""
    depth = 1
    while any(other != root and other.parts[-depth:] == root.parts[-depth:] for other in roots):
        depth += 1
    return one_line("/".join(root.parts[1:][-depth:]))


def _walk(doc: DocumentSource, root: Path, label: str, notices: list[str]) -> Iterator[File]:
    waiting, other_kinds = [(root, label)], defaultdict[str, list[str]](list)
    while waiting:
        path, url = waiting.pop()
        inner = Path(path.name) if path == root else path.relative_to(root)
        if path != root and doc.excludes(inner.as_posix()):
            continue
        try:
            status = path.lstat()
            windows_flags = getattr(status, "st_file_attributes", 0)
            if windows_flags & stat.FILE_ATTRIBUTE_HIDDEN and path != root:
                continue
            if stat.S_ISLNK(status.st_mode):
                notices.append(f"{url}: links are not followed; list its target under docs")
            elif stat.S_ISDIR(status.st_mode):
                names = sorted(os.listdir(path), reverse=True)  # noqa: PTH208
                waiting += [(path / n, f"{url}/{one_line(n)}") for n in names if not _is_hidden(n)]
            elif stat.S_ISREG(status.st_mode) and path.suffix.lower() in SUFFIXES:
                stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                yield File(path, doc.address(inner) or url, stamp)
            else:
                other_kinds[path.suffix.lower()].append(url)
        except OSError as error:
            notices.append(f"{url}: {error.strerror}")
    for urls in other_kinds.values():
        more = f" and {len(urls) - 10} more" if len(urls) > 10 else ""
        notices.append(f"{', '.join(urls[:10])}{more}: only {', '.join(SUFFIXES)} are read")


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$"))  # Office keeps a "~$" lock file beside an open document
