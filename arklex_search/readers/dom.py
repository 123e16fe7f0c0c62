"""HTML as a tree of what a browser would show as current."""

import re
from collections.abc import Container
from contextlib import suppress
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, SubElement

from arklex_search.readers.document import COLOUR


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


HEADINGS = _tags("h1 h2 h3 h4 h5 h6")
BLOCKS = HEADINGS | _tags(
    "p div hr li ul ol dl dd dt pre table tr td th caption figcaption figure blockquote section "
    "article aside main header footer nav details summary address option form fieldset center"
)
_VOID = _tags("area base br hr col embed img input link meta param source track wbr")
_UNSEEN = _tags("script noscript style title template svg nav iframe video audio annotation")
_STRUCK = _tags("del s strike")
# A start tag ends the open elements of the first set, but none beyond one of the second.
_ENDS = {
    tag: (_tags(ended), _tags(within))
    for tags, ended, within in [
        (BLOCKS, "p", "table"),
        (HEADINGS, "h1 h2 h3 h4 h5 h6 p", "table"),
        (["li"], "li p", "ul ol table"),
        (["dt", "dd"], "dt dd p", "dl table"),
        (["td", "th"], "td th caption", "table"),
        (["tr"], "tr caption", "table"),
        (["tbody", "tfoot"], "tr thead tbody", "table"),
        (["option"], "option", "select"),
        (["a"], "a", "table"),
    ]
    for tag in tags
}
_DEEPEST = 100
_STYLING = {"class", "id", "style", "hidden"}
_HIDING = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(font-size|opacity)\s*:\s*0(p[xt])?\s*(;|$)", re.I
)
_CHARSET = re.compile(
    rb"<(?:meta[^<>]{0,200}charset|\?xml[^<>]{0,50}encoding)\W{1,5}([\w-]+)", re.I
)


def decode(data: bytes, charset: str | None = None) -> str | None:
    """The page in the encoding that it or its server declares, unless it is valid UTF-8."""
    found = _CHARSET.search(data[:8192])
    for name in ("utf-8-sig", charset or (found[1].decode() if found else "")):
        with suppress(UnicodeError, LookupError):  # browsers take Latin-1 to mean Windows-1252
            return data.decode(re.sub(r"(?i)^(iso-8859-1|latin-?1|(us-)?ascii)$", "cp1252", name))
    return None


class Dom(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.root = Element("html")
        self._open, self._opened_by_click = [self.root], set[str]()
        # A last tag flushes the text, where `close()` takes quadratic time on broken markup.
        # "<![" makes some Python versions raise; to a browser it opens a comment, as "<! " does.
        self.feed(re.sub(r"\r\n?", "\n", COLOUR.sub("", html)).replace("<![", "<! ") + "<br>")
        self._styles = _plain_rules(" ".join(self.texts("style")))

    def texts(self, tag: str) -> list[str]:
        return ["".join(element.itertext()) for element in self.root.iter(tag)]

    def shows(self, element: Element) -> bool:
        """Struck text counts as gone. A tab or a folded answer, a click away, counts as shown."""
        get, tag = element.get, element.tag
        if tag in _UNSEEN or tag in _STRUCK or get("role") == "navigation":
            return False
        if tag in ("html", "body") or _STYLING.isdisjoint(element.attrib):
            return True
        classes = get("class", "").split()
        selectors = [f"#{get('id')}", *(f"{of}.{name}" for name in classes for of in ("", tag))]
        style = ";".join([get("style", ""), *(self._styles.get(name, "") for name in selectors)])
        if "line-through" in style or {"strike", "strikethrough", "line-through"} & {*classes}:
            return False
        if get("role") == "tabpanel" or get("id") in self._opened_by_click:
            return True
        by_class = {"hidden", "d-none"} & {*classes} and not re.search(r":|d-\w+-", str(classes))
        return not (by_class or _HIDING.search(style) or get("hidden") not in (None, "until-found"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _ENDS:
            self._close(*_ENDS[tag], outermost=True)
        if tag in ("td", "th") and self._open[-1].tag in ("table", "thead", "tbody"):
            self.handle_starttag("tr", [])
        del self._open[_DEEPEST:]
        element = SubElement(self._open[-1], tag, {name: value or "" for name, value in attrs})
        self._opened_by_click.update(element.get("aria-controls", "").split())
        if tag not in _VOID:
            self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        self._close(HEADINGS if tag in HEADINGS else (tag,), ("table",))

    def handle_data(self, data: str) -> None:
        SubElement(self._open[-1], "").text = data

    def _close(self, tags: Container[str], within: Container[str], outermost: bool = False) -> None:
        for depth in range(len(self._open) - 1, 0, -1):
            if (tag := self._open[depth].tag) in tags:
                del self._open[depth:]
                if not outermost:
                    return
            elif tag in within:
                return


def _plain_rules(css: str) -> dict[str, str]:
    """Declarations by selector, but for those whose display another rule or a medium changes."""
    rules, changed, depth = dict[str, str](), set[str](), 0
    for before, brace in re.findall(r"([^{}]*+)([{}]|$)", re.sub(r"(?s)/\*.*?(\*/|$)", "", css)):
        depth = max(depth, 0) + (1 if brace == "{" else -1)  # a stray "}" closes nothing
        if brace == "{":
            selectors = before.rpartition(";")[2].removeprefix("<!--")
        elif depth >= 0 and ":" in before:
            if re.search(r"display|visibility|opacity", before) and not _HIDING.search(before):
                changed.update(re.findall(r"[.#][\w-]+", selectors))
            elif not depth:
                for name in map(str.strip, selectors.split(",")):
                    rules[name] = f"{rules.get(name, '')[-1000:]};{before}"
    return {name: rule for name, rule in rules.items() if name not in changed}
