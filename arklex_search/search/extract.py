"""The readable text of HTML pages and PDF files. Slow: call these off the loop."""

import io
import logging
import re
import warnings
from datetime import date

from arklex_search.errors import UsageError, require_extra
from arklex_search.language.dates import parse_date
from arklex_search.text.plain import one_line

_META_DATE = (
    'string(//meta[@property="article:published_time" or @itemprop="datePublished"'
    ' or @name="date" or @name="pubdate"]/@content)'
)
_LINKED_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]{1,40})"')

warnings.filterwarnings("ignore", "SOCKS support in urllib3")  # raised by importing trafilatura
# Both log what they meet in a file, addresses included; problems are reported by us instead.
for _library in ("pypdf", "trafilatura"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


def html_text(data: bytes | str) -> tuple[str, str, date | None]:
    """A page's title, its main text as Markdown, and the date that it declares."""
    require_extra("documents", "trafilatura", "Reading HTML")
    import trafilatura

    tree = trafilatura.load_html(data)
    if tree is None:  # a fragment
        tree = trafilatura.load_html(
            b"<html><body>" + data if isinstance(data, bytes) else f"<html><body>{data}"
        )
    if tree is None:
        return "", "", None
    title = one_line(tree.xpath("string(//head/title)") or tree.xpath("string(//h1)"))
    # Only what the page declares: a date guessed from its text may be that of anything.
    linked = _LINKED_DATE.search(
        "".join(tree.xpath('//script[@type="application/ld+json"]/text()'))
    )
    published = parse_date(tree.xpath(_META_DATE) or (linked[1] if linked else ""), date.today())
    text = trafilatura.extract(tree, output_format="markdown", include_comments=False)
    return title, text or "", published


def pdf_pages(data: bytes) -> list[str]:
    """The text of each page: empty for a scanned one. `UsageError` if the file is unreadable."""
    require_extra("documents", "pypdf", "Reading PDF")
    import pypdf

    try:
        return [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages]
    except pypdf.errors.FileNotDecryptedError:
        raise UsageError("the PDF is protected by a password") from None
    except Exception as error:  # a damaged file can raise nearly anything
        raise UsageError(f"not a readable PDF: {one_line(str(error))[:100]}") from None
